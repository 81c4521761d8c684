"""A sampler for latent Dirichlet allocation on a count matrix, whose cost does not depend on the counts.

A sweep draws profiles and proportions given the reads' types, and then the types given those. The second draw is
only needed as totals by gene and by sample. These come with the mean and covariance of the multinomial draw from a
few matrix products, with random signs in place of the single reads.
"""

from collections.abc import Iterator

import numpy as np

from deconvdb.arrays import Floats

_BLOCK_VALUES = 128_000
# From this shape on, Wilson and Hilferty's cube of a normal draw has the gamma's distribution to within 0.001.
_LARGE_SHAPE = 10


def _signed_roots(values: Floats, rng: np.random.Generator) -> Floats:
    return np.copysign(np.sqrt(values), rng.random(values.shape, dtype=np.float32) - 0.5)


def split_counts(
    counts: Floats, profiles: Floats, proportions: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Divide genes x samples reads among the types at random: genes x K totals, and K x samples totals."""
    gene_noise, sample_noise = _signed_roots(profiles, rng), _signed_roots(proportions, rng)
    gene_means, gene_spreads = np.empty((2, *profiles.shape), profiles.dtype)
    sample_means, sample_spreads = np.zeros((2, *proportions.shape), proportions.dtype)
    proportions_t, noise_t = proportions.T.copy(), sample_noise.T.copy()
    height = max(_BLOCK_VALUES // counts.shape[1], 64)
    for top in range(0, len(counts), height):
        rows = slice(top, top + height)
        expected = profiles[rows] @ proportions
        ratio = counts[rows] / expected
        spread = np.sqrt(ratio)
        # Taking the noise's sum over the types back out keeps every entry's total as it was.
        surplus = gene_noise[rows] @ sample_noise
        surplus *= spread
        surplus /= expected
        ratio -= surplus
        gene_means[rows], gene_spreads[rows] = ratio @ proportions_t, spread @ noise_t
        sample_means += profiles[rows].T @ ratio
        sample_spreads += gene_noise[rows].T @ spread
    by_gene = profiles * gene_means + gene_noise * gene_spreads
    by_sample = proportions * sample_means + sample_noise * sample_spreads
    return by_gene.clip(0, np.inf), by_sample.clip(0, np.inf)


def gamma_draws(shapes: Floats, rng: np.random.Generator) -> Floats:
    """A single-precision draw for each shape. Whole-array arithmetic takes a third of the time of NumPy's sampler."""
    radii, angles = rng.random((2, *shapes.shape), dtype=np.float32)
    variances = 1 / (9 * np.maximum(shapes, _LARGE_SHAPE))
    roots = 1 - variances + np.sqrt(-2 * variances * np.log(1 - radii)) * np.cos(np.pi * angles)
    draws = shapes * roots * roots * roots
    small = np.flatnonzero(shapes < _LARGE_SHAPE)
    draws.put(small, rng.standard_gamma(shapes.take(small), dtype=np.float32))
    return draws


def _dirichlet(weights: Floats, rng: np.random.Generator) -> Floats:
    """A draw for each column. The floor keeps the product of two draws above 0 in single precision."""
    draws = gamma_draws(weights, rng) + 1e-8
    return draws / (np.ones(len(draws), np.float32) @ draws)


def sweeps(
    counts: Floats, by_gene: Floats, alpha: float, beta: float, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """Each sweep's totals plus their priors, genes x K and K x samples, without end; `by_gene` is the start."""
    counts = np.ascontiguousarray(counts, np.float32)
    size = by_gene.shape[1]
    by_gene = np.ascontiguousarray(by_gene, np.float32) + beta
    by_sample = np.tile(counts.sum(axis=0) / size + alpha, (size, 1))
    while True:
        by_gene, by_sample = split_counts(counts, _dirichlet(by_gene, rng), _dirichlet(by_sample, rng), rng)
        by_gene, by_sample = by_gene + beta, by_sample + alpha
        yield by_gene, by_sample
