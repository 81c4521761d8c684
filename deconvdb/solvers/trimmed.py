"""Adaptive least trimmed squares, with the outlier threshold chosen by BIC (Hao et al. 2019).

Each round trims more rows, up to the number whose residual exceeds k times the median. Until a threshold k
reaches that number, its fits are those of every other k. So a target needs one shared fit a round, and one last
fit for each distinct pair of round and count, instead of a whole sequence for each k.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.solvers.irls import sorted_median
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.normal import WeightedGrams

# Residuals below this share of the largest target are rounding error.
_EXACT = 1e-10
# Fits x rows that are held at once.
_BLOCK_VALUES = 300_000


@dataclass(eq=False)
class _Round:
    """The fit that all thresholds share, one row a target."""

    coefficients: Floats
    ascending: Floats
    """The absolute residuals, sorted."""
    rank: Index
    """Each row's place in `ascending`."""

    def beyond(self, k: Floats) -> Index:
        """How many residuals exceed k medians, less one as in the original, for targets x thresholds `k`."""
        limits = k * sorted_median(self.ascending)[:, None]
        within = [np.searchsorted(row, limit, side="right") for row, limit in zip(self.ascending, limits, strict=True)]
        return self.ascending.shape[1] - 1 - np.array(within)


class TrimmedSquares:
    """Robust fits of many targets on one signature, rows x K.

    Parameters
    ----------
    intercept
        Whether the design, and so the coefficients, get a constant as their last column.
    thresholds
        The values of k to choose from.
    first_share, growth
        The first round trims this share of the most that may go, and each later one `growth` times as many.
    lognormal
        Whether BIC takes the logarithms of the residuals as normal, rather than the residuals.
    """

    def __init__(
        self,
        signature: Floats,
        thresholds: Floats,
        *,
        first_share: float,
        growth: float,
        intercept: bool,
        nonnegative: bool,
        lognormal: bool,
    ) -> None:
        self.design = np.c_[signature, np.ones(len(signature))] if intercept else signature
        self._grams, self._parameters = WeightedGrams(self.design), signature.shape[1] + 1
        self._thresholds, self._first_share, self._growth = thresholds, first_share, growth
        self._nonnegative, self._lognormal = nonnegative, lognormal

    def __call__(self, targets: Floats) -> dict[str, np.ndarray]:
        """`coefficients`, `k` and the rows that are `outliers`, for each column of `targets`."""
        y = np.ascontiguousarray(targets.T)
        coefficients, kept, start, k = self._search(y, np.tile(self._thresholds, (len(y), 1)))
        lowered = k < start
        if lowered.any():
            coefficients[lowered], kept[lowered], *_ = self._search(y[lowered], k[lowered, None])
        outliers = ~kept & (self._residuals(y, coefficients) > _rounding(y)[:, None])
        return {"coefficients": coefficients.T, "k": k, "outliers": outliers.T}

    def _search(self, y: Floats, thresholds: Floats) -> tuple[Floats, Mask, Floats, Floats]:
        """The coefficients and kept rows at each target's best threshold, that threshold, and what it became."""
        k, score = thresholds.copy(), np.empty(thresholds.shape)
        last_round, count = np.empty(k.shape, dtype=np.intp), np.empty(k.shape, dtype=np.intp)
        coefficients = np.empty((*k.shape, self.design.shape[1]))
        ranks = []
        for number, (shared, ended, trimmed) in enumerate(self._rounds(y, k)):
            ranks.append(shared.rank)
            last_round[ended], count[ended] = number, trimmed[ended]
            coefficients[ended], score[ended] = self._last_fits(y, shared, np.nonzero(ended)[0], trimmed[ended])
        every = np.arange(len(y))
        best = every, score.argmin(axis=1)
        kept = np.array(ranks)[last_round[best], every] < y.shape[1] - count[best][:, None]
        return coefficients[best], kept, thresholds[best], k[best]

    def _rounds(self, y: Floats, k: Floats) -> Iterator[tuple[_Round, Mask, Index]]:
        """Each shared fit, the thresholds that end with it, and how many rows each trims. Lowers `k` in place."""
        rows, columns = self.design.shape
        first = shared = self._round(y, np.ones(y.shape, dtype=bool), None)
        most = np.clip(first.beyond(np.ones((len(y), 1))), 0, max(rows - columns - 1, 0))
        quota, rounding = self._first_share * most, _rounding(y)[:, None]
        most, running = np.broadcast_to(most, k.shape), np.ones(k.shape, dtype=bool)
        trimmed = np.zeros((len(y), 1), dtype=np.intp)
        while True:
            # A fit that is exact on the rows it kept cannot improve, and its residuals have no order.
            exact = np.take_along_axis(shared.ascending, rows - 1 - trimmed, axis=1) <= rounding
            ended = running & exact
            if shared is not first:
                beyond = shared.beyond(k)
                while (lower := running & ~exact & (beyond <= 0) & (k > 0)).any():
                    k[lower] -= 1
                    beyond[lower] = first.beyond(k)[lower]
                most, quota = np.clip(beyond, 0, most), quota * self._growth
                ended |= running & (most <= np.ceil(quota))
            yield shared, ended, np.where(exact, trimmed, most)
            running &= ~ended
            if not running.any():
                return
            trimmed = np.minimum(np.ceil(quota).astype(np.intp), most.max(axis=1, keepdims=True))
            shared = self._round(y, shared.rank < rows - trimmed, shared.coefficients)

    def _round(self, y: Floats, kept: Mask, near: Floats | None) -> _Round:
        coefficients = self._fit(y, kept, near)
        residuals = self._residuals(y, coefficients)
        order = np.argsort(residuals, axis=1, kind="stable")
        rank = np.empty_like(order)
        np.put_along_axis(rank, order, np.arange(y.shape[1]), axis=1)
        return _Round(coefficients, np.take_along_axis(residuals, order, axis=1), rank)

    def _last_fits(self, y: Floats, shared: _Round, target: Index, count: Index) -> tuple[Floats, Floats]:
        """The coefficients and BIC of each `target` without its `count` largest residuals in `shared`."""
        rows, columns = self.design.shape
        distinct, inverse = np.unique(target * rows + count, return_inverse=True)
        target, count = np.divmod(distinct, rows)
        coefficients, squares = np.empty((len(distinct), columns)), np.empty(len(distinct))
        size, step = rows - count, 1 + _BLOCK_VALUES // rows
        # A residual of exactly 0 has no logarithm: its BIC is infinite, and that threshold loses.
        with np.errstate(divide="ignore"):
            for at in range(0, len(distinct), step):
                block = slice(at, at + step)
                chosen, kept = y[target[block]], shared.rank[target[block]] < size[block, None]
                coefficients[block] = self._fit(chosen, kept, shared.coefficients[target[block]])
                errors = self._residuals(chosen, coefficients[block])
                errors = np.where(kept, np.log2(errors) if self._lognormal else errors, 0)
                squares[block] = np.vecdot(errors, errors)
            score = size * np.log(squares / size) + (count + self._parameters) * (np.log(size) + 1)
        return coefficients[inverse], score[inverse]

    def _fit(self, y: Floats, kept: Mask, near: Floats | None) -> Floats:
        weights = kept.astype(float)
        gram, linear = self._grams(weights), (weights * y) @ self.design
        if self._nonnegative:
            return nonnegative_quadratic(gram, linear, None if near is None else near > 0)
        scale = 1 / np.sqrt(np.maximum(np.einsum("pkk->pk", gram), np.finfo(float).tiny))
        unit = gram * scale[:, :, None] * scale[:, None, :]
        return scale * np.matvec(np.linalg.pinv(unit, hermitian=True), linear * scale)

    def _residuals(self, y: Floats, coefficients: Floats) -> Floats:
        residuals = coefficients @ self.design.T
        residuals -= y
        return np.abs(residuals, out=residuals)


def _rounding(y: Floats) -> Floats:
    return _EXACT * np.abs(y).max(axis=1)
