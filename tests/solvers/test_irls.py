import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.solvers.irls import HuberRegression, sorted_median


@given(st.integers(0, 10_000), st.integers(1, 5))
def test_converged_fit_solves_hubers_equations(seed, columns):
    rng = np.random.default_rng(seed)
    design = rng.lognormal(size=(80, columns))
    targets = design @ rng.random((columns, 3)) + rng.standard_t(2, (80, 3))
    fit = HuberRegression(design, 2000, 1e-12)(targets)
    residuals = targets - design @ fit["coefficients"]
    corner = 1.345 * np.median(np.abs(residuals), axis=0) / 0.6745
    assert fit["converged"].all()
    np.testing.assert_allclose(design.T @ np.clip(residuals, -corner, corner), 0, atol=1e-6)


def test_exact_and_zero_targets_stop_at_once():
    design = np.random.default_rng(0).random((30, 2))
    coefficients = np.array([[2.0, 0], [-1, 0]])
    fit = HuberRegression(design, 100, 1e-4)(design @ coefficients)
    np.testing.assert_allclose(fit["coefficients"], coefficients, atol=1e-12)
    assert fit["iterations"].tolist() == [1, 1]


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=9))
def test_sorted_median(values):
    assert sorted_median(np.sort([values])) == np.median(values)
