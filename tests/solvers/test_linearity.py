import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr

from deconvdb.solvers.linearity import linearity_network


def random_shares(seed, genes, samples):
    """Rows of very different spread, with ties."""
    rng = np.random.default_rng(seed)
    values = rng.poisson(rng.lognormal(3, 1.5, (genes, 3)) @ rng.random((3, samples))) + np.eye(samples)[0] / 2
    return values / values.sum(axis=1, keepdims=True)


def dense_weights(shares):
    inverse = 1 / ((shares - 1 / shares.shape[1]) ** 2).sum(axis=1)
    linearity = 1 - cdist(shares, shares, "sqeuclidean") * (inverse[:, None] + inverse) / 2
    weights = (linearity.clip(0) * spearmanr(shares, axis=1).statistic.clip(0)).round(13)
    np.fill_diagonal(weights, 0)
    return weights


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(20, 700), st.integers(4, 20))
def test_tiles_add_up_to_the_dense_network(seed, genes, samples):
    shares = random_shares(seed, genes, samples)
    network, weights = linearity_network(shares), dense_weights(shares)
    np.testing.assert_array_equal(network.degree, (weights > 0).sum(axis=1))
    np.testing.assert_allclose(network.power, weights.sum(axis=1), atol=1e-8)
    np.testing.assert_allclose(network.moments, [np.mean(weights[weights > 0] ** n) for n in (1, 2, 3)])


def test_p_values_are_those_of_resampling_the_edges():
    shares = random_shares(0, 200, 12)
    network, weights = linearity_network(shares), dense_weights(shares)
    sums = np.random.default_rng(0).choice(weights[weights > 0], (20_000, 200)).cumsum(axis=1)
    linked = network.degree >= 10
    resampled = (sums[:, network.degree[linked].astype(int) - 1] >= network.power[linked]).mean(axis=0)
    assert ((resampled > 0.001) & (resampled < 0.1)).sum() > 5
    np.testing.assert_allclose(network.p_values()[linked], resampled, rtol=0.1, atol=0.002)
