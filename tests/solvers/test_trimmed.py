"""The search with shared fits, against the published procedure run afresh for every threshold."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from deconvdb.solvers.trimmed import TrimmedSquares

THRESHOLDS = np.arange(1, 10.1, 0.7)


def one_threshold(design, y, k, nonnegative, lognormal):
    def fit(residuals, trimmed):
        kept = np.argsort(residuals, kind="stable")[: len(y) - trimmed]
        x = nnls(design[kept], y[kept])[0] if nonnegative else np.linalg.lstsq(design[kept], y[kept])[0]
        return x, np.abs(y - design @ x), kept

    def beyond(residuals, k):
        return int((residuals > k * np.median(residuals)).sum()) - 1

    first = fit(y, 0)[1]
    most = beyond(first, 1)
    quota = 0.1 * most
    residuals, trimmed = fit(first, int(np.ceil(quota)))[1], -1
    while trimmed < most:
        count = beyond(residuals, k)
        while count <= 0:
            k -= 1
            count = beyond(first, k)
        most, quota = min(most, count), quota * 1.5
        trimmed = min(int(np.ceil(quota)), most)
        x, residuals, kept = fit(residuals, trimmed)
    errors = np.log2(residuals[kept]) if lognormal else residuals[kept]
    score = len(kept) * np.log(np.mean(errors**2)) + (trimmed + design.shape[1]) * (np.log(len(kept)) + 1)
    return score, k, x, trimmed


@given(st.integers(0, 10_000), st.sampled_from([1, 3, 100]), st.booleans(), st.booleans())
def test_agrees_with_a_separate_run_for_each_threshold(seed, tail, nonnegative, lognormal):
    rng = np.random.default_rng(seed)
    signature = rng.lognormal(3, 1, (90, 3))
    targets = signature @ rng.dirichlet(np.ones(3), 2).T + rng.lognormal() * rng.standard_t(tail, (90, 2))
    regression = TrimmedSquares(
        signature, THRESHOLDS, first_share=0.1, growth=1.5, intercept=True, nonnegative=nonnegative, lognormal=lognormal
    )
    fit = regression(targets)
    for sample, y in enumerate(targets.T):
        runs = [one_threshold(regression.design, y, k, nonnegative, lognormal) for k in THRESHOLDS]
        k = min(runs, key=lambda run: round(run[0], 8))[1]
        _, _, coefficients, trimmed = one_threshold(regression.design, y, k, nonnegative, lognormal)
        np.testing.assert_allclose(fit["coefficients"][:, sample], coefficients, atol=1e-8)
        assert fit["outliers"][:, sample].sum() == trimmed
