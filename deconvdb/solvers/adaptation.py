"""Profiles and proportions fitted together, with the reference's profiles as a prior.

For gene g in sample s, with `c` a small offset,

    log(y_gs + c_g) = log(sum_k x_gk exp(d_gk) w_ks + c_g) + l_g . f_s + noise.

The move `d_g` of a gene's profile is a platform effect that all types share plus an effect for each type.
One further profile, which starts flat, takes up content that the reference lacks.
The factors `f` stand for what samples differ in besides composition, such as their donors. Each Gauss-Newton
step eliminates the unknowns of every gene, (d_g, l_g), and solves the Schur complement for `w` by conjugate
gradients, so its cost is linear in both genes and samples.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from deconvdb.arrays import Floats
from deconvdb.solvers.log_fit import LogModel, student_weights
from deconvdb.solvers.normal import WeightedGrams

# The prior's standard deviations, as multiples of the measured shift between bulk and reference: of the platform
# effect, of a type's own effect, and of the effect that types share as far as their profiles are alike.
_PLATFORM_SD = 1.0
_OWN_SD = 0.3
_KINDRED_SD = 0.55
# A platform loses a gene more easily than it gains one.
_PLATFORM_SKEW = 0.6
_PLATFORM_DEGREES = 6
_TYPE_DEGREES = 2
_NOISE_DEGREES = 8

_LEAST_NOISE_SD = 0.08
_LONE_SAMPLE_NOISE_SD = 0.2
# A gene's noise is shrunk towards the typical gene's as if by this many samples.
_POOLED_SAMPLES = 4
# The model is never exact, so a cohort counts for no more than this many samples against the prior.
_MOST_EVIDENCE = 50
_BARRIER = 1.0

# Fewer samples cannot tell a background from the types.
_BACKGROUND_SAMPLES = 8
_BACKGROUND_SD = 1.0
_BACKGROUND_START = 0.02

_CG_STEPS = 12
_CG_TOLERANCE = 0.03
_LARGEST_STEP = 0.1
_LEAST_KEPT = 0.2
_TOLERANCE = 0.008


@dataclass(frozen=True, eq=False)
class Adapted:
    model: LogModel
    """The corrected profiles, then the background's if there is one, with each gene's noise."""
    weights: Floats
    """One row for each of the model's profiles, one column a sample."""
    iterations: int
    converged: bool


class _Prior:
    """The heavy-tailed prior on the moves of the log profiles, as a Gaussian that is reweighted at each step."""

    def __init__(self, profiles: Floats, variance: Floats, shift: float) -> None:
        contrasts = np.log(profiles)
        contrasts -= contrasts.mean(axis=1, keepdims=True)
        kinship = contrasts.T @ contrasts
        kinship /= max(np.diag(kinship).mean(), np.finfo(float).tiny)
        own = (variance + (_OWN_SD * shift) ** 2)[:, :, None] * np.eye(len(kinship))
        self._types = np.linalg.inv(own + (_KINDRED_SD * shift) ** 2 * kinship)
        self._totals = self._types.sum(axis=2)
        self._platform_sd = _PLATFORM_SD * shift
        self._type_weight: Floats = np.ones(len(profiles))
        self._platform_weight: Floats = np.full(len(profiles), self._platform_sd**-2)

    def reweighted(self, moves: Floats) -> Floats:
        """The precision of each gene's moves, genes x types x types, with the platform effect integrated out."""
        totals = self._totals * self._type_weight[:, None]
        platform = np.vecdot(totals, moves) / (self._platform_weight + totals.sum(axis=1))
        own = moves - platform[:, None]
        self._type_weight = student_weights(np.vecdot(own, np.matvec(self._types, own)), 1, _TYPE_DEGREES)
        self._platform_weight = student_weights(platform**2, self._platform_sd**2, _PLATFORM_DEGREES)
        self._platform_weight *= np.exp(_PLATFORM_SKEW * np.tanh(platform / self._platform_sd))

        totals = self._totals * self._type_weight[:, None]
        shared = totals / (self._platform_weight + totals.sum(axis=1))[:, None]
        return self._types * self._type_weight[:, None, None] - totals[:, :, None] * shared[:, None, :]


