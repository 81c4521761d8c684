import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from deconvdb.solvers.guided_nmf import Penalty, factorise

AXES = np.repeat(np.eye(3), 4, axis=0)


def value(penalty, profiles):
    unit = profiles / np.linalg.norm(profiles, axis=1, keepdims=True)
    pairs = 0 if penalty.manifold is None else np.triu(penalty.manifold * (1 - unit @ unit.T) ** 2).sum()
    return (penalty.solvability * ((1 - unit[AXES > 0]) ** 2).sum() + pairs) / 2


@settings(max_examples=20)
@given(st.integers(0, 10_000), st.floats(0, 2), st.floats(0, 2))
def test_gradient_is_exact(seed, solvability, manifold):
    rng = np.random.default_rng(seed)
    profiles, affinity = rng.uniform(0.1, 5, AXES.shape), rng.random((12, 12))
    penalty = Penalty(AXES, solvability, manifold * (affinity + affinity.T))
    expected = approx_fprime(profiles.ravel(), lambda flat: value(penalty, flat.reshape(AXES.shape)))
    np.testing.assert_allclose(penalty.gradient(profiles).ravel(), expected, atol=1e-5)


@pytest.mark.parametrize("penalty", [Penalty(AXES, 10), Penalty(AXES, 0, 10 * AXES @ AXES.T)])
def test_a_penalty_lowers_what_it_measures(penalty):
    rng = np.random.default_rng(0)
    markers = (20 * AXES + 10 * rng.random(AXES.shape)) @ rng.dirichlet(np.ones(3), 30).T
    plain, penalised = (factorise(markers, each, 300).profiles for each in (Penalty(AXES, 0), penalty))
    assert value(penalty, penalised) < value(penalty, plain) / 2
