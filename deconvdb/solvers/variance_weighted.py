"""The reweighted non-negative least squares of MuSiC and SCDC, for many samples at once.

Wang et al. 2019, Nat Commun 10:380. A gene's weight is the inverse of its squared residual plus the variance
that the coefficients imply. As in both programs, the residual is the weighted one from the second fit on.
"""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.normal import WeightedGrams
from deconvdb.solvers.standardize import shares_of

# Genes are taken in blocks of about this many values, which stay in the cache through a whole step.
_BLOCK_VALUES = 24_000
_FEWEST_BLOCK_GENES = 512
_RIDGE = 2e-14


@dataclass(frozen=True, eq=False)
class WeightedFit:
    coefficients: Floats
    """Types x samples."""
    grams: Floats
    """The last normal matrices, samples x types x types."""
    squared_residuals: Floats
    """Each sample's sum, under the last weights."""
    iterations: Index
    converged: Mask


class _Block:
    """Some genes of the samples that are still being fitted; its matrices are samples x genes."""

    def __init__(self, genes: slice, design: Floats, variance: Floats, targets: Floats, extra: Floats | None) -> None:
        self.design, self.variance, self.targets = (a[genes].T.copy() for a in (design, variance, targets))
        self.extra = None if extra is None else extra[genes].T.copy()
        self.weights = np.ones_like(self.targets)
        self.grams = WeightedGrams(design[genes])

    def squared_residuals(self, coefficients: Floats, rows: Mask | slice = slice(None)) -> Floats:
        squares = coefficients[rows] @ self.design
        squares -= self.targets[rows]
        np.square(squares, out=squares)
        squares *= self.weights[rows]
        return squares

    def reweight(self, coefficients: Floats, variance_scales: Floats) -> tuple[Floats, Floats]:
        """Update the weights; return this block's part of the normal equations."""
        spread = self.squared_residuals(coefficients)
        spread += np.matmul(variance_scales, self.variance, out=self.weights)
        if self.extra is not None:
            spread += self.extra
        np.divide(1, spread, out=self.weights)
        return self.grams(self.weights), np.multiply(self.weights, self.targets, out=spread) @ self.design.T

    def keep(self, rows: Mask) -> None:
        self.targets, self.weights = self.targets[rows], self.weights[rows]
        self.extra = None if self.extra is None else self.extra[rows]


def _refit(gram: Floats, linear: Floats, positive: Mask, identity: Floats) -> Floats:
    """The non-negative optimum. Most rounds keep the same positive entries, which one bare solve confirms."""
    system = np.where(positive[:, :, None] & positive[:, None, :], gram * (1 + _RIDGE * identity), identity)
    solution = np.linalg.solve(system, (linear * positive)[:, :, None])[:, :, 0]
    wrong = np.where(positive, solution, np.matvec(gram, solution) - linear) < 0
    if wrong.any():
        rows = wrong.any(axis=1)
        solution[rows] = nonnegative_quadratic(gram[rows], linear[rows], (positive ^ wrong)[rows])
    return solution


def variance_weighted(
    design: Floats,
    variance: Floats,
    targets: Floats,
    start: Floats,
    nu: float,
    tolerance: float,
    max_iterations: int,
    extra: Floats | None = None,
) -> WeightedFit:
    """Refit from `start` (types x samples) until the shares move by less than `tolerance` in total.

    `design` and its `variance` are genes x types; `targets` and `extra` are genes x samples. `nu` and `extra`
    are added to the variance, so that an infinite `extra` leaves a gene out of a sample.
    """
    genes, samples = targets.shape
    variance = np.column_stack([variance, np.full(genes, nu)])
    size = max(_BLOCK_VALUES // samples, _FEWEST_BLOCK_GENES)
    blocks = [_Block(slice(at, at + size), design, variance, targets, extra) for at in range(0, genes, size)]

    solution, residuals = np.empty(start.T.shape), np.empty(samples)
    grams = np.empty((samples, len(start), len(start)))
    iterations, converged = np.empty(samples, dtype=np.intp), np.empty(samples, dtype=bool)
    todo, current, previous = np.arange(samples), start.T, np.full(start.T.shape, np.inf)
    scales, identity = np.ones((samples, len(start) + 1)), np.eye(len(start))
    for iteration in range(max_iterations + 1):
        np.square(current, out=scales[:, :-1])
        gram, linear = blocks[0].reweight(current, scales)
        for block in blocks[1:]:
            more_gram, more_linear = block.reweight(current, scales)
            gram += more_gram
            linear += more_linear
        current = _refit(gram, linear, current > 0, identity)
        shares = shares_of(current, axis=1)
        settled = np.abs(shares - previous).sum(axis=1) < tolerance
        done, previous = settled | (iteration == max_iterations), shares
        if not done.any():
            continue
        at = todo[done]
        residuals[at] = sum(block.squared_residuals(current, done).sum(axis=1) for block in blocks)
        solution[at], grams[at], iterations[at], converged[at] = current[done], gram[done], iteration, settled[done]
        if done.all():
            break
        todo, current, previous, scales = (each[~done] for each in (todo, current, previous, scales))
        for block in blocks:
            block.keep(~done)
    return WeightedFit(solution.T, grams, residuals, iterations, converged)
