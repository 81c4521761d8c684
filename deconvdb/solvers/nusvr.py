"""Linear nu-support-vector regression with C = 1, for many targets on one design, solved exactly in the primal.

With residuals r = z - Xw - b of n genes and a tube of half-width e, twice the objective is

    |w|^2 - 2 n (1 - nu) e + sum |r - e| + sum |r + e|,

a least-absolute-deviation problem in K + 2 unknowns with one row for each gene and edge of the tube. At the
optimum about K + 2 rows have no residual, and only the signs of the others matter. So a smoothed Newton method
in single precision finds the few rows whose sign is in doubt, and an interior-point method solves for those
with all other signs fixed. The answer is the exact optimum if those signs hold; if not, more rows are admitted.
"""

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.solvers.deviations import least_deviations
from deconvdb.solvers.tube import Guess, TubeFinder

# Values in the largest array of a block of problems, so that a block stays near the processor's cache.
_BLOCK_VALUES = 120_000
# With many genes that would leave too few samples to a block for its matrix products to pay.
_BLOCK_SAMPLES = 16
# Rows admitted at each attempt, as multiples of the number of unknowns. A last attempt admits all.
_ADMITTED = (2.25, 8)
_STEPS, _LAST_STEPS = 14, 100
_ROUNDING = 1e-11
# The interior-point method starts this many widths off each residual, with duals shrunk by this factor.
_MARGIN, _INSIDE = 0.3, 0.999


class NuSVR:
    """Regressions on one genes x K design. Targets should have a spread of order 1."""

    def __init__(self, design: Floats) -> None:
        genes, size = design.shape
        # Orthogonal columns leave the penalty as it is, and keep the normal matrices fit for single precision.
        centred = design - design.mean(axis=0)
        self._rotation = np.linalg.eigh(centred.T @ centred)[1]
        edge = np.column_stack([centred @ self._rotation, np.ones((genes, 2))])
        self._rows = np.vstack([edge, edge])
        self._rows[genes:, -1] = -1
        self._ridge = np.r_[np.full(size, 2.0), 0, 0]

        squares = np.vecdot(edge.T, edge.T)
        inverse = 1 / np.where(squares > _ROUNDING * squares.max(), squares, np.inf)
        self._projection = edge * np.r_[inverse[:-1], 0]
        reach = np.sqrt(np.vecdot(edge, self._projection))
        reach /= reach.mean()
        self._reach = np.tile(reach, 2)
        self._finder = TubeFinder(edge, self._ridge, reach)

    def fit(self, targets: Floats, nus: Floats) -> tuple[Floats, Mask]:
        """The weights w, samples x nus x K, of genes x samples `targets`, and which of them converged."""
        genes, samples = targets.shape
        by_sample = np.ascontiguousarray(targets.T)
        plain = by_sample @ self._projection
        residuals = by_sample - plain @ self._rows[:genes].T
        unknowns, converged = np.repeat(plain[:, None], len(nus), axis=1), np.ones((samples, len(nus)), dtype=bool)
        inexact = np.flatnonzero(~self._is_exact(plain, residuals, nus.min()))
        for block in _blocks(inexact, min(2 * genes * len(nus), _BLOCK_VALUES // _BLOCK_SAMPLES)):
            corrections, solved = self._correct(plain[block], residuals[block], nus)
            unknowns[block] += corrections.reshape(len(block), len(nus), -1)
            converged[block] = solved.reshape(len(block), len(nus))
        return unknowns[:, :, :-2] @ self._rotation.T, converged

    def _is_exact(self, plain: Floats, residuals: Floats, nu: float) -> Mask:
        """Which least-squares fits have no residual, and duals that prove them optimal with a tube of width 0."""
        exact = np.abs(residuals).max(axis=1) < _ROUNDING
        duals = np.abs((plain[exact] * self._ridge / 2) @ self._projection.T)
        exact[exact] = (duals.max(axis=1) <= 1) & (duals.mean(axis=1) <= nu)
        return exact

    def _correct(self, plain: Floats, residuals: Floats, nus: Floats) -> tuple[Floats, Mask]:
        """From least-squares fits to the optima, for each sample and within it each nu, and which converged."""
        rows, size = self._rows.shape
        targets = np.repeat(np.tile(residuals, 2), len(nus), axis=0)
        linear = np.repeat(-self._ridge * plain, len(nus), axis=0)
        linear[:, -1] = np.tile(rows * (1 - nus), len(plain))
        x, solved = np.zeros(linear.shape), np.zeros(len(linear), dtype=bool)
        if attempts := [count for multiple in _ADMITTED if 2 * (count := round(multiple * size)) < rows]:
            # Whatever breaks down here fails the check of the signs, and is left to the last attempt.
            with np.errstate(all="ignore"):
                guess = self._finder(residuals, nus, linear, attempts[0])
                for count in attempts:
                    for block in _blocks(np.flatnonzero(~solved), count * size):
                        x[block], solved[block] = self._settle(targets[block], linear[block], guess, block, count)
        for block in _blocks(np.flatnonzero(~solved), rows * size):
            design = np.broadcast_to(self._rows, (len(block), rows, size))
            start = np.zeros((len(block), rows)), np.ones((len(block), rows))
            x[block], solved[block] = least_deviations(
                design, targets[block], linear[block], self._ridge, *start, _LAST_STEPS
            )
        return x, solved

    def _settle(self, targets: Floats, linear: Floats, guess: Guess, block: Index, count: int) -> tuple[Floats, Mask]:
        """Solve these problems of the guess for their `count` most doubtful rows; say where all other signs held."""
        rows, x = len(self._rows), guess.unknowns[block]
        residuals = targets - x @ self._rows.T
        # Where most genes fit exactly, only the guess's own rounding gives them signs that balance.
        guessed = guess.residuals[block].reshape(residuals.shape)
        admitted = np.argpartition(np.abs(guessed), count)[:, :count]
        flat = admitted + rows * np.arange(len(block))[:, None]
        signs = np.copysign(1, guessed, dtype=np.float64)
        signs.put(flat, 0)
        step, converged = least_deviations(
            self._rows.take(admitted, axis=0),
            residuals.take(flat),
            linear - self._ridge * x + signs @ self._rows,
            self._ridge,
            _INSIDE * guess.duals.take(admitted + rows * block[:, None]).astype(np.float64),
            _MARGIN * guess.width[block] * self._reach[admitted],
            _STEPS,
        )
        residuals -= step @ self._rows.T
        return x + step, converged & ((signs * residuals).min(axis=1) > -_ROUNDING)


def _blocks(problems: Index, values_each: int) -> list[Index]:
    """The problems, in blocks of about equal size that fit the cache."""
    count = min(len(problems), -(-len(problems) * values_each // _BLOCK_VALUES))
    return np.array_split(problems, count) if count else []
