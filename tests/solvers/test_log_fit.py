import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from deconvdb.solvers.log_fit import LogModel


@given(st.integers(0, 1000), st.integers(0, 2))
def test_fit_reaches_the_minimum_of_the_student_loss(seed, factors):
    rng = np.random.default_rng(seed)
    profiles, loadings = rng.lognormal(0, 1, (80, 3)), rng.normal(0, 0.3, (80, factors))
    model = LogModel(profiles, np.full((80, 1), 0.1), 0.04, 4, loadings)
    observed = profiles @ rng.uniform(0.2, 1, (3, 1)) * np.exp(loadings @ rng.normal(size=(factors, 1)))
    observed *= np.exp(0.1 * rng.standard_t(4, (80, 1)))

    def loss(unknowns):
        weights, scores = unknowns[:3, None], unknowns[3:, None]
        residuals = model.residuals(observed, weights) - loadings @ scores
        return 2.5 * np.log1p(residuals**2 / 0.16).sum() + (scores**2).sum() / 2

    best = minimize(loss, np.r_[np.full(3, 0.5), np.zeros(factors)], bounds=[(0, None)] * 3 + [(None, None)] * factors)
    weights, settled = model.fit(observed, np.ones(3), steps=50)
    assert settled.all()
    np.testing.assert_allclose(weights[:, 0], best.x[:3], atol=2e-3)
