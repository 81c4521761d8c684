import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.solvers.elastic_net import elastic_net


@given(st.integers(0, 10_000), st.integers(1, 30), st.sampled_from([0.01, 1.0]))
def test_solution_meets_the_optimality_conditions(seed, columns, ridge):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(15, columns))
    gram, linear = design.T @ design / 15, design.T @ rng.normal(size=(15, 3)) / 15
    lasso = rng.uniform(0.01, 0.3, 3)
    x, converged = elastic_net(gram, linear, lasso, np.full(3, ridge), 10_000)
    pull = linear - gram @ x - ridge * x
    assert converged.all()
    np.testing.assert_allclose(pull[x != 0], (lasso * np.sign(x))[x != 0], atol=1e-9)
    assert (np.abs(pull) <= lasso + 1e-9).all()