def adapt_profiles(
    start: LogModel, variance: Floats, shift: float, observed: Floats, weights: Floats, factors: int, steps: int
) -> Adapted:
    """Correct the profiles of `start` by the samples `observed`, from their fit `weights` to those profiles.

    `variance`, genes x types, is what the reference itself leaves uncertain in each log profile, and `shift`
    is the standard deviation of the genes' mean residuals.
    """
    if observed.shape[1] >= _BACKGROUND_SAMPLES:
        flat = np.ones((len(observed), 1))
        start = replace(start, profiles=np.hstack([start.profiles, flat]))
        variance = np.hstack([variance, flat * _BACKGROUND_SD**2])
        weights = np.vstack([weights, _BACKGROUND_START * weights.sum(axis=0)])
    prior = _Prior(start.profiles, variance, shift)
    moves = np.zeros_like(start.profiles) + 0.8 * start.residuals(observed, weights).mean(axis=1, keepdims=True)
    iteration, settled, pace, last = 0, False, 1.0, np.zeros_like(weights)
    while iteration < steps and not settled:
        model = LogModel(start.profiles * np.exp(moves), start.offset)
        residuals = model.residuals(observed, weights)
        centred = residuals - residuals.mean(axis=1, keepdims=True)
        noise = _gene_noise(centred)
        # The first residuals are mostly the reference's error, which must not be taken for factors.
        scores = _factor_scores(centred / np.sqrt(noise), factors if iteration else 0)
        damping = _damping(model.fitted(weights), noise, scores)
        precision = student_weights(centred**2 * bool(iteration), noise, _NOISE_DEGREES) / damping
        system = _System(model, weights, scores, precision, prior.reweighted(moves), 1 / (noise * damping))
        updated, step, loadings = system.solve(residuals, moves)
        change = updated / updated.sum(axis=0) - weights / weights.sum(axis=0)
        settled = bool(iteration and np.abs(change).sum(axis=0).mean() / 2 < _TOLERANCE)
        # Where residuals are large, full steps swing back and forth.
        pace = pace / 2 if np.vdot(change, last) < 0 else min(1, 1.2 * pace)
        weights, moves = weights + pace * (updated - weights), moves + pace * step.clip(-1, 1)
        iteration, last = iteration + 1, change
    loadings = loadings * np.sqrt((scores**2).mean(axis=1))
    model = LogModel(start.profiles * np.exp(moves), start.offset, noise, _NOISE_DEGREES, loadings)
    return Adapted(model, weights, iteration, settled)


def _gene_noise(centred: Floats) -> Floats:
    """Each gene's variance between samples, genes x 1."""
    degrees = centred.shape[1] - 1
    if not degrees:
        return np.full_like(centred, _LONE_SAMPLE_NOISE_SD**2)
    squares = (centred**2).sum(axis=1, keepdims=True)
    pooled = _POOLED_SAMPLES * np.median(squares) / degrees
    return (squares + pooled) / (degrees + _POOLED_SAMPLES) + _LEAST_NOISE_SD**2


