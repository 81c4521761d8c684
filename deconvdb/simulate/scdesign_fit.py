"""The model of scDesign (Li and Li 2019): each gene's log counts are a gamma part, the dropouts, and a normal part."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from deconvdb.arrays import Floats, Index, Mask

OFFSET = 1.01
ZERO = np.log10(OFFSET)
"""The log value of a count of 0."""

_ROUNDS = 101
_SETTLED = 0.5
_LARGEST_SHAPE = 20.0
_SURE_DROPOUT = 0.99


@dataclass(frozen=True)
class Model:
    """One cell type. The arrays up to `low_mean` have an entry for each gene, and the next two for each cell."""

    fitted: Mask
    """Where this is false, the parameters are the fit's starting values, or 0 for a gene without counts."""
    rate: Floats
    mu: Floats
    sigma: Floats
    low_share: Floats
    """The share of the gamma part that is not a zero but a low count."""
    low_mean: Floats
    """The mean of those counts at the median library size."""
    dropout_rates: Floats
    libraries: Floats
    ceiling: float


@dataclass(frozen=True)
class _Values:
    """Log values gene by gene. The zeros of a gene are one entry, which stands for `cells` of them."""

    y: Floats
    log_y: Floats
    cells: Floats
    lengths: Index

    def total(self, values: Floats) -> Floats:
        return np.add.reduceat(values * self.cells, np.cumsum(self.lengths) - self.lengths)

    def spread(self, by_gene: np.ndarray) -> np.ndarray:
        return np.repeat(by_gene, self.lengths)

    def take(self, genes: Mask) -> "_Values":
        kept = np.repeat(genes, self.lengths)
        return _Values(self.y[kept], self.log_y[kept], self.cells[kept], self.lengths[genes])

    def moments(self, weights: Floats, ddof: int = 0) -> tuple[Floats, Floats]:
        """Each gene's weighted mean and standard deviation."""
        size = self.total(weights)
        mean = self.total(weights * self.y) / size
        return mean, np.sqrt(self.total(weights * (self.y - self.spread(mean)) ** 2) / (size - ddof))


# A gene whose fit breaks down shows as a likelihood that is not finite, and is then set aside.
@np.errstate(all="ignore")
def fit(counts: sparse.csr_array) -> Model:
    """Fit cells x genes counts of one type, in which every cell has some."""
    size, genes = counts.shape
    libraries = counts.sum(axis=1)
    by_gene = sparse.csc_array(counts * (np.median(libraries) / libraries)[:, None])
    by_gene.eliminate_zeros()
    starts, detected = by_gene.indptr[:-1], np.diff(by_gene.indptr)
    y = np.insert(np.log10(by_gene.data + OFFSET), starts, ZERO)
    values = _Values(y, np.log(y), np.insert(np.ones(by_gene.nnz), starts, size - detected), detected + 1)
    is_zero = np.insert(np.zeros(by_gene.nnz, dtype=bool), starts, True)

    mu, sigma = np.nan_to_num(values.moments(1.0 - is_zero, ddof=1), posinf=0)
    rate = np.where(detected < size, 1 - detected / size, 0.01)
    start = np.array([rate, np.full(genes, 0.5), np.ones(genes), mu, sigma])
    parameters, likelihood = _maximise(values, start, size)
    fitted = np.isfinite(likelihood)

    plain = np.array([np.zeros(genes), np.ones(genes), np.ones(genes), *values.moments(np.ones(len(y)), ddof=1)])
    gain = 2 * (likelihood - _posterior(values, plain)[1])
    parameters = np.where(gain <= special.chdtri(1, 0.05 / genes), plain, parameters)
    parameters = np.where(fitted, parameters, start)

    dropout = np.where(values.spread(fitted), _posterior(values, parameters)[0], is_zero)
    low = dropout * ~is_zero
    low_share = np.nan_to_num(values.total(low) / values.total(dropout))
    low_mean = np.nan_to_num(values.total(low * (10**y - OFFSET)) / values.total(low))
    sure = (dropout > _SURE_DROPOUT) & values.spread(fitted)
    # Count every cell as a zero in every gene, and correct for the entries that are not.
    change = sure[~is_zero] - np.repeat(sure[is_zero], detected).astype(float)
    dropouts = sure[is_zero].sum() + np.bincount(by_gene.indices, change, minlength=size)
    rate, _, _, mu, sigma = parameters
    return Model(fitted, rate, mu, sigma, low_share, low_mean, dropouts / genes, libraries, float(y.max()))


def _maximise(values: _Values, start: Floats, size: int) -> tuple[Floats, Floats]:
    """EM for all genes at once, each stopping by itself. Returns the parameters and their log-likelihood."""
    parameters, likelihood = start.copy(), np.zeros(start.shape[1])
    active = np.arange(start.shape[1])
    dropout = _posterior(values, start)[0]
    for _ in range(_ROUNDS):
        dropouts = values.total(dropout)
        mean = values.total(dropout * values.y) / dropouts
        shape = _gamma_shape(np.log(mean) - values.total(dropout * values.log_y) / dropouts)
        parameters[:, active] = dropouts / size, shape, shape / mean, *values.moments(1 - dropout)
        dropout, reached = _posterior(values, parameters[:, active])
        moving = np.isfinite(reached) & (((reached - likelihood[active]) / np.log(10)) ** 2 > _SETTLED)
        likelihood[active] = reached
        if not moving.any():
            break
        active, dropout, values = active[moving], dropout[np.repeat(moving, values.lengths)], values.take(moving)
    return parameters, likelihood


def _posterior(values: _Values, parameters: Floats) -> tuple[Floats, Floats]:
    """Each value's probability of being a dropout, and each gene's log-likelihood."""
    rate, shape, decay, mu, sigma = parameters
    each = values.spread
    constant = np.log(rate) + shape * np.log(decay) - special.gammaln(shape)
    low = np.exp(each(constant) + each(shape - 1) * values.log_y - each(decay) * values.y)
    high = each((1 - rate) / (sigma * np.sqrt(2 * np.pi))) * np.exp(-0.5 * ((values.y - each(mu)) / each(sigma)) ** 2)
    density = np.where(values.cells > 0, low + high, 1)
    return np.where(low == 0, 0, low / density), values.total(np.log(density))


def _gamma_shape(gap: Floats) -> Floats:
    """The a of ln a - digamma(a) = gap, by Newton's method from Minka's approximation."""
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    free = (gap > 0) & (shape < _LARGEST_SHAPE)
    a = shape[free]
    for _ in range(2):
        a = a - (np.log(a) - special.digamma(a) - gap[free]) / (1 / a - special.zeta(2, a))
    shape[free] = a
    return np.where(free, shape, _LARGEST_SHAPE)
