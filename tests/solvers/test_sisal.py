import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.solvers.sisal import extreme_points, project, sisal
from tests.parity.reference_free import matched


def cloud(seed, size):
    rng = np.random.default_rng(seed)
    corners = (np.eye(8)[:, :size] + rng.random((8, size))) / 5
    return corners, rng.dirichlet(np.ones(size), 1500).T


@settings(max_examples=8)
@given(st.integers(0, 10_000), st.integers(3, 4))
def test_finds_corners_that_no_point_comes_near(seed, size):
    corners, weights = cloud(seed, size)
    basis, points = project(corners @ weights[:, weights.max(axis=0) < 0.8], size)
    found, descended = sisal(points, points[:, extreme_points(points, size)], 1, iterations=200)
    assert descended
    np.testing.assert_allclose(matched((basis @ found).T, corners.T), corners.T, atol=0.01)


@given(st.integers(0, 10_000), st.integers(2, 6))
def test_extreme_points_are_the_pure_ones(seed, size):
    corners, weights = cloud(seed, size)
    assert sorted(extreme_points(np.hstack([corners, corners @ weights]), size)) == list(range(size))
