import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.signatures.condition import best_conditioned


@given(st.integers(0, 10_000))
def test_search_equals_trying_every_size(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=(60, 4))
    rankings = [rng.permutation(60)[:length] for length in (20, 7, 0, 15)]
    unions = [np.unique(np.concatenate([ranking[:size] for ranking in rankings])) for size in range(5, 25)]
    expected = [np.linalg.cond(values[rows]) for rows in unions]
    best = best_conditioned(values, rankings, range(5, 25))
    np.testing.assert_allclose(best.conditions, expected)
    assert best.per_type == 5 + np.argmin(expected)
    np.testing.assert_array_equal(best.rows, unions[np.argmin(expected)])


def test_collinear_types_keep_the_largest_signature():
    values = np.repeat(np.arange(1.0, 11)[:, None], 2, axis=1)
    best = best_conditioned(values, [np.arange(10)], range(2, 6))
    assert (best.per_type, best.condition) == (5, np.inf)
