import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls as scipy_nnls

from deconvdb.solvers import nnls as solver
from deconvdb.solvers.normal import WeightedGrams


def problem(seed, columns, collinear):
    rng = np.random.default_rng(seed)
    design = rng.lognormal(size=(60, columns)) * 10 ** rng.uniform(-2, 2, columns)
    if collinear:
        design[:, -1] = 2 * design[:, 0]
    return design, design @ rng.normal(0.2, 1, (columns, 8)) + rng.normal(size=(60, 8))


@given(st.integers(0, 10**6), st.integers(2, 25), st.booleans())
def test_reaches_the_same_residual_as_scipy(seed, columns, collinear):
    design, targets = problem(seed, columns, collinear)
    ours = solver.nnls(design, targets)
    assert ours.min() >= 0
    best = [scipy_nnls(design, target)[1] for target in targets.T]
    np.testing.assert_allclose(np.linalg.norm(design @ ours - targets, axis=0), best, rtol=1e-7)


@pytest.mark.parametrize("pivots", [0, 40])
@given(st.integers(0, 10**6), st.integers(2, 12))
def test_fixed_total_meets_the_optimality_conditions(pivots, seed, columns):
    design, targets = problem(seed, columns, collinear=False)
    gram, linear = design.T @ design, targets.T @ design
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(solver, "_PIVOTS", pivots)
        x = solver.nonnegative_quadratic(gram, linear, total=2.0)
    np.testing.assert_allclose(x.sum(axis=1), 2)
    assert x.min() >= 0
    gradient = x @ gram - linear
    gap = (x * (gradient - gradient.min(axis=1, keepdims=True))).sum(axis=1)
    assert gap.max() <= 1e-8 * np.abs(linear).max()


def test_weighted_grams():
    rng = np.random.default_rng(0)
    design, weights = rng.normal(size=(30, 4)), rng.random((3, 30))
    np.testing.assert_allclose(WeightedGrams(design)(weights), [design.T * w @ design for w in weights])
