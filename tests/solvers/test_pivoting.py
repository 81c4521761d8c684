import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.solvers import pivoting
from deconvdb.solvers.nnls import nonnegative_quadratic


@pytest.mark.parametrize("pivots", [1, 12])
@pytest.mark.parametrize("total", [None, 2.0])
@settings(max_examples=20)
@given(
    seed=st.integers(0, 10_000),
    size=st.integers(2, 24),
    last=st.sampled_from(["distinct", "collinear", "empty"]),
    guessed=st.sampled_from([0, 0.5, 1]),
)
def test_fits_as_the_general_solver_does(total, pivots, seed, size, last, guessed):
    rng = np.random.default_rng(seed)
    design = rng.random((60, size)) * rng.lognormal(0, 1, size)
    design[:, -1] = {"distinct": design[:, -1], "collinear": design[:, 0], "empty": 0}[last]
    targets = design @ rng.normal(rng.uniform(-1, 3, 30), 1, (size, 30)) / size + rng.normal(0, 0.01, (60, 30))
    gram, linear, start = design.T @ design, targets.T @ design, rng.random((30, size)) < guessed
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pivoting, "_PIVOTS", pivots)
        patch.setattr(pivoting, "_LEAST_WORK", 1)
        solved = pivoting.reduced_nonnegative(gram, linear, start, total)
    assert solved.min() >= 0
    assert total is None or np.allclose(solved.sum(axis=1), total)
    np.testing.assert_allclose(
        solved @ design.T, nonnegative_quadratic(gram, linear, total=total) @ design.T, atol=1e-7
    )
