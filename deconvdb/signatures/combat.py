"""ComBat for two batches: parametric priors, no covariates (Johnson, Li and Rabinovic 2007, Biostatistics 8:118).

The adjustment of a gene in a batch is a straight line that depends only on the batches' means and variances.
"""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index

_TOLERANCE = 1e-4
_ITERATIONS = 1000


@dataclass(frozen=True, eq=False)
class Adjustment:
    """What ComBat does to each gene of one batch."""

    slope: Floats
    offset: Floats
    converged: bool

    def __call__(self, values: Floats, rows: Index | slice = slice(None)) -> Floats:
        """These rows of genes x samples `values`, adjusted. They may be negative."""
        return values[rows] * self.slope[rows, None] + self.offset[rows, None]


def combat(first: Floats, second: Floats) -> tuple[Adjustment, Adjustment]:
    """The adjustments of two genes x samples batches.

    A gene that is constant within a batch of several samples stays as it is. If a batch has one sample, only
    means are adjusted.
    """
    batches = first, second
    sizes = np.array([batch.shape[1] for batch in batches])
    varying = [np.ptp(batch, axis=1) > 0 for batch in batches if batch.shape[1] > 1]
    used = np.all(varying, axis=0) if varying else np.zeros(len(first), dtype=bool)
    slopes, offsets, converged = np.ones((2, len(first))), np.zeros((2, len(first))), [True, True]
    if used.sum() > 1:
        means = np.array([batch.mean(axis=1)[used] for batch in batches])
        squares = np.array([batch.var(axis=1)[used] for batch in batches]) * sizes[:, None]
        centre, spread = sizes @ means / sizes.sum(), np.sqrt(squares.sum(axis=0) / sizes.sum())
        for at, size in enumerate(sizes):
            shift = (means[at] - centre) / spread
            variance: Floats = np.ones(len(centre))
            if sizes.min() == 1:
                shift = _posterior_shift(shift, variance, 1)
            else:
                shift, variance, converged[at] = _posterior(shift, squares[at] / spread**2 / (size - 1), size)
            slopes[at, used] = 1 / np.sqrt(variance)
            offsets[at, used] = centre - (centre + spread * shift) / np.sqrt(variance)
    return Adjustment(slopes[0], offsets[0], converged[0]), Adjustment(slopes[1], offsets[1], converged[1])


def _posterior_shift(observed: Floats, variance: Floats, size: int) -> Floats:
    confidence = size * observed.var(ddof=1)
    return (confidence * observed + variance * observed.mean()) / (confidence + variance)


def _posterior(observed_shift: Floats, observed_variance: Floats, size: int) -> tuple[Floats, Floats, bool]:
    """Each gene's standardised shift and variance in a batch, shrunk towards those of all genes."""
    mean, scatter = observed_variance.mean(), observed_variance.var(ddof=1)
    current = np.array([observed_shift, observed_variance])
    for _ in range(_ITERATIONS):
        shift = _posterior_shift(observed_shift, current[1], size)
        squares = (size - 1) * observed_variance + size * (observed_shift - shift) ** 2
        # The inverse-gamma update, multiplied through by `scatter`, which may be 0.
        variance = (mean**3 + scatter * (mean + squares / 2)) / (mean**2 + scatter * (size / 2 + 1))
        previous, current = current, np.array([shift, variance])
        # As in the original, a negative shift never delays stopping.
        if ((np.abs(current - previous) <= _TOLERANCE * previous) | (previous <= 0)).all():
            return shift, variance, True
    return shift, variance, False
