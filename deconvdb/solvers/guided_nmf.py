"""Non-negative factorisation of marker genes under two geometric penalties, by ADMM (Chen, Li and Wang 2022)."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.solvers.orthant import shared_nonnegative

_FLOOR = 0.01
_STEP = 1e-5
_TOLERANCE = 2e-3
_MOST_STEPS = 50


@dataclass(frozen=True)
class Penalty:
    """A function of the directions of the rows of markers x K profiles.

    It is half of: `solvability` x the sum of (1 - cosine with the row's own axis)^2, plus the sum over pairs of rows
    of `manifold` x (1 - their cosine)^2. `axes` is markers x K and 0 or 1; `manifold` is markers x markers or None.
    """

    axes: Floats
    solvability: float
    manifold: Floats | None = None

    def gradient(self, profiles: Floats) -> Floats:
        norms = np.sqrt(np.einsum("gk,gk->g", profiles, profiles))[:, None]
        unit = profiles / norms
        pull = self.solvability * (1 - unit) * self.axes
        if self.manifold is not None:
            pull += (self.manifold * (1 - unit @ unit.T)) @ unit
        return (unit * np.einsum("gk,gk->g", pull, unit)[:, None] - pull) / norms

    def curvature(self, profiles: Floats) -> Floats:
        """For each row, about the fastest that its gradient can change."""
        weight = self.solvability + (0 if self.manifold is None else 2 * self.manifold.sum(axis=1))
        return (2 * weight / np.einsum("gk,gk->g", profiles, profiles))[:, None]


@dataclass(frozen=True)
class Factors:
    profiles: Floats
    """Markers x K."""
    proportions: Floats
    """K x samples."""
    converged: bool
    """Whether the penalised step of the last iteration met its tolerance."""
    last_change: float


def starting_factors(markers: Floats, axes: Floats) -> tuple[Floats, Floats]:
    """Unconstrained profiles on the mean of each group's markers, and proportions from those means."""
    means = axes.T @ markers / axes.sum(axis=0)[:, None]
    profiles = np.linalg.lstsq(means.T, markers.T)[0].T
    return profiles, rescaled(profiles, means)


def rescaled(profiles: Floats, proportions: Floats) -> Floats:
    """Each component divided by the total of its profile, and then each sample by its sum."""
    proportions = proportions / profiles.sum(axis=0)[:, None]
    return proportions / proportions.sum(axis=0)


def _penalised(centre: Floats, profiles: Floats, penalty: Penalty, rho: float) -> tuple[Floats, bool]:
    """From `profiles`, descend on the penalty plus half the squared distance from `centre`."""
    for step in range(_MOST_STEPS):
        gradient = penalty.gradient(profiles) + (profiles - centre)
        if rho**2 * np.vdot(gradient, gradient) <= _TOLERANCE**2 * np.vdot(profiles, profiles):
            return profiles - (_STEP * rho * gradient if step == 0 else 0), True
        profiles = profiles - gradient / (1 + penalty.curvature(profiles))
    return profiles, False


def factorise(markers: Floats, penalty: Penalty, iterations: int) -> Factors:
    """Fit markers x samples as profiles x proportions. The coupling rho rises from 1000 to 2000 over 999 iterations."""
    profiles, proportions = starting_factors(markers, penalty.axes)
    multiplier = np.zeros(profiles.shape)
    expressed, present = np.ones(profiles.shape, dtype=bool), np.ones(proportions.T.shape, dtype=bool)
    for iteration in range(1, iterations + 1):
        rho, earlier = 1000 + 1000 * min(iteration / 999, 1), proportions
        gram = proportions @ proportions.T
        linear = (markers @ proportions.T + (profiles - multiplier) @ (rho * gram)) / (1 + rho)
        fitted = shared_nonnegative(gram, linear, expressed)
        expressed = fitted > 0
        fitted = np.where(expressed, fitted, _FLOOR)
        centre = fitted + multiplier
        profiles, converged = _penalised(centre, fitted, penalty, rho)
        multiplier = centre - profiles

        fitted = shared_nonnegative(profiles.T @ profiles, markers.T @ profiles, present)
        present = fitted > 0
        proportions = np.where(present, fitted, _FLOOR).T
        proportions /= proportions.sum(axis=0)
    return Factors(profiles, proportions, converged, float(np.abs(proportions - earlier).max()))
