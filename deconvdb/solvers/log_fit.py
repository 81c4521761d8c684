"""Robust fits of samples to fixed profiles, with the residuals taken in logs so that no huge gene dominates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.normal import WeightedGrams

_NORMAL_MAD = 1.4826
# A coefficient keeps at least this share of its value in a step, which keeps every logarithm finite.
_LEAST_KEPT = 0.25
_TOLERANCE = 1e-3


def robust_sd(residuals: Floats, axis: int | None = None) -> Floats:
    """The standard deviation about 0, from the median absolute value."""
    return _NORMAL_MAD * np.median(np.abs(residuals), axis=axis)


def student_weights(squares: Floats, variance: Floats | float, degrees: float) -> Floats:
    """The precision that a Student-t loss gives to residuals with these squares."""
    return (degrees + 1) / (degrees * variance + squares)


@dataclass(frozen=True, eq=False)
class LogModel:
    """log(y + offset) = log(profiles w + offset) + loadings f + noise, with f standard normal and Student-t noise."""

    profiles: Floats
    """Genes x types, all positive."""
    offset: Floats
    """Genes x 1."""
    variance: Floats | float = 1.0
    """Of the noise: one number, or genes x 1."""
    degrees: float = 4.0
    loadings: Floats | None = None
    """Genes x factors."""

    def fitted(self, weights: Floats) -> Floats:
        """Genes x samples, with the offset, for types x samples `weights`."""
        return self.profiles @ weights + self.offset

    def residuals(self, observed: Floats, weights: Floats) -> Floats:
        """Genes x samples. They include what the factors explain."""
        return np.log((observed + self.offset) / self.fitted(weights))

    def fit(self, observed: Floats, start: Floats, steps: int) -> tuple[Floats, Mask]:
        """Gauss-Newton steps from the positive column `start`: types x samples, and which samples settled."""
        samples = observed.shape[1]
        weights = np.repeat(start[:, None], samples, axis=1)
        scores = np.zeros((self._loadings.shape[1], samples))
        moving = np.ones(samples, dtype=bool)
        for _ in range(steps):
            before = weights[:, moving]
            weights[:, moving], scores[:, moving] = self._step(observed[:, moving], before, scores[:, moving])
            moving[moving] = np.abs(weights[:, moving] - before).sum(axis=0) > _TOLERANCE * before.sum(axis=0)
            if not moving.any():
                break
        return weights, ~moving

    @cached_property
    def _loadings(self) -> Floats:
        return self.profiles[:, :0] if self.loadings is None else self.loadings

    @cached_property
    def _products(self) -> tuple[WeightedGrams, WeightedGrams, Floats]:
        crossed = self._loadings[:, :, None] * self.profiles[:, None, :]
        return WeightedGrams(self.profiles), WeightedGrams(self._loadings), crossed.reshape(len(crossed), -1)

    def _step(self, observed: Floats, weights: Floats, scores: Floats) -> tuple[Floats, Floats]:
        """The next weights and factor scores. The scores may take any sign, so they are eliminated first."""
        profile_grams, loading_grams, crossed = self._products
        fitted = self.fitted(weights)
        residuals = np.log((observed + self.offset) / fitted)
        precision = student_weights((residuals - self._loadings @ scores) ** 2, self.variance, self.degrees)
        scaled = precision / fitted

        mixed = (scaled.T @ crossed).reshape(weights.shape[1], len(scores), len(weights))
        inverse = np.linalg.inv(loading_grams(precision.T) + np.eye(len(scores)))
        alone = np.matvec(inverse, (precision * residuals).T @ self._loadings)
        gram = profile_grams((scaled / fitted).T) - mixed.mT @ inverse @ mixed
        linear = (scaled * residuals).T @ self.profiles - np.vecmat(alone, mixed) + np.matvec(gram, weights.T)
        updated = np.maximum(nonnegative_quadratic(gram, linear).T, _LEAST_KEPT * weights)
        return updated, (alone - np.matvec(inverse @ mixed, (updated - weights).T)).T
