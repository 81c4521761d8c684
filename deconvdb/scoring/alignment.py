"""Bring estimates and truth to the same cell types: grouping, a choice of types, rescaling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data.tables import Proportions, new_names


def grouped(cell_types: Names, values: Floats, groups: Mapping[str, Sequence[str]] | None) -> tuple[Names, Floats]:
    """The rows of each group's types added up under its name, sorted by name."""
    names, target = np.unique(new_names(cell_types, groups), return_inverse=True)
    sums = np.zeros((len(names), values.shape[1]))
    np.add.at(sums, target, values)
    return names, sums


def rows_of(wanted: Names, cell_types: Names, values: Floats, fill: float) -> Floats:
    """The rows of the wanted types, with `fill` for one that is absent."""
    position = {name: at for at, name in enumerate(cell_types.tolist())}
    padded = np.vstack([values, np.full(values.shape[1], fill)])
    return padded[[position.get(name, -1) for name in wanted.tolist()]]


@dataclass(frozen=True, eq=False)
class Alignment:
    """A scenario's truth as it is scored, and the same treatment for any estimate."""

    groups: Mapping[str, Sequence[str]] | None
    rescale: bool
    cell_types: Names
    """The true types that are scored; none without a truth."""
    truths: dict[str, Floats]
    """Basis -> types x samples, with cell shares first."""

    @classmethod
    def of(
        cls,
        truths: Mapping[str, Proportions],
        groups: Mapping[str, Sequence[str]] | None = None,
        only: Sequence[str] | None = None,
        rescale: bool = False,
    ) -> "Alignment":
        by_basis = {basis: grouped(truth.cell_types, truth.values, groups) for basis, truth in truths.items()}
        known = next(iter(by_basis.values()))[0] if by_basis else np.array([], dtype=str)
        scored = known if only is None else np.unique(np.array(only, dtype=str))
        alignment = cls(groups, rescale and len(scored) > 0, scored, {})
        values = {basis: rows_of(scored, *truth, np.nan) for basis, truth in by_basis.items()}
        if rescale:
            totals = {basis: np.nansum(each, axis=0) for basis, each in values.items()}
            values = {basis: values[basis] / np.where(each > 0, each, np.nan) for basis, each in totals.items()}
        return replace(alignment, truths=values)

    def apply(self, cell_types: Names, values: Floats, shares: bool = True) -> tuple[Names, Floats]:
        """Estimates as they are stored. A true type that they lack is 0; `rescale` keeps the scored types alone."""
        names, sums = grouped(cell_types, values, self.groups)
        wanted = self.cell_types if self.rescale else np.union1d(names, self.cell_types)
        aligned = rows_of(wanted, names, sums, 0.0)
        if self.rescale and shares:
            measured = ~np.isnan(next(iter(self.truths.values())))
            totals = aligned.sum(axis=0, where=measured | ~measured.any(axis=0))
            aligned = aligned / np.where(totals > 0, totals, 1)
        aligned[:, np.isnan(values).all(axis=0)] = np.nan
        return wanted, aligned
