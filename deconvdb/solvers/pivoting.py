"""Block pivoting for many non-negative quadratic programmes of many unknowns that share one matrix.

A pivot solves for the positive unknowns or, through the shared inverse, for the gradients of the others. Taking
whichever are fewer, no system has more than half of the unknowns, and most have far fewer.
"""

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.solvers.nnls import nonnegative_quadratic

WORST_CONDITION = 1e7
"""Past this, multiplying by an inverse loses too many digits."""

_PIVOTS = 12
# Problems x unknowns squared. Below this, sorting the systems by size costs more than it saves.
_LEAST_WORK = 50_000


def reduced_nonnegative(gram: Floats, linear: Floats, start: Mask, total: float | None = None) -> Floats:
    """`nonnegative_quadratic` for one K x K `gram` and problems x K `linear` and `start`."""
    problems, size = linear.shape
    if problems * size**2 < _LEAST_WORK:
        return nonnegative_quadratic(gram, linear, start, total)
    diagonal = gram.diagonal()
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, diagonal.max() or 1))
    system, right, free = gram * scale * scale[:, None], linear * scale, start.copy()
    if total is not None:
        # The multiplier of the sum is one more unknown, which is always free.
        norm = np.linalg.norm(scale)
        system = np.block([[system, scale[:, None] / norm], [scale / norm, 0]])
        right = np.column_stack([right, np.full(problems, total / norm)])
        free = np.column_stack([start | ~start.any(axis=1, keepdims=True), np.full(problems, True)])
    if np.linalg.cond(system) > WORST_CONDITION:
        return nonnegative_quadratic(gram, linear, start, total)

    inverse, solution, todo = np.linalg.inv(system), np.empty(linear.shape), np.arange(problems)
    for _ in range(_PIVOTS):
        solved = _pivot(system, inverse, right, free)[:, :size]
        solution[todo] = np.where(free[:, :size], solved * scale, 0)
        wrong = solved < 0
        free[:, :size] ^= wrong
        left = wrong.any(axis=1)
        todo, right, free = todo[left], right[left], free[left]
        if len(todo) * size**2 < _LEAST_WORK:
            break
    if len(todo):
        solution[todo] = nonnegative_quadratic(gram, linear[todo], free[:, :size], total)
    return solution


def _pivot(system: Floats, inverse: Floats, right: Floats, free: Mask) -> Floats:
    """Each problem's free unknowns, and the gradients of the others, which are held at 0."""
    solved, few = np.empty(right.shape), 2 * free.sum(axis=1) <= len(system)
    solved[few] = _complementary(system, right[few], free[few])
    solved[~few] = _complementary(inverse, -right[~few] @ inverse.T, ~free[~few])
    return solved


def _complementary(matrix: Floats, right: Floats, chosen: Mask) -> Floats:
    """For each row, x at the `chosen` entries and `matrix` x - `right` at the rest; each is 0 at the other's."""
    unknowns, counts = np.zeros(right.shape), chosen.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        columns = chosen[rows].nonzero()[1].reshape(-1, count)
        systems = matrix.take(len(matrix) * columns[:, :, None] + columns[:, None])
        at = rows[:, None], columns
        unknowns[at] = np.linalg.solve(systems, right[at][:, :, None])[:, :, 0]
    return np.where(chosen, unknowns, unknowns @ matrix.T - right)
