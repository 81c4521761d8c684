import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.signatures.combat import combat


def batches(seed, sizes=(40, 30)):
    rng = np.random.default_rng(seed)
    level = rng.normal(8, 2, (200, 1))
    first, second = (rng.normal(size=(200, size)) for size in sizes)
    return level + first, level + rng.normal(2, 2, (200, 1)) + 3 * second


@given(st.integers(0, 10_000))
def test_removes_shifts_and_differences_in_spread(seed):
    before = batches(seed)
    adjustments = combat(*before)
    first, second = (adjust(batch) for adjust, batch in zip(adjustments, before, strict=True))
    assert all(adjust.converged for adjust in adjustments)
    assert np.abs(first.mean(axis=1) - second.mean(axis=1)).mean() < 0.2
    assert abs(np.median(first.std(axis=1) / second.std(axis=1)) - 1) < 0.1


def test_a_gene_that_is_constant_in_a_batch_stays_as_it_is():
    first, second = batches(0)
    first[0] = 0.1
    np.testing.assert_array_equal(combat(first, second)[1](second)[0], second[0])


def test_with_one_sample_only_means_move():
    first, second = batches(0, (1, 30))
    adjust_first, adjust_second = combat(first, second)
    assert (adjust_first.slope == 1).all() and (adjust_second.slope == 1).all()
    spread = np.sqrt(second.var(axis=1) * 30 / 31)
    shift = (first[:, 0] - np.c_[first, second].mean(axis=1)) / spread
    shrunk = (shift.var(ddof=1) * shift + shift.mean()) / (shift.var(ddof=1) + 1)
    np.testing.assert_allclose(adjust_first(first)[:, 0], first[:, 0] - spread * shrunk)


def test_genes_with_identical_statistics_are_adjusted_in_full():
    first, second = np.tile([1.0, 3], (4, 1)), np.tile([11.0, 13], (4, 1))
    adjust_first, adjust_second = combat(first, second)
    np.testing.assert_allclose(adjust_first(first), adjust_second(second))
