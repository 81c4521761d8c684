from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.errors import InputError
from deconvdb.signatures.quantile import quantile_normalize
from tests.inputs import run_method
from tests.parity.cases.fardeep import CASES
from tests.parity.regression import planted, recorded_columns, recorded_shares, with_params

*REAL, FIXTURE_CASE = CASES


@pytest.mark.parametrize("case", REAL, ids=str)
def test_thresholds_outliers_and_coefficients_are_the_originals(case):
    _, estimate = with_params(case, absolute=True)
    recorded = recorded_columns(case, "diagnostics.tsv")
    assert estimate.output == "score"
    np.testing.assert_allclose(estimate.values, recorded_shares(case, "absolute.tsv", estimate.cell_types), atol=1e-8)
    np.testing.assert_allclose(estimate.diagnostics["k"], recorded["k"])
    np.testing.assert_allclose(estimate.diagnostics["intercept"], recorded["intercept"], atol=1e-7)
    np.testing.assert_array_equal(np.bincount(estimate.outliers.sample_index), recorded["n_outliers"])


@pytest.mark.parametrize("case", REAL, ids=str)
def test_fixed_threshold(case):
    _, estimate = with_params(case, k_min=6, k_max=6)
    np.testing.assert_allclose(estimate.raw, recorded_shares(case, "fixed_k6.tsv", estimate.cell_types), atol=1e-8)


def test_losing_half_the_genes_is_reported():
    assert any("9 of 12 samples" in note for note in REAL[0].run()[1].notes)


def test_fixture_thresholds():
    np.testing.assert_allclose(FIXTURE_CASE.run()[1].diagnostics["k"], FIXTURE_CASE.record["details"]["k"])


@given(st.integers(0, 10_000), st.integers(2, 6))
def test_clean_mixtures_are_recovered_without_outliers(seed, types):
    bulk, signature, shares = planted(seed, types)
    estimate = run_method("fardeep", bulk, signature)
    np.testing.assert_allclose(estimate.values, shares, atol=1e-9)
    assert len(estimate.outliers.genes) == 0


def test_a_planted_outlier_is_named_with_its_sample_and_residual():
    bulk, signature, shares = planted()
    bulk.values[7, 2] += 5000
    estimate = run_method("fardeep", bulk.take_samples(np.arange(8)[::-1]), signature)
    np.testing.assert_allclose(estimate.values[:, ::-1], shares, atol=1e-9)
    assert (estimate.outliers.genes.tolist(), estimate.outliers.sample_index.tolist()) == ([bulk.genes[7]], [5])
    np.testing.assert_allclose(estimate.outliers.residuals, 5000)


def test_p_values_are_never_zero_and_change_no_share():
    bulk, signature, _ = planted(noise=0.1)
    plain, tested = (run_method("fardeep", bulk, signature, permutations=count) for count in (0, 19))
    assert "p_value" not in plain.diagnostics
    np.testing.assert_array_equal(tested.values, plain.values)
    np.testing.assert_allclose(tested.diagnostics["p_value"], 1 / 20)


def test_the_lognormal_option_reaches_real_samples():
    plain, normal = (with_params(FIXTURE_CASE, lognormal=each)[1].diagnostics["k"] for each in (True, False))
    assert normal.mean() < plain.mean()


def test_intercept_takes_up_a_background():
    bulk, signature, shares = planted()
    bulk.values += 40
    np.testing.assert_allclose(run_method("fardeep", bulk, signature).values, shares, atol=1e-9)
    assert np.abs(run_method("fardeep", bulk, signature, intercept=False).values - shares).max() > 0.01


def test_quantile_normalisation_uses_all_genes_of_the_bulk():
    bulk, signature, _ = FIXTURE_CASE.load()
    expected = run_method("fardeep", replace(bulk, values=quantile_normalize(bulk.values)), signature).values
    np.testing.assert_allclose(run_method("fardeep", bulk, signature, quantile_normalize=True).values, expected)


@pytest.mark.parametrize("per_type", [1, 2, 3])
def test_trimming_leaves_enough_genes_for_a_fit(per_type):
    bulk, signature, shares = planted(noise=0.01, per_type=per_type)
    assert np.abs(run_method("fardeep", bulk, signature, intercept=False).values - shares).max() < 0.1


def test_an_empty_range_of_thresholds_is_refused():
    with pytest.raises(InputError, match="k_min"):
        with_params(FIXTURE_CASE, k_min=5, k_max=2)
