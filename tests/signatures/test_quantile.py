import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import rankdata

from deconvdb.signatures import quantile
from deconvdb.signatures.quantile import map_to_target, quantile_normalize
from deconvdb.solvers.ranks import average_ranks

tied_tables = arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=20), elements=st.integers(0, 6))


@given(tied_tables)
def test_ranks_are_scipys(values):
    np.testing.assert_array_equal(average_ranks(values), rankdata(values, axis=-1))


@given(tied_tables)
def test_normalising_maps_to_the_mean_distribution(values):
    whole = quantile_normalize(values)
    np.testing.assert_allclose(whole, map_to_target(values, np.sort(values, axis=0).mean(axis=1)))
    rows = np.arange(0, len(values), 3)
    np.testing.assert_array_equal(quantile_normalize(values, rows), whole[rows])


def test_a_tie_takes_the_target_at_its_mean_rank():
    mapped = map_to_target(np.array([[5.0], [5], [5], [5], [9]]), np.array([0.0, 1, 3, 100, 200]))
    np.testing.assert_array_equal(mapped[:, 0], [2, 2, 2, 2, 200])


def test_a_target_of_another_length_is_interpolated():
    mapped = map_to_target(np.array([[3.0], [1], [2]]), np.array([0.0, 10, 20, 60]))
    np.testing.assert_array_equal(mapped[:, 0], [60, 0, 15])


def test_blocks_change_nothing(monkeypatch):
    values = np.random.default_rng(0).poisson(5, (50, 21)).astype(float)
    expected = quantile_normalize(values)
    monkeypatch.setattr(quantile, "_BLOCK_VALUES", 1)
    np.testing.assert_allclose(quantile_normalize(values), expected)
