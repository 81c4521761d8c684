"""The profiles of BayesPrism: one for each cell state, and their update towards a cohort."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import wrightomega

from deconvdb.arrays import Floats, Index, Names
from deconvdb.signatures.reference import Reference

StateRule = Literal["labels", "subjects", "none"]

_FLOOR = 1e-8
_NEWTON_STEPS = 50


@dataclass(frozen=True, eq=False)
class States:
    """Summed expression of each cell state, genes x states. States are nested in types, and sorted by them."""

    sums: Floats
    type_index: Index
    names: Names | None = None
    """None where the states are the types themselves."""


def cell_states(reference: Reference, rule: StateRule) -> States:
    types = np.arange(len(reference.cell_types))
    if reference.kind != "cells":
        return States(reference.profiles.values, types)
    cells, summary = reference.cells, reference.summary
    if rule == "subjects" and cells.subjects is not None:
        return States(summary.sums, summary.type_of_pair, summary.subjects[summary.subject_of_pair])
    if rule == "labels" and cells.states is not None:
        names, index = np.unique(cells.states, return_inverse=True)
        pairs, state_of_cell = np.unique(cells.type_index * len(names) + index, return_inverse=True)
        return States(cells.group_sums(state_of_cell), pairs // len(names), names[pairs % len(names)])
    return States(summary.by_type(summary.sums), types)


def floor_normalize(sums: Floats) -> Floats:
    """Columns scaled to sum to 1. In a column with a zero, every gene gets a floor of 1e-8."""
    floor = np.where(sums.all(axis=0), 0, _FLOOR)
    totals = sums.sum(axis=0)
    return sums * ((1 - floor * len(sums)) / np.where(totals > 0, totals, 1)) + floor


def shrunken_update(profile: Floats, reads: Floats, sigma: float) -> Floats:
    """The profile that best explains one type's `reads`, under a normal prior on each gene's log fold change.

    At the optimum w = sigma^2 x expected reads solves w + ln w = sigma^2 reads + ln(sigma^2 total x profile) - c,
    which is Wright's omega function. That leaves the one number c, in which the sum of w is convex.
    """
    total = sigma**2 * reads.sum()
    if total < _FLOOR:
        return profile
    argument = sigma**2 * reads + np.log(total * profile)
    for _ in range(_NEWTON_STEPS):
        expected = wrightomega(argument)
        step = (expected.sum() - total) / (expected / (1 + expected)).sum()
        if abs(step) < 1e-9 + 1e-14 * total:
            break
        argument -= step
    return np.maximum(expected / expected.sum(), np.finfo(np.float32).tiny)
