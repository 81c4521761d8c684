"""Which cells and types a simulation draws on."""

from collections.abc import Mapping, Sequence

import numpy as np

from deconvdb.arrays import Mask, Names
from deconvdb.data.cells import Cells
from deconvdb.data.tables import new_names
from deconvdb.simulate.settings import Simulation


def renamed(cells: Cells, rename: Mapping[str, Sequence[str]] | None) -> Cells:
    """The cells with each listed type under its new name."""
    if not rename:
        return cells
    return cells.relabel(new_names(cells.types, rename)[cells.type_index])


def in_conditions(cells: Cells, simulation: Simulation) -> Mask:
    if simulation.conditions is None or cells.conditions is None:
        return np.ones(len(cells), dtype=bool)
    return np.isin(cells.conditions, simulation.conditions)


def mixed_types(cells: Cells, simulation: Simulation) -> Names:
    """The types of the mixtures, sorted, without the unknown content."""
    if simulation.dirichlet is not None:
        return np.array(sorted(simulation.dirichlet))
    present = cells.types[np.unique(cells.type_index[in_conditions(cells, simulation)])]
    return present[~np.isin(present, simulation.unknown_types)]


def mixable(cells: Cells, simulation: Simulation) -> Mask:
    """The cells of the mixed types in the chosen conditions."""
    return np.isin(cells.types, mixed_types(cells, simulation))[cells.type_index] & in_conditions(cells, simulation)


def groups_of(cells: Cells, simulation: Simulation) -> Names:
    """Each cell's group of mixtures: its condition with `by_condition`, and otherwise the one group of all."""
    if simulation.by_condition and cells.conditions is not None:
        return cells.conditions
    return np.full(len(cells), "mixture")
