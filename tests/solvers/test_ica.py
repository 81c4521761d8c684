import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.solvers.ica import independent_sources


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.integers(2, 5))
def test_unmixes_heavy_tailed_sources(seed, size):
    rng = np.random.default_rng(seed)
    sources = rng.laplace(size=(size, 4000))
    mixed = rng.normal(size=(size, size)) @ (sources - sources.mean(axis=1, keepdims=True))
    found, converged = independent_sources(np.linalg.svd(mixed, full_matrices=False)[2] * 4000**0.5, rng, 200)
    assert converged
    assert np.abs(np.corrcoef(sources, found)[:size, size:]).max(axis=1).min() > 0.99
