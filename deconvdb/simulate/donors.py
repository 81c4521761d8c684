"""Chooses the donors whose cells are mixed, so that the others can form a reference with every type."""

import numpy as np

from deconvdb.arrays import Floats, Index, Mask, Names
from deconvdb.data.cells import Cells

_CANDIDATES = 200
_ENOUGH_CELLS = 5


def choose_donors(cells: Cells, types: Names, usable: Mask, groups: Index, rng: np.random.Generator) -> Mask | None:
    """The cells of about half of the donors that have `usable` ones, or None if no choice will do.

    The chosen donors have usable cells of each of `types` in each group, and the others have each type too.
    """
    assert cells.subjects is not None
    _, first_cell, donor = np.unique(cells.subjects, return_index=True, return_inverse=True)
    wanted = np.isin(cells.cell_types, types)
    offers = _tally(donor, groups * len(cells.types) + cells.type_index, usable)
    keeps = _tally(donor, cells.type_index, wanted)
    conditions = np.zeros(len(first_cell)) if cells.conditions is None else cells.conditions[first_cell]
    candidates = _halves(offers.sum(axis=1) > 0, np.unique(conditions, return_inverse=True)[1], rng)

    fewest = np.minimum((candidates @ offers).min(axis=1), (~candidates @ keeps).min(axis=1))
    if not fewest.any():
        chosen = _solve(offers > 0, keeps > 0, rng)
        return None if chosen is None else chosen[donor]
    # In rising order of weight. Methods that weigh genes by their variance between donors need two of them.
    merits = [
        np.minimum(fewest, _ENOUGH_CELLS),
        candidates @ ((offers > 0).sum(axis=1) >= len(types)),
        (~candidates @ np.sign(keeps)).min(axis=1) >= 2,
        fewest > 0,
    ]
    return candidates[np.lexsort(merits)[-1]][donor]


def _tally(donor: Index, kind: Index, counted: Mask) -> Floats:
    """Counted cells, donors x the kinds that occur."""
    kinds, column = np.unique(kind[counted], return_inverse=True)
    table = np.zeros((donor.max() + 1, len(kinds)))
    np.add.at(table, (donor[counted], column), 1)
    return table


def _halves(eligible: Mask, condition: Index, rng: np.random.Generator) -> Mask:
    """Random halves of the eligible donors, rounded down and even in each condition: candidates x donors."""
    donors = np.flatnonzero(eligible)
    turn = rng.random((_CANDIDATES, condition.max() + 1))[:, condition[donors]]
    order = donors[np.lexsort([rng.random(turn.shape), turn])]
    candidates = np.zeros((_CANDIDATES, len(eligible)), dtype=bool)
    np.put_along_axis(candidates, order[:, 1::2] if len(donors) > 1 else order, True, axis=1)
    return candidates


def _solve(offers: Mask, keeps: Mask, rng: np.random.Generator) -> Mask | None:
    """An exact search, for cells whose valid splits are too rare or too uneven to be met by chance."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    for share in (1 / 3, 0):
        constraints = [
            LinearConstraint(offers.T, lb=np.maximum(1, np.floor(share * offers.sum(axis=0)))),
            LinearConstraint(keeps.T, ub=keeps.sum(axis=0) - np.maximum(1, np.floor(share * keeps.sum(axis=0)))),
        ]
        # Any valid split will do, so the gap is as wide as it can be and the costs only break ties.
        found = milp(
            rng.uniform(1, 2, len(offers)),
            constraints=constraints,
            integrality=1,
            bounds=Bounds(0, 1),
            options={"mip_rel_gap": 1},
        )
        if found.success:
            return found.x > 0.5
    return None