def _factor_scores(standardised: Floats, count: int) -> Floats:
    """The leading patterns of the residuals, factors x samples, each scaled by how far it stands above the rest."""
    strengths, patterns = np.linalg.eigh(standardised.T @ standardised / len(standardised))
    excess = np.maximum(strengths - np.median(strengths), 0)
    return (patterns * np.sqrt(excess)).T[::-1][: min(count, len(excess) // 2)]


def _damping(fitted: Floats, noise: Floats, scores: Floats) -> float:
    """By how much the cohort's evidence is divided: more, the more its samples differ in anything but composition."""
    samples = fitted.shape[1]
    composition = (np.log(fitted).var(axis=1, keepdims=True) / noise).mean() + 0.1
    return max(1, samples / _MOST_EVIDENCE) * float(1 + (scores**2).sum() / samples / composition)


class _System:
    """The normal equations of one step. A gene's unknowns are its moves, followed by its factor loadings."""

    def __init__(
        self, model: LogModel, weights: Floats, scores: Floats, precision: Floats, prior: Floats, ridge: Floats
    ) -> None:
        self.profiles, self.weights, self.scores, self.prior = model.profiles, weights, scores, prior
        self.slope = 1 / model.fitted(weights)
        self.precision = precision
        genes, types = self.profiles.shape
        once, twice = precision * self.slope, precision * self.slope**2

        moves = WeightedGrams(weights.T)(twice) * self.profiles[:, :, None] * self.profiles[:, None, :] + prior
        pairs = (weights[:, None] * scores).reshape(-1, weights.shape[1])
        mixed = (once @ pairs.T).reshape(genes, types, len(scores)) * self.profiles[:, :, None]
        loadings = WeightedGrams(scores.T)(precision) + ridge[:, :, None] * np.eye(len(scores))
        self.gene_inverses = np.linalg.inv(np.block([[moves, mixed], [mixed.mT, loadings]]))
        self.sample_grams = WeightedGrams(self.profiles)(twice.T)

    def solve(self, residuals: Floats, moves: Floats) -> tuple[Floats, Floats, Floats]:
        """The next weights, and the step of the moves and the loadings that go with them."""
        weights = self.weights
        types, samples = weights.shape
        totals = weights.sum(axis=0)
        pull = np.pad(np.matvec(self.prior, moves), ((0, 0), (0, len(self.scores))))
        gene_step = self._gene_fit(residuals) - np.matvec(self.gene_inverses, pull)
        gradient = self._to_samples(residuals - self._from_genes(gene_step))

        # A log barrier, which is a weak Dirichlet prior, and a curvature that lands a falling weight near 0.
        barrier = _BARRIER / np.sqrt(samples)
        curvature = np.maximum(-gradient, barrier / weights) / weights
        gradient += barrier * (1 / weights - types / totals)
        grams = self.sample_grams + curvature.T[:, :, None] * np.eye(types)
        inverses = np.linalg.inv(grams)

        def schur(step: Floats) -> Floats:
            absorbed = self._from_genes(self._gene_fit(self._from_samples(step)))
            return np.matvec(grams, step.T).T - self._to_samples(absorbed)

        step = _conjugate_gradients(schur, lambda each: np.matvec(inverses, each.T).T, gradient)
        step /= max(1, (np.abs(step) / totals).sum(axis=0).mean() / _LARGEST_STEP)
        updated = np.maximum(weights + step, _LEAST_KEPT * weights)
        gene_step -= self._gene_fit(self._from_samples(updated - weights))
        return updated, gene_step[:, :types], gene_step[:, types:]

    def _from_samples(self, step: Floats) -> Floats:
        """The change in the fitted logs, genes x samples, for a step of the weights."""
        return self.slope * (self.profiles @ step)

    def _from_genes(self, step: Floats) -> Floats:
        """The change in the fitted logs for a step of the genes' unknowns."""
        types = len(self.weights)
        return self.slope * ((self.profiles * step[:, :types]) @ self.weights) + step[:, types:] @ self.scores

    def _to_samples(self, residuals: Floats) -> Floats:
        return self.profiles.T @ (self.precision * self.slope * residuals)

    def _gene_fit(self, residuals: Floats) -> Floats:
        """The step of the genes' unknowns that best explains `residuals` while the weights stand still."""
        weighted = self.precision * residuals
        gradient = np.hstack([self.profiles * ((weighted * self.slope) @ self.weights.T), weighted @ self.scores.T])
        return np.matvec(self.gene_inverses, gradient)


def _conjugate_gradients(
    matrix: Callable[[Floats], Floats], preconditioner: Callable[[Floats], Floats], target: Floats
) -> Floats:
    """An inexact solution, for maps on arrays of `target`'s shape."""

    def flat(apply: Callable[[Floats], Floats]) -> LinearOperator:
        return LinearOperator((target.size,) * 2, lambda each: apply(each.reshape(target.shape)).ravel(), dtype=float)

    solution, _ = cg(flat(matrix), target.ravel(), rtol=_CG_TOLERANCE, maxiter=_CG_STEPS, M=flat(preconditioner))
    return solution.reshape(target.shape)
