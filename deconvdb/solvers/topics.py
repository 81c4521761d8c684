"""A sampler for latent Dirichlet allocation on a count matrix, whose cost does not depend on the counts.

A sweep draws profiles and proportions given the reads' types, and then the types given those. The second draw is
only needed as totals by gene and by sample. These come with the mean and covariance of the multinomial draw from a
few matrix products, with random signs in place of the single reads.
"""

from collections.abc import Iterator

import numpy as np

from deconvdb.arrays import Floats

_BLOCK_VALUES = 40_000


def _signed_roots(values: Floats, rng: np.random.Generator) -> Floats:
    return np.copysign(np.sqrt(values), rng.random(values.shape, dtype=np.float32) - 0.5)


def split_counts(
    counts: Floats, profiles: Floats, proportions: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Divide genes x samples reads among the types at random: genes x K totals, and K x samples totals."""
    gene_noise, sample_noise = _signed_roots(profiles, rng), _signed_roots(proportions, rng)
    by_gene, by_sample = np.empty_like(profiles), np.zeros_like(proportions)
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
        by_gene[rows] = profiles[rows] * (ratio @ proportions.T) + gene_noise[rows] * (spread @ sample_noise.T)
        by_sample += proportions * (profiles[rows].T @ ratio) + sample_noise * (gene_noise[rows].T @ spread)
    return by_gene.clip(0, np.inf), by_sample.clip(0, np.inf)


def _dirichlet(weights: Floats, rng: np.random.Generator) -> Floats:
    """A draw for each column. The floor keeps the product of two draws above 0 in single precision."""
    draws = rng.standard_gamma(weights, dtype=np.float32) + 1e-8
    return draws / (np.ones(len(draws), np.float32) @ draws)


def sweeps(
    counts: Floats, by_gene: Floats, alpha: float, beta: float, rng: np.random.Generator
) -> Iterator[tuple[Floats, Floats]]:
    """Each sweep's totals plus their priors, genes x K and K x samples, without end; `by_gene` is the start."""
    counts = np.ascontiguousarray(counts, np.float32)
    size = by_gene.shape[1]
    by_gene, by_sample = by_gene.astype(np.float32) + beta, np.tile(counts.sum(axis=0) / size + alpha, (size, 1))
    while True:
        by_gene, by_sample = split_counts(counts, _dirichlet(by_gene, rng), _dirichlet(by_sample, rng), rng)
        by_gene, by_sample = by_gene + beta, by_sample + alpha
        yield by_gene, by_sample
