"""Many small least-absolute-deviation problems with a ridge, each with its own design, solved exactly.

Each problem is to minimise  sum(ridge x^2) / 2 - linear'x + sum |y - A x|.  Its dual has one value in [-1, 1]
for each row: the sign of the residual, or anything between where the residual is 0. The method is the
predictor-corrector of Mehrotra 1992, SIAM J Optim 2:575.
"""

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.solvers.cholesky import Cholesky

_GAP = 2e-13
_IMBALANCE = 1e-8
# A cap on the weight of a row and a nudge to the diagonal keep the normal matrix definite, also where an
# unpenalised unknown is not unique. Both damp steps, and neither moves a solution.
_DAMPING, _JITTER = 1e-11, 4e-15
_NEAREST, _FARTHEST = 1e-6, 1e-3


def least_deviations(
    design: Floats, targets: Floats, linear: Floats, ridge: Floats, duals: Floats, margin: Floats, iterations: int
) -> tuple[Floats, Mask]:
    """The solutions, problems x K, and which converged. The search starts at x = 0; tolerances suit y of order 1.

    Parameters
    ----------
    design, targets
        A and y: problems x rows x K, and problems x rows.
    duals, margin
        A guess of the dual, strictly inside its bounds, and how far each residual may be from its final value.
    """
    solutions, converged = np.zeros(linear.shape), np.zeros(len(linear), dtype=bool)
    todo, x = np.arange(len(linear)), np.zeros(linear.shape)
    sides = np.array([1.0, -1.0])[:, None, None]
    # The positive and the negative part of each residual, and the dual's distance to the bound that goes with it.
    parts, slacks = np.maximum(sides * targets, 0) + margin, 1 - sides * duals
    columns = design.mT.copy()
    for remaining in reversed(range(iterations + 1)):
        residuals, duals = targets - np.vecmat(x, columns), slacks[1] - 1
        imbalance = np.matvec(columns, duals) + linear - ridge * x
        # The conditions of optimality themselves, which hold or not whatever rounding did to the steps.
        done = (np.abs(residuals) - duals * residuals).sum(axis=1) < _GAP * targets.shape[1]
        if done.any() or not remaining:
            done &= np.abs(imbalance).max(axis=1) < _IMBALANCE
            solutions[todo], converged[todo] = x, done
            if done.all() or not remaining:
                break
            left = np.flatnonzero(~done)
            todo, x, columns, targets = todo[left], x[left], columns[left], targets[left]
            linear, residuals, imbalance = linear[left], residuals[left], imbalance[left]
            parts, slacks = parts.take(left, axis=1), slacks.take(left, axis=1)

        gap = np.vecdot(parts, slacks).sum(axis=0)
        ratios = parts / slacks
        weights = 1 / (ratios[0] + ratios[1] + _DAMPING)
        normal = (columns * weights[:, None]) @ columns.mT
        diagonal = normal.reshape(len(x), -1)[:, :: len(ridge) + 1]
        diagonal += _JITTER * diagonal + ridge
        solve = Cholesky(normal)

        step = solve(np.matvec(columns, weights * residuals) + imbalance)
        slack_step = sides * (weights * (np.vecmat(step, columns) - residuals))
        part_step = -parts - ratios * slack_step
        length = _step_length(parts, part_step, slacks, slack_step, 1.0)
        reached = np.vecdot(parts + length * part_step, slacks + length * slack_step).sum(axis=0)

        centre = np.maximum((reached / gap) ** 2 * reached / (2 * targets.shape[1]), _GAP / 100)
        pull = (centre[:, None] - part_step * slack_step) / slacks
        residuals += pull[1] - pull[0]
        step = solve(np.matvec(columns, weights * residuals) + imbalance)
        slack_step = sides * (weights * (np.vecmat(step, columns) - residuals))
        part_step = pull - parts - ratios * slack_step
        # The better the predictor did, the closer to the boundary a step may go.
        share = 1 - np.minimum(np.abs(reached / gap)[:, None] + _NEAREST, _FARTHEST)
        length = _step_length(parts, part_step, slacks, slack_step, share)
        x += length * step
        parts += length * part_step
        slacks += length * slack_step
    return solutions, converged


def _step_length(parts: Floats, part_step: Floats, slacks: Floats, slack_step: Floats, share: Floats | float) -> Floats:
    """Problems x 1: the longest step, up to 1, that goes at most this share of the way to a part or slack of 0."""
    shrinkage = np.minimum(part_step / parts, slack_step / slacks).min(axis=0).min(axis=1, keepdims=True)
    return share / np.maximum(-shrinkage, share)
