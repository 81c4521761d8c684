from dataclasses import replace

import numpy as np
import pytest

from deconvdb.data.tables import Proportions
from deconvdb.errors import UnsuitableError
from deconvdb.interface.context import Calibration, Context
from tests.inputs import fixture_bulk, load_proportions, run_method
from tests.parity.cases.abis import CASES
from tests.parity.regression import planted, recorded_columns, with_params

*REAL, FIXTURE_CASE = CASES
CONTENT = np.array([1, 3, 0.5, 2])


def calibrated(edit=lambda truth: truth):
    """Held-out samples' estimate and cell shares, for a signature that lacks the types' mRNA content."""
    bulk, signature, shares = planted(samples=10)
    unscaled = replace(signature, values=signature.values / CONTENT)
    truth = edit(Proportions(signature.cell_types[::-1], bulk.samples, shares[::-1].copy()))
    context = Context(calibration=Calibration(bulk.take_samples(np.arange(5)), truth))
    return run_method("abis", bulk.take_samples(np.arange(5, 10)), unscaled, context), shares[:, 5:]


@pytest.mark.parametrize("case", REAL, ids=str)
def test_iterations_and_scale_are_the_originals(case):
    diagnostics = case.run()[1].diagnostics
    for name, recorded in recorded_columns(case, "diagnostics.tsv").items():
        np.testing.assert_allclose(diagnostics[name], recorded, rtol=1e-8)


def test_raw_coefficients_give_the_published_correlation():
    bulk, estimate = with_params(REAL[0], raw=True)
    truth = load_proportions(REAL[0].path("truth")).of_samples(bulk.samples)
    measured = dict(zip(truth.cell_types, truth.values, strict=True))
    correlations = [
        np.corrcoef(values, measured[name])[0, 1]
        for name, values in zip(estimate.cell_types, estimate.values, strict=True)
        if name not in ("B Memory", "T CD4 Memory", "mDCs")
    ]
    assert estimate.values.min() < 0
    assert np.mean(correlations) == pytest.approx(0.84, abs=0.005)


def test_calibration_recovers_the_mrna_content():
    estimate, shares = calibrated()
    assert estimate.calibrated and estimate.output == "cell"
    np.testing.assert_allclose(estimate.type_diagnostics["mrna_scaling"], CONTENT)
    np.testing.assert_allclose(estimate.values, shares)


def test_an_unmeasured_type_gets_the_median_factor():
    def with_gaps(truth):
        truth.values[0], truth.values[1, :2] = np.nan, np.nan
        return truth

    estimate, _ = calibrated(with_gaps)
    np.testing.assert_allclose(estimate.type_diagnostics["mrna_scaling"], [1, 3, 0.5, 1])
    assert any("'t03'" in note for note in estimate.notes)


def test_calibration_of_other_types_is_not_claimed():
    estimate, _ = calibrated(lambda truth: replace(truth, cell_types=list("wxyz")))
    assert not estimate.calibrated
    assert any("No mRNA scaling" in note for note in estimate.notes)


def test_sequencing_depth_does_not_reach_the_coefficients():
    _, signature, _ = FIXTURE_CASE.load()
    np.testing.assert_allclose(run_method("abis", fixture_bulk(), signature).raw, FIXTURE_CASE.run()[1].raw)


def test_collinear_types_are_named():
    bulk, signature, _ = planted()
    signature.values[:, 3] = 2 * signature.values[:, 1]
    with pytest.raises(UnsuitableError, match="of 't01', 't03' are collinear"):
        run_method("abis", bulk, signature)


def test_missing_genes_and_unfinished_fits_are_reported():
    bulk, signature, _ = planted(noise=0.2)
    estimate = run_method("abis", bulk.take_genes(np.arange(100)), signature, max_iterations=1)
    assert "The bulk has 100 of the signature's 120 genes." in estimate.notes
    assert not estimate.diagnostics["converged"].any()
