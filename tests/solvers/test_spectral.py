import numpy as np
import pytest
from scipy.linalg import subspace_angles

from deconvdb.solvers.spectral import cluster, spectral_embedding, standardised


@pytest.mark.parametrize(("genes", "samples"), [(9, 20), (21, 20), (900, 20), (900, 120)])
def test_embedding_spans_the_dense_eigenvectors_and_separates_the_groups(genes, samples):
    rng = np.random.default_rng(0)
    groups = np.arange(genes) % 3
    values = rng.normal(size=(3, samples))[groups] + rng.normal(0, 0.5, (genes, samples))
    affinity = np.exp(-(((1 - np.corrcoef(values)) / 0.5) ** 2)) - np.eye(genes)
    root = np.sqrt(affinity.sum(axis=1, keepdims=True))
    expected = np.linalg.eigh(affinity / root / root.T)[1][:, -3:] / root
    embedding, converged = spectral_embedding(standardised(values), 3, 0.5, rng)
    assert converged and subspace_angles(embedding, expected).max() < 0.01
    assert len(set(zip(cluster(embedding, 3, rng), groups, strict=True))) == 3
