from dataclasses import replace

import numpy as np
import pytest

from deconvdb.errors import UnsuitableError
from deconvdb.methods.toast import starting_features
from tests.inputs import fixture_bulk, run_method
from tests.parity.cases.toast import CASES
from tests.parity.reference_free import matched, recorded_table, synthetic_mixtures


@pytest.mark.parametrize("case", [case for case in CASES if case.is_real], ids=str)
def test_rounds_agree_with_the_original(case):
    bulk, _, params = case.load()
    values = bulk.values / bulk.values.sum(axis=0)
    first = bulk.genes[starting_features(values / values.max(), 1000)]
    assert set(first) == set(recorded_table(case, "initial_features.tsv")["gene"])
    errors = recorded_table(case, "rmse.tsv")["rmse"].to_numpy()
    assert replace(case, expected="round0.tsv").difference(bulk, run_method("toast", bulk, **params, rounds=0)) < 1e-6
    diagnostics = run_method("toast", bulk, **params).diagnostics
    assert diagnostics["best_round"] == errors.argmin()
    assert diagnostics["fit_error"] == pytest.approx(errors.min(), rel=1e-6)


def test_shares_are_closed_and_the_originals_sums_are_kept():
    estimate = run_method("toast", fixture_bulk(), n_types=4, features=160)
    assert estimate.raw.sum(axis=0).min() < 0.999
    np.testing.assert_allclose(estimate.values, estimate.raw / estimate.raw.sum(axis=0))


@pytest.mark.parametrize("params", [{"features": 1500}, {"features": 5000}, {"features": 300, "clip_negative": True}])
def test_any_number_of_features_works(params):
    bulk, shares, _ = synthetic_mixtures(genes=2100)
    values = matched(run_method("toast", bulk, n_types=3, **params).values, shares)
    assert np.corrcoef(values.ravel(), shares.ravel())[0, 1] > 0.9


def test_fewer_features_than_types_are_declined():
    with pytest.raises(UnsuitableError, match="features=2"):
        run_method("toast", fixture_bulk(), n_types=4, features=2)
