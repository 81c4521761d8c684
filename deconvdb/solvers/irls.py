"""Huber regression of many targets on one design, by iteratively reweighted least squares."""

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.solvers.normal import WeightedGrams

_HUBER = 1.345
_NORMAL_MAD = 0.6745
# Residuals below this share of the largest target are rounding error.
_EXACT = 1e-12


def sorted_median(ascending: Floats) -> Floats:
    """The median of each sorted row. Sorting and picking is several times faster than `np.median`."""
    size = ascending.shape[1]
    return (ascending[:, (size - 1) // 2] + ascending[:, size // 2]) / 2


class HuberRegression:
    """M-estimation without intercept or constraints. `design` is rows x K and has full column rank."""

    def __init__(self, design: Floats, max_iterations: int, tolerance: float) -> None:
        # On an orthonormal basis, only the weights can make the normal equations ill-conditioned.
        self._basis, self._triangle = np.linalg.qr(design)
        self._grams = WeightedGrams(self._basis)
        self._max_iterations, self._tolerance = max_iterations, tolerance

    def __call__(self, targets: Floats) -> dict[str, np.ndarray]:
        """`coefficients`, `scale`, `iterations` and `converged` for each column of `targets`.

        A fit starts from least squares, and stops when its residuals move by `tolerance` of their length.
        """
        y = np.ascontiguousarray(targets.T)
        solution = y @ self._basis
        residuals = y - solution @ self._basis.T
        floor = np.maximum(_EXACT * np.abs(y).max(axis=1), np.finfo(float).tiny)
        scale, iterations = np.zeros(len(y)), np.zeros(len(y), dtype=int)
        todo = np.arange(len(y))
        for _ in range(self._max_iterations):
            weights = np.abs(residuals)
            scale[todo] = sorted_median(np.sort(weights, axis=1)) / _NORMAL_MAD
            corner = np.maximum(_HUBER * scale[todo], floor[todo])[:, None]
            np.divide(corner, np.maximum(weights, corner, out=weights), out=weights)
            gradient = (weights * residuals) @ self._basis
            step = np.linalg.solve(self._grams(weights), gradient[:, :, None])[:, :, 0]
            solution[todo] += step
            iterations[todo] += 1
            moving = np.vecdot(step, step) > self._tolerance**2 * np.vecdot(residuals, residuals)
            moving &= scale[todo] > floor[todo]
            residuals -= step @ self._basis.T
            if not moving.all():
                todo, residuals = todo[moving], residuals[moving]
            if not len(todo):
                break
        return {
            "coefficients": np.linalg.solve(self._triangle, solution.T),
            "scale": scale,
            "iterations": iterations,
            "converged": ~np.isin(np.arange(len(y)), todo),
        }
