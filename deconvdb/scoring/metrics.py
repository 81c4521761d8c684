"""Agreement between estimates and truth, along the last axis of arrays in which NaN marks a missing pair."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.solvers.ranks import average_ranks

# Values whose spread is below this share of their size differ by rounding alone.
_CONSTANT = 1e-12


class Pairs:
    """Estimates and true values, broadcast together, with the moments that the metrics share."""

    def __init__(self, estimates: Floats, truth: Floats) -> None:
        self.known = ~np.isnan(estimates + truth)
        self.values = np.where(self.known, np.broadcast_arrays(estimates, truth), 0.0)
        count = self.known.sum(axis=-1)
        self._share = 1 / np.where(count > 0, count, np.nan)
        self.error = self.values[0] - self.values[1]
        self.means = self.mean(self.values)
        self._centred = (self.values - self.means[..., None]) * self.known

    def mean(self, values: Floats) -> Floats:
        """The mean over the known pairs of values that are 0 elsewhere."""
        return values.sum(axis=-1) * self._share

    @cached_property
    def variances(self) -> Floats:
        """Of the estimates and of the truth; exactly 0 for a constant."""
        variances = np.vecdot(self._centred, self._centred) * self._share
        return np.where(variances <= (_CONSTANT * self.means) ** 2, 0.0, variances)

    @cached_property
    def covariance(self) -> Floats:
        return np.vecdot(self._centred[0], self._centred[1]) * self._share


def pearson(pairs: Pairs) -> Floats:
    return np.clip(_ratio(pairs.covariance, np.sqrt(pairs.variances[0] * pairs.variances[1])), -1, 1)


def spearman(pairs: Pairs) -> Floats:
    """Values are rounded first, so that shares which differ only by rounding error tie."""
    size = np.abs(pairs.values).max(axis=-1, keepdims=True)
    rounded = np.rint(pairs.values / np.where(size > 0, size * _CONSTANT, 1))
    ranks = average_ranks(np.where(pairs.known, rounded, np.inf))
    return pearson(Pairs(ranks[0], np.where(pairs.known, ranks[1], np.nan)))


def rmsd(pairs: Pairs) -> Floats:
    return np.sqrt(pairs.mean(pairs.error**2))


def mad(pairs: Pairs) -> Floats:
    return pairs.mean(np.abs(pairs.error))


def bias(pairs: Pairs) -> Floats:
    return pairs.means[0] - pairs.means[1]


def ccc(pairs: Pairs) -> Floats:
    """Lin's concordance correlation."""
    return _ratio(2 * pairs.covariance, pairs.variances[0] + pairs.variances[1] + bias(pairs) ** 2)


Metric = Callable[[Pairs], Floats]
CORRELATIONS: dict[str, Metric] = {"pearson": pearson, "spearman": spearman}
"""The metrics that also suit scores, whose scale is arbitrary."""
METRICS: dict[str, Metric] = CORRELATIONS | {"rmsd": rmsd, "mad": mad, "ccc": ccc, "bias": bias}


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.nan)
