import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from deconvdb.solvers import orthant
from deconvdb.solvers.orthant import shared_nonnegative, shared_unit_box


@pytest.mark.parametrize("pivots", [0, 6])
@pytest.mark.parametrize(("solve", "upper"), [(shared_nonnegative, np.inf), (shared_unit_box, 1)])
@settings(max_examples=15)
@given(seed=st.integers(0, 10_000), size=st.integers(1, 9), collinear=st.booleans())
def test_fits_as_well_as_scipy(solve, upper, pivots, seed, size, collinear):
    rng = np.random.default_rng(seed)
    design = rng.random((20, size))
    if collinear:
        design[:, -1] = design[:, 0]
    targets = design @ rng.normal(0.5, 1, (size, 12)) + rng.normal(size=(20, 12))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(orthant, "_PIVOTS", pivots)
        solved = solve(design.T @ design, targets.T @ design, rng.random((12, size)) < 0.5)
    assert solved.min() >= 0 and solved.max() <= upper
    for ours, target in zip(solved, targets.T, strict=True):
        assert np.sum((design @ ours - target) ** 2) / 2 <= lsq_linear(design, target, (0, upper), "bvls").cost + 1e-8
