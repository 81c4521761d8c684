"""What reference-free methods share: the number of components, the depth of samples, and marker lists."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from deconvdb import limits
from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.tables import Bulk, Markers, per_million
from deconvdb.errors import UnsuitableError
from deconvdb.interface.estimate import component_names
from deconvdb.interface.params import param

# A squared singular value below this share of the largest is rounding error.
_NEGLIGIBLE = 1e-13


def n_types_param(if_absent: str = "The method cannot estimate it, and is skipped without it.") -> Any:
    return param(None, f"Number of cell types. {if_absent}", minimum=2, maximum=limits.CELL_TYPES)


def required_types(n_types: int | None, bulk: Bulk, spare: int = 0) -> int:
    """`n_types`, if it is given and the bulk has that many genes and samples, and `spare` samples more."""
    if n_types is None:
        raise UnsuitableError("cannot estimate the number of cell types: set the parameter n_types")
    genes, samples = bulk.values.shape
    if samples < n_types + spare or genes < n_types:
        raise UnsuitableError(
            f"needs at least {n_types + spare} samples and {n_types} genes for n_types={n_types}, "
            f"and has {samples} and {genes}"
        )
    return n_types


def _squared_singular_values(values: Floats) -> Floats:
    return np.linalg.eigvalsh(values.T @ values if len(values) > values.shape[1] else values @ values.T)


def require_rank(values: Floats, n_types: int) -> None:
    """Decline a genes x samples matrix that is a mixture of fewer than `n_types` profiles."""
    # No singular value of a few samples exceeds that of all, so a few usually settle it.
    few = values[:, :: max(values.shape[1] // (2 * n_types), 1)]
    if (_squared_singular_values(few) > _NEGLIGIBLE * np.linalg.norm(values) ** 2).sum() >= n_types:
        return
    squares = _squared_singular_values(values)
    if (rank := int((squares > _NEGLIGIBLE * squares.max(initial=0)).sum())) < n_types:
        raise UnsuitableError(
            f"the {len(values):,} usable genes span only {rank} dimensions, too few for {n_types} components: "
            "lower n_types, or add samples of other compositions"
        )


def at_equal_depth(bulk: Bulk) -> tuple[Floats, list[str]]:
    """The bulk's values, per million if they are raw counts, with a note if so."""
    if bulk.units != "counts":
        return bulk.values, []
    return per_million(bulk.values), ["Counts were scaled to counts per million."]


def largest(scores: Floats, count: int) -> Index:
    """Positions of the `count` largest scores, largest first, and ties in their order."""
    cut = max(len(scores) - count, 0)
    candidates = np.flatnonzero(scores >= np.partition(scores, cut)[cut])
    return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]


def component_markers(genes: Names, ranked: Sequence[Index], scores: Floats) -> Markers:
    """Markers from each component's positions in `genes`, best first, and components x genes `scores`."""
    rows = np.concatenate(ranked)
    component = np.repeat(np.arange(len(ranked)), [len(each) for each in ranked])
    return Markers(genes[rows], component_names(len(ranked))[component], scores[component, rows])


def profile_markers(genes: Names, profiles: Floats, count: int) -> Markers:
    """The genes that most set each column of genes x components `profiles` apart from the next-highest one.

    The score is the difference over the square root of the sum, which weighs specificity against level.
    """
    second, first = np.partition(profiles, -2, axis=1)[:, -2:].T
    rival = np.where(first == profiles.T, second, first)
    total = profiles.T + rival
    scores = (profiles.T - rival) / np.sqrt(np.where(total > 0, total, 1))
    ranked = [largest(row, count) for row in scores]
    return component_markers(genes, [top[row[top] > 0] for top, row in zip(ranked, scores, strict=True)], scores)
