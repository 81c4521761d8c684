"""A quick guess, in single precision, at where the tube of a support-vector regression lies.

Each |u| of the objective in `nusvr` is smoothed to sqrt(u^2 + width^2). The width shrinks with the duality gap
while Newton's method updates the unknowns and the duals together, which needs no line search (Chan, Golub and
Mulet 1999, SIAM J Sci Comput 20:1964). Nothing here is trusted: a poor guess only costs time.
"""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.solvers.cholesky import Cholesky
from deconvdb.solvers.normal import WeightedGrams

_STEPS = 40
# Reweighted fits that all nu of a sample share, each with its smoothing as a share of the mean residual.
_SHARED_FITS = (0.5, 0.2, 0.1)
# The next width is this share of the gap of a doubtful row, within these multiples of the last width.
_GAP_SHARE, _NARROWEST, _WIDEST = 0.7, 0.2, 1.5
# A dual moves at most this share of the way to its bound in one step.
_TO_BOUND = 0.9
# The sign of a row is in doubt while its residual is within this many widths of 0.
_DOUBT = 60.0


@dataclass(frozen=True, eq=False)
class Guess:
    """For each problem: its unknowns, a scaled residual and a dual for each edge and gene, and the last width."""

    unknowns: Floats
    residuals: Floats
    duals: Floats
    width: Floats


class TubeFinder:
    """Guesses for one design.

    `edge` is genes x unknowns, with the tube's half-width last. `reach` says how far each gene's residual
    moves, compared with the others, when the unknowns are a little off; residuals are measured in it.
    """

    def __init__(self, edge: Floats, ridge: Floats, reach: Floats) -> None:
        self._edge, self._ridge, self._reach = (each.astype(np.float32) for each in (edge, ridge, reach))
        self._scaled = (self._edge / self._reach[:, None]).T.copy()
        self._grams = WeightedGrams(self._edge / np.sqrt(self._reach)[:, None])
        self._border = self._scaled[:-1].T.copy()
        self._penalty = np.diag(self._ridge)

    def __call__(self, residuals: Floats, nus: Floats, linear: Floats, doubtful: int) -> Guess:
        """Corrections to fits with these samples x genes residuals, until fewer rows than `doubtful` are in doubt.

        Problems run over samples and, within each, over `nus`. `linear` is their objective's linear term.
        """
        edge, reach, ones = self._edge, self._reach, np.ones_like(self._reach)
        x, u, width = self._start(residuals.astype(np.float32), nus)
        duals = u / np.sqrt(u * u + width * width)
        linear, todo = linear.astype(np.float32), np.arange(len(x))
        by_edge = np.empty((2, len(x), 2, len(edge)), np.float32)
        guess = Guess(np.empty(x.shape), by_edge[0], by_edge[1], np.empty(width.shape))
        for remaining in reversed(range(_STEPS)):
            # `u` and all arrays of its shape are 2 edges x problems x genes, and are reused in place.
            smooth = np.square(u)
            smooth += width * width
            np.sqrt(smooth, out=smooth)
            slope = u / smooth
            curvature = duals * slope
            np.subtract(1, curvature, out=curvature)
            curvature /= smooth

            normal = np.add(self._grams(curvature[0] + curvature[1]), self._penalty, order="C")
            normal[:, :-1, -1] = (curvature[0] - curvature[1]) @ self._border
            descent = (slope[0] + slope[1]) @ edge
            descent[:, -1] = (slope[0] - slope[1]) @ ones
            step = Cholesky(normal)(descent + linear - self._ridge * x)
            x += step
            moved = smooth
            np.matmul(step, self._scaled, out=moved[0])
            np.subtract(moved[0], step[:, -1:] * (2 * self._scaled[-1]), out=moved[1])
            u -= moved

            moved *= curvature
            slope -= moved
            duals *= 1 - _TO_BOUND
            slope -= duals
            duals += slope.clip(-_TO_BOUND, _TO_BOUND, out=slope)

            distance = np.abs(u, out=moved)
            gap = np.subtract(distance, np.multiply(duals, u, out=slope), out=slope) @ reach
            looseness = np.subtract(1, np.square(duals, out=slope), out=slope) @ reach
            wanted = _GAP_SHARE * (gap[0] + gap[1]) / (looseness[0] + looseness[1])
            improving = wanted < width[:, 0]
            width = np.minimum(np.maximum(wanted[:, None], _NARROWEST * width), _WIDEST * width)

            in_doubt = np.bitwise_count(np.packbits(distance < _DOUBT * width, axis=2)).sum(axis=(0, 2))
            done = (improving & (in_doubt < doubtful)) | (remaining == 0)
            if done.any():
                at, left = todo[done], np.flatnonzero(~done)
                guess.unknowns[at], guess.width[at] = x[done], width[done]
                guess.residuals[at], guess.duals[at] = u.swapaxes(0, 1)[done], duals.swapaxes(0, 1)[done]
                if not len(left):
                    break
                todo, x, width, linear = todo[left], x[left], width[left], linear[left]
                u, duals = u.take(left, axis=1), duals.take(left, axis=1)
        return guess

    def _start(self, residuals: Floats, nus: Floats) -> tuple[Floats, Floats, Floats]:
        """A robust fit with a share nu of the genes outside its tube: unknowns, scaled residuals and width."""
        samples, genes = residuals.shape
        x = np.zeros((samples, len(self._ridge)), np.float32)
        for smoothing in _SHARED_FITS:
            size = np.abs(residuals)
            weights = 1 / (size + smoothing * size.mean(axis=1, keepdims=True) * self._reach)
            normal = (self._grams(weights * self._reach) + self._penalty)[:, :-1, :-1]
            step = Cholesky(normal)((weights * residuals) @ self._edge[:, :-1])
            x[:, :-1] += step
            residuals = residuals - step @ self._edge[:, :-1].T
        ordered = np.sort(np.abs(residuals))
        half_width = ordered[:, ((1 - nus) * genes).astype(int), None]
        u = np.stack([residuals[:, None] - half_width, residuals[:, None] + half_width]) / self._reach
        x = np.repeat(x, len(nus), axis=0)
        x[:, -1] = half_width.ravel()
        width = np.sqrt(half_width * ordered[:, genes // 2, None, None])
        return x, u.reshape(2, -1, genes), width.reshape(-1, 1)
