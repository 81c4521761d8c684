"""Choose how many markers of each type a signature keeps, by the condition number of the result."""

from collections.abc import Callable, Sequence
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


def exact_condition(grams: Floats) -> Floats:
    """The 2-norm condition number of each matrix S, given S'S (matrices x K x K) of full rank."""
    eigenvalues = np.linalg.eigvalsh(grams)
    return np.sqrt(eigenvalues[:, -1] / eigenvalues[:, 0])


def estimated_condition(grams: Floats) -> Floats:
    """The 1-norm estimate of Cline, Moler, Stewart and Wilkinson (1979) for S's triangular factor: R's `kappa`."""
    factor = np.linalg.cholesky(grams, upper=True)
    count, size, _ = factor.shape
    # Solve R'y = e, choosing each sign of e so that y and the partial sums still to come grow most.
    y, each = np.zeros((count, size)), np.arange(count)
    for k in range(size):
        numerators = np.where(y[:, k] > 0, -1, 1) * np.array([[1], [-1]]) - y[:, k]
        options = numerators / factor[:, k, k]
        ahead = y[:, k + 1 :] + options[:, :, None] * factor[:, k, k + 1 :]
        best = (np.abs(numerators) + np.abs(ahead).sum(axis=2)).argmax(axis=0)
        y[:, k], y[:, k + 1 :] = options[best, each], ahead[best, each]
    z = np.linalg.solve(factor, y[:, :, None])[:, :, 0]
    return np.linalg.norm(factor, 1, axis=(1, 2)) * np.abs(z).sum(axis=1) / np.abs(y).sum(axis=1)


def best_conditioned(
    values: Floats,
    rankings: Sequence[Index],
    sizes: Sequence[int],
    measure: Callable[[Floats], Floats] = exact_condition,
) -> Conditioned:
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
    conditions[regular] = measure(grams[regular])
    best = int(conditions.argmin()) if regular.any() else -1
    return Conditioned(int(sizes[best]), np.sort(order[: ends[best]]), float(conditions[best]), conditions)
