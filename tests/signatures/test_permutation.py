import numpy as np

from deconvdb.signatures.permutation import null_samples, p_values


def test_null_samples_draw_from_the_whole_table_without_replacement():
    drawn = null_samples(np.arange(30.0).reshape(10, 3), 50, np.random.default_rng(0))
    assert drawn.shape == (10, 50)
    assert all(len(set(column)) == 10 for column in drawn.T)
    assert len(np.unique(drawn)) == 30


def test_p_values_count_ties_and_are_never_zero():
    p = p_values(np.array([0.9, 0.2, -1, np.nan]), np.array([0.3, np.nan, 0.1, 0.2]))
    np.testing.assert_allclose(p, [1 / 5, 3 / 5, 4 / 5, np.nan])
