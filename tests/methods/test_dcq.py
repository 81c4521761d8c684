import numpy as np
import pytest

from deconvdb.errors import InputError
from tests.inputs import fixture_bulk, run_method
from tests.parity.cases.dcq import CASES
from tests.parity.regression import planted, recorded_columns, recorded_shares, with_params


@pytest.mark.parametrize("case", CASES[:2], ids=str)
def test_reaches_the_optimum_at_the_originals_penalty(case):
    bulk, estimate = case.run()
    assert case.difference(bulk, estimate) < 1e-9
    assert estimate.diagnostics["converged"].all() and "standard_deviation" not in estimate.diagnostics
    np.testing.assert_allclose(estimate.diagnostics["penalty"], recorded_columns(case, "diagnostics.tsv")["lambda"])


def test_shares_are_the_percentages_of_adapts_without_its_others():
    _, estimate = with_params(CASES[0], shares=True)
    percent = recorded_shares(CASES[0], "adapts_percent.tsv", estimate.cell_types)
    assert estimate.output == "rna"
    np.testing.assert_allclose(estimate.values, percent / percent.sum(axis=0), atol=2e-4)


@pytest.mark.parametrize("alpha", [0.05, 1])
def test_a_tiny_penalty_gives_least_squares(alpha):
    bulk, signature, shares = planted()
    estimate = run_method("dcq", bulk, signature, alpha=alpha, penalty_ratio=1e-9)
    assert estimate.diagnostics["converged"].all()
    np.testing.assert_allclose(estimate.values, shares, atol=1e-6)


def test_repeats_leave_no_type_out():
    bulk, signature, shares = planted(types=6, samples=30)
    estimate = run_method("dcq", bulk, signature, type_fraction=0.5, repeats=4)
    assert all(np.corrcoef(ours, true)[0, 1] > 0.8 for ours, true in zip(estimate.values, shares, strict=True))
    assert (estimate.diagnostics["standard_deviation"].mean(axis=1) > 0).all()
    with pytest.raises(InputError, match="Raise repeats to 2"):
        run_method("dcq", bulk, signature, type_fraction=0.5, repeats=1)


def test_constant_columns():
    bulk, signature, _ = planted()
    bulk.values[:, 1], signature.values[:, 2] = 0.1, 0.3
    estimate = run_method("dcq", bulk, signature)
    assert list(estimate.reasons) == [1]
    assert not np.delete(estimate.values[2], 1).any()


def test_sequencing_depth_does_not_reach_the_scores():
    bulk, signature, _ = CASES[-1].load()
    np.testing.assert_allclose(*(run_method("dcq", each, signature).values for each in (bulk, fixture_bulk())))
