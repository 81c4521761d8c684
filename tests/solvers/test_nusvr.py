import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import NuSVR as Libsvm

from deconvdb.solvers import nusvr, tube
from deconvdb.solvers.cholesky import Cholesky
from deconvdb.solvers.nusvr import NuSVR

NUS = np.array([0.25, 0.5, 0.75])
KINDS = ["noisy", "noise-free", "rounded", "spiked", "collinear", "null", "sparse", "repeated genes"]


def problem(kind, genes, types, seed, samples=2):
    rng = np.random.default_rng(seed)
    signature = rng.lognormal(0, 1.5, (genes, types))
    if kind == "collinear":
        signature[:, -1] = signature[:, 0]
    bulk = signature @ rng.dirichlet(np.ones(types), samples).T
    if kind == "rounded":
        bulk = bulk.astype(np.float32).astype(float)
    elif kind == "spiked":
        bulk[::10] *= 30
    elif kind != "noise-free":
        bulk *= rng.lognormal(0, 0.3, bulk.shape)
    if kind == "null":
        bulk = rng.permuted(bulk, axis=0)
    if kind == "sparse":
        bulk *= bulk > np.quantile(bulk, 0.7, axis=0)
    if kind == "repeated genes":
        signature, bulk = np.repeat(signature, 3, axis=0), np.repeat(bulk, 3, axis=0)
    return (signature - signature.mean()) / signature.std(), (bulk - bulk.mean(axis=0)) / bulk.std(axis=0)


def objective(design, target, weights, nu):
    """With the best intercept and tube: the nu n / 2 largest residuals less the nu n / 2 smallest."""
    residuals = np.sort(target - design @ weights)
    counted = np.clip(nu * len(target) / 2 - np.arange(len(target)), 0, 1)
    return weights @ weights / 2 + counted @ (residuals[::-1] - residuals)


@pytest.mark.parametrize("genes", [5, 30, 120])
@pytest.mark.parametrize("kind", KINDS)
def test_is_never_worse_than_libsvm_at_a_tight_tolerance(kind, genes):
    design, targets = problem(kind, genes, 4, seed=genes, samples=1)
    weights, converged = NuSVR(design).fit(targets, NUS)
    assert converged.all()
    for nu, ours in zip(NUS, weights[0], strict=True):
        theirs = Libsvm(kernel="linear", nu=nu, tol=1e-6, max_iter=200_000).fit(design, targets[:, 0]).coef_[0]
        assert objective(design, targets[:, 0], ours, nu) <= objective(design, targets[:, 0], theirs, nu) + 1e-8
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


@given(st.sampled_from(KINDS), st.integers(12, 400), st.integers(2, 12), st.integers(0, 10_000))
def test_holding_signs_fixed_changes_nothing(kind, genes, types, seed):
    design, targets = problem(kind, genes, types, seed)
    weights, converged = NuSVR(design).fit(targets, NUS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nusvr, "_ADMITTED", ())
        with_all_rows, _ = NuSVR(design).fit(targets, NUS)
    assert converged.all()
    np.testing.assert_allclose(weights, with_all_rows, atol=1e-6)


def test_a_poor_guess_is_caught(monkeypatch):
    design, targets = problem("noisy", 500, 8, seed=0, samples=4)
    expected, _ = NuSVR(design).fit(targets, NUS)
    monkeypatch.setattr(tube, "_STEPS", 1)
    np.testing.assert_allclose(NuSVR(design).fit(targets, NUS)[0], expected, atol=1e-7)


def test_running_out_of_steps_is_reported(monkeypatch):
    design, targets = problem("noisy", 100, 4, seed=0)
    monkeypatch.setattr(nusvr, "_STEPS", 1)
    monkeypatch.setattr(nusvr, "_LAST_STEPS", 1)
    assert not NuSVR(design).fit(targets, NUS)[1].any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_indefinite_system_does_not_stop_the_others(dtype):
    matrices = np.array([[[2, 1], [1, 2]], [[1, 2], [2, 1]]], dtype=dtype)
    np.testing.assert_allclose(Cholesky(matrices)(np.full((2, 2), 3.0)), [[1, 1], [0, 0]], rtol=1e-6)
