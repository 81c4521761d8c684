"""Checks a simulation against its cells, and divides them between the mixtures and the reference."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from deconvdb import limits
from deconvdb.arrays import Index, Mask, Names
from deconvdb.data.cells import Cells
from deconvdb.errors import InputError, listing, nearest
from deconvdb.simulate.donors import choose_donors
from deconvdb.simulate.selection import groups_of, in_conditions, mixable, mixed_types, renamed
from deconvdb.simulate.settings import Simulation
from deconvdb.simulate.streams import stream


@dataclass(frozen=True)
class Split:
    """The cells to mix and those left for a reference, both renamed. Without `spare`, `reason` says why."""

    mixed: Cells
    spare: Cells | None
    reason: str = ""
    notes: tuple[str, ...] = ()


def check(cells: Cells, simulation: Simulation) -> None:
    """Raise an InputError, which opens with the setting's name, if these cells cannot serve the simulation."""
    replaced = [old for olds in (simulation.rename or {}).values() for old in olds]
    _require("rename", replaced, cells.types, "cell type")
    if repeated := [name for name, count in Counter(replaced).items() if count > 1]:
        raise InputError(f"rename: {listing(repeated)} is listed more than once. Give each type one new name.")
    cells = renamed(cells, simulation.rename)
    _check_labels(cells, simulation)
    _check_types(cells, simulation)
    _check_design(cells, simulation)


def split(cells: Cells, simulation: Simulation, seed: int) -> Split:
    """Divide the cells, in the same way whatever the reference, the variation and the alterations.

    The types of `unknown_types` are never among the spare cells.
    """
    cells = renamed(cells, simulation.rename)
    unknown = np.isin(cells.cell_types, simulation.unknown_types)
    usable = mixable(cells, simulation)
    everything = _take(cells, usable | unknown)
    if simulation.mixing == "ideal":
        return Split(everything, _take(cells, ~unknown))

    rng = stream(seed, "split")
    types = mixed_types(cells, simulation)
    groups = np.unique(groups_of(cells, simulation), return_inverse=True)[1]
    notes: tuple[str, ...] = ()
    if cells.subjects is not None and len(np.unique(cells.subjects)) > 1:
        unit, holders = "donor", cells.subjects
        held = choose_donors(cells, types, usable, groups, rng)
    else:
        unit, holders = "profile" if cells.purified else "cell", cells.names
        held = _choose_cells(cells, usable, groups, rng)
        notes = (
            f"The cells have one donor or none, so they were split by {unit}. Expect less accuracy on new donors.",
        )
    if held is None or not np.isin(types, cells.cell_types[~held]).all():
        lone = [each for each in types if len(np.unique(holders[cells.cell_types == each])) < 2]
        cause = f"only one {unit} has {listing(lone)}" if lone else "no split keeps every type on both sides"
        fix = 'Leave such types out of `dirichlet`, name another reference, or set "mixing": "ideal".'
        return Split(everything, None, f"No {unit}s can be held out: {cause}. {fix}")
    content = unknown & held if (unknown & held).any() else unknown
    return Split(cells.take(usable & held | content), cells.take(~held & ~unknown), notes=notes)


def _take(cells: Cells, wanted: Mask) -> Cells:
    """Keep the same object where possible, and with it the totals that it has computed."""
    return cells if wanted.all() else cells.take(wanted)


def _choose_cells(cells: Cells, usable: Mask, groups: Index, rng: np.random.Generator) -> Mask:
    """Half of the usable cells of each type and group, and at least one."""
    held = np.zeros(len(cells), dtype=bool)
    strata = groups * len(cells.types) + cells.type_index
    for stratum in np.unique(strata[usable]):
        members = np.flatnonzero(usable & (strata == stratum))
        held[rng.choice(members, max(1, len(members) // 2), replace=False)] = True
    return held


def _require(setting: str, names: Iterable[str], valid: Names, what: str) -> None:
    for name in names:
        if name not in valid:
            raise InputError(f"{setting}: there is no {what} {name!r}. {nearest(name, valid)}")


def _check_labels(cells: Cells, simulation: Simulation) -> None:
    if simulation.one_donor and cells.subjects is None:
        raise InputError("one_donor: the cells have no donors. Set the dataset's `subject_column`.")
    if simulation.conditions or simulation.by_condition:
        if cells.conditions is None:
            setting = "conditions" if simulation.conditions else "by_condition"
            raise InputError(f"{setting}: the cells have no conditions. Set the dataset's `condition_column`.")
        _require("conditions", simulation.conditions or (), np.unique(cells.conditions), "condition")
    if simulation.scdesign and cells.purified:
        raise InputError("scdesign: it models single cells, and these are purified samples. Remove the setting.")


def _check_types(cells: Cells, simulation: Simulation) -> None:
    _require("dirichlet", simulation.dirichlet or (), cells.types, "cell type")
    _require("unknown_types", simulation.unknown_types, cells.types, "cell type")
    types = mixed_types(cells, simulation)
    if both := [name for name in simulation.unknown_types if name in types]:
        raise InputError(f"unknown_types: {listing(both)} is also in `dirichlet`. Remove it from one of the two.")
    if len(types) < 2:
        raise InputError(f"cells: mixtures need two types or more, and there is {listing(types) or 'none'} to mix.")
    if simulation.spike_in is not None:
        _require("spike_in", [simulation.spike_in], types, "mixed type")
    if isinstance(simulation.mrna_bias, dict):
        _require("mrna_bias", simulation.mrna_bias, types, "mixed type")
    chosen, groups = in_conditions(cells, simulation), groups_of(cells, simulation)
    for group in np.unique(groups[chosen]):
        if len(absent := np.setdiff1d(types, cells.cell_types[chosen & (groups == group)])):
            setting = "by_condition" if simulation.by_condition else "conditions"
            where = listing([group] if simulation.by_condition else simulation.conditions or ())
            raise InputError(
                f"{setting}: there are no cells of {listing(absent)} in {where}."
                " Choose other `conditions`, or other types in `dirichlet`."
            )


def _check_design(cells: Cells, simulation: Simulation) -> None:
    if simulation.spike_in is not None:
        if simulation.pure:
            raise InputError("spike_in: pure samples have no background to spike into. Remove `pure` or `spike_in`.")
        least = min((share for share in simulation.spike_shares if share > 0), default=1)
        if round(least * simulation.cells_per_sample) < 1:
            raise InputError(
                f"spike_shares: {least:g} of {simulation.cells_per_sample:,} cells is less than one cell."
                " Raise it or `cells_per_sample`."
            )
    samples = simulation.samples * len(np.unique(groups_of(cells, simulation)[in_conditions(cells, simulation)]))
    size = samples * max(len(cells.genes), min(len(cells), simulation.cells_per_sample))
    if size > limits.MATRIX_VALUES:
        raise InputError(
            f"samples: {samples:,} mixtures would take {size:,} values and the limit is {limits.MATRIX_VALUES:,}."
            " Ask for fewer, and for more `replicates`."
        )
