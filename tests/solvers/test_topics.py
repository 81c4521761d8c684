import numpy as np
import pytest
from scipy.special import gammainc

from deconvdb.solvers.topics import gamma_draws, split_counts


@pytest.mark.parametrize("shape", [0.5, 9.9, 10, 300, 1e7])
def test_draws_have_the_gamma_distribution(shape):
    shapes = np.tile(np.float32([shape, 3, 50]), (100_000, 1))
    draws = np.sort(gamma_draws(shapes, np.random.default_rng(0))[:, 0]).astype(float)
    assert np.abs(gammainc(shape, draws) - np.linspace(0, 1, len(draws))).max() < 0.005


def test_split_has_the_totals_mean_and_covariance_of_the_multinomial():
    rng = np.random.default_rng(0)
    profiles, proportions = rng.dirichlet(np.full(4, 5), 3).T, rng.dirichlet(np.full(3, 5), 5).T
    counts = rng.integers(500, 2000, (4, 5))
    draws = [split_counts(counts, profiles, proportions, rng) for _ in range(5000)]
    by_gene, by_sample = (np.array(each) for each in zip(*draws, strict=True))
    assert np.allclose(by_gene.sum(axis=2), counts.sum(axis=1)) and np.allclose(
        by_sample.sum(axis=1), counts.sum(axis=0)
    )

    chances = profiles[:, None] * proportions.T / (profiles @ proportions)[:, :, None]
    for totals, reads, chance in (
        (by_gene[:, 0], counts[0], chances[0]),
        (by_sample[:, :, 0], counts[:, 0], chances[:, 0]),
    ):
        covariance = np.diag(reads @ chance) - chance.T * reads @ chance
        np.testing.assert_allclose(totals.mean(axis=0), reads @ chance, rtol=0.005)
        np.testing.assert_allclose(np.cov(totals.T), covariance, atol=0.06 * covariance.max())
