"""The reweighted non-negative least squares of MuSiC and SCDC, for many samples at once.

Wang et al. 2019, Nat Commun 10:380. A gene's weight is the inverse of its squared residual plus the variance
that the coefficients imply. As in both programs, the residual is the weighted one from the second fit on.
"""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.normal import WeightedGrams

# Genes are taken in blocks of about this many values, which stay in the cache through a whole step.
_BLOCK_VALUES = 24_000
_FEWEST_BLOCK_GENES = 256


@dataclass(frozen=True, eq=False)
class WeightedFit:
    """The last axis of every array runs over samples."""

    coefficients: Floats
    share_variance: Floats
    """The sampling variance of each coefficient, as a share of their sum, under the last weights."""
    iterations: Index
    converged: Mask


class _Block:
    """Some genes of the samples that are still being fitted; its matrices are samples x genes."""

    def __init__(self, design: Floats, variance: Floats, targets: Floats, floor: Floats) -> None:
        self.design, self.variance = np.ascontiguousarray(design.T), np.ascontiguousarray(variance.T)
        self.targets, self.floor = np.ascontiguousarray(targets.T), np.ascontiguousarray(floor.T)
        self.weights = np.ones_like(self.targets)
        self.grams = WeightedGrams(design)

    def squared_residuals(self, coefficients: Floats, rows: Mask | slice = slice(None)) -> Floats:
        squares = coefficients[rows] @ self.design
        squares -= self.targets[rows]
        squares *= squares
        squares *= self.weights[rows]
        return squares

    def reweight(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """Update the weights; return this block's part of the normal equations."""
        spread = self.squared_residuals(coefficients)
        spread += self.floor
        spread += np.matmul(coefficients**2, self.variance, out=self.weights)
        np.divide(1, spread, out=self.weights)
        return self.grams(self.weights), np.multiply(self.weights, self.targets, out=spread) @ self.design.T

    def keep(self, rows: Mask) -> None:
        self.targets, self.floor, self.weights = self.targets[rows], self.floor[rows], self.weights[rows]


def shares_of(coefficients: Floats, axis: int = 0) -> Floats:
    """Non-negative coefficients scaled to sum to 1; zeros stay zeros."""
    return coefficients / np.maximum(coefficients.sum(axis=axis, keepdims=True), np.finfo(float).tiny)


def variance_weighted(
    design: Floats,
    variance: Floats,
    targets: Floats,
    start: Floats,
    floor: Floats | float,
    tolerance: float,
    max_iterations: int,
) -> WeightedFit:
    """Refit from `start` (types x samples) until the shares move by less than `tolerance` in total.

    `design` and its `variance` are genes x types, and `targets` genes x samples. `floor` is added to every
    gene's variance; where it is infinite, that gene is left out of that sample.
    """
    floor = np.broadcast_to(floor, targets.shape)
    genes, samples = targets.shape
    size = max(_BLOCK_VALUES // samples, _FEWEST_BLOCK_GENES)
    blocks = [_Block(*(a[at : at + size] for a in (design, variance, targets, floor))) for at in range(0, genes, size)]
    used = np.maximum(np.isfinite(floor).sum(axis=0), 1)

    fit = WeightedFit(np.empty(start.shape), np.empty(start.shape), np.empty(samples, np.intp), np.empty(samples, bool))
    todo, current, previous = np.arange(samples), start.T, np.full(start.T.shape, np.inf)
    for iteration in range(max_iterations + 1):
        gram, linear = blocks[0].reweight(current)
        for block in blocks[1:]:
            more_gram, more_linear = block.reweight(current)
            gram += more_gram
            linear += more_linear
        current = nonnegative_quadratic(gram, linear, current > 0)
        shares = shares_of(current, axis=1)
        settled = np.abs(shares - previous).sum(axis=1) < tolerance
        done, previous = settled | (iteration == max_iterations), shares
        if not done.any():
            continue
        at = todo[done]
        noise = sum(block.squared_residuals(current, done).sum(axis=1) for block in blocks) / used[at]
        total = current[done].sum(axis=1)
        inverse = np.einsum("skk->ks", np.linalg.pinv(gram[done], hermitian=True))
        fit.share_variance[:, at] = inverse * noise / np.where(total > 0, total, np.nan) ** 2
        fit.coefficients[:, at], fit.iterations[at], fit.converged[at] = current[done].T, iteration, settled[done]
        if done.all():
            break
        todo, current, previous = todo[~done], current[~done], previous[~done]
        for block in blocks:
            block.keep(~done)
    return fit
