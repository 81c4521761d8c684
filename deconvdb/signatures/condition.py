"""Choose how many markers of each type a signature keeps, by the 2-norm condition number of the result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index


@dataclass(frozen=True, eq=False)
class Conditioned:
    """The best signature: its markers a type, its rows in ascending order, and its condition number."""

    per_type: int
    rows: Index
    condition: float
    conditions: Floats
    """The condition number of every size that was tried; infinite for a singular matrix."""


def best_conditioned(values: Floats, rankings: Sequence[Index], sizes: Sequence[int]) -> Conditioned:
    """For each G of ascending `sizes`, join every type's top G rows of `values`; keep the best, the first on ties.

    `values` is genes x types, and `rankings` has each type's marker rows, best first. Where every matrix is
    singular, the largest is kept.
    """
    entry = np.full(len(values), np.inf)
    for ranking in rankings:
        np.minimum.at(entry, ranking, np.arange(1, len(ranking) + 1))
    order = np.argsort(entry, kind="stable")
    ends = np.searchsorted(entry[order], sizes, side="right")
    added = np.split(values[order[: ends[-1]]], ends[:-1])
    grams = np.cumsum([rows.T @ rows for rows in added], axis=0)

    regular = np.linalg.matrix_rank(grams, hermitian=True) == values.shape[1]
    conditions = np.full(len(sizes), np.inf)
    eigenvalues = np.linalg.eigvalsh(grams[regular])
    conditions[regular] = np.sqrt(eigenvalues[:, -1] / eigenvalues[:, 0])
    best = int(conditions.argmin()) if regular.any() else -1
    return Conditioned(int(sizes[best]), np.sort(order[: ends[best]]), float(conditions[best]), conditions)
