"""Maximum-likelihood weights of a multinomial mixture with known components, for many samples at once.

The optimum is the fixed point of EM, which can need thousands of rounds. Sequential quadratic programming
(Kim, Carbonetto, Stephens and Anitescu 2020, J Comput Graph Stat 29:261) reaches it in about ten.
"""

from collections.abc import Callable

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.normal import WeightedGrams

_WARM_ROUNDS = 5
_HALVINGS = 30
_ROUNDING = 1e-13
# The products of column pairs are worth forming for this many samples, if they are at most this many values.
_BATCH_SAMPLES, _BATCH_VALUES = 8, 20_000_000


def em_rounds(profiles: Floats, shares: Floats, rounds: int) -> tuple[Floats, Floats]:
    """Weights (samples x components) after plain EM from equal ones, and each sample's last total change.

    `profiles` is genes x components and positive; `shares` is samples x genes, with rows that sum to 1.
    """
    weights = previous = np.full((len(shares), profiles.shape[1]), 1 / profiles.shape[1])
    ratios = np.empty(shares.shape)
    for _ in range(rounds):
        np.divide(shares, np.matmul(weights, profiles.T, out=ratios), out=ratios)
        previous, weights = weights, weights * (ratios @ profiles)
    return weights, np.abs(weights - previous).sum(axis=1)


def most_likely(profiles: Floats, shares: Floats, tolerance: float, max_iterations: int) -> tuple[Floats, Index, Mask]:
    """The weights at the optimum, and each sample's steps and whether it converged. Axes as in `em_rounds`.

    The columns of `profiles` sum to 1. `tolerance` bounds the log-likelihood per read that is left to gain.
    """
    hessians = _hessians(profiles, len(shares))
    solution = em_rounds(profiles, shares, _WARM_ROUNDS)[0]
    iterations, converged = np.zeros(len(shares), dtype=np.intp), np.zeros(len(shares), dtype=bool)
    todo, weights, positive = np.arange(len(shares)), solution, solution > 0
    fitted: Floats = weights @ profiles.T
    likelihood = np.vecdot(shares, np.log(fitted))
    for iteration in range(max_iterations + 1):
        ratios = shares / fitted
        gains = ratios @ profiles
        gap = gains.max(axis=1) - 1
        left = gap > tolerance
        solution[todo], iterations[todo], converged[todo] = weights, iteration, ~left
        if not left.any() or iteration == max_iterations:
            break
        ratios /= fitted
        if not left.all():
            todo, weights, shares, ratios, gains, gap, likelihood, positive = (
                each[left] for each in (todo, weights, shares, ratios, gains, gap, likelihood, positive)
            )
        newton = nonnegative_quadratic(hessians(ratios), 2 * gains - 1, positive)
        positive = newton > 0
        # A weight that falls too far at once climbs back only by doubling, so each fall is bounded.
        lowest = weights * np.clip(gap, 1e-3, 0.1)[:, None]
        weights, fitted, likelihood = _advance(profiles, shares, weights, newton, lowest, likelihood)
    return solution, iterations, converged


def _advance(
    profiles: Floats, shares: Floats, weights: Floats, goal: Floats, lowest: Floats, likelihood: Floats
) -> tuple[Floats, Floats, Floats]:
    """Step towards `goal`, halving a step that lowers the likelihood; also the new fit and likelihood."""

    def attempt(rows: Index | slice, length: float) -> tuple[Floats, Floats, Floats]:
        moved = np.maximum(weights[rows] + length * (goal[rows] - weights[rows]), lowest[rows])
        moved /= moved.sum(axis=1, keepdims=True)
        fitted = moved @ profiles.T
        return moved, fitted, np.vecdot(shares[rows], np.log(fitted))

    moved, fitted, reached = attempt(slice(None), 1)
    for halving in range(1, _HALVINGS):
        if not len(worse := np.flatnonzero(reached < likelihood - _ROUNDING)):
            break
        moved[worse], fitted[worse], reached[worse] = attempt(worse, 0.5**halving)
    return moved, fitted, reached


def _hessians(profiles: Floats, samples: int) -> Callable[[Floats], Floats]:
    if samples >= _BATCH_SAMPLES and profiles.size * profiles.shape[1] / 2 <= _BATCH_VALUES:
        return WeightedGrams(profiles)
    by_component = np.ascontiguousarray(profiles.T)

    def one_by_one(weights: Floats) -> Floats:
        return np.array([scaled @ scaled.T for scaled in (by_component * row for row in np.sqrt(weights))])

    return one_by_one
