from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.errors import UnsuitableError
from deconvdb.methods import scdc
from deconvdb.signatures.ensemble import Rule, ensemble_weights
from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, fixture_bulk, fixture_cells, load_proportions, run_method, table
from tests.parity.cases.scdc import CASES
from tests.parity.single_cell import exact_mixtures

BULK, CELLS = fixture_bulk(), fixture_cells()
FIRST = CELLS.subjects == CELLS.subjects[0]
RECORDED_RULES = {
    "inverse SSE": "inverse_sse",
    "inverse SAE": "inverse_sae",
    "inverse RMSD": "inverse_rmse",
    "LAD": "lad",
    "NNLS": "nnls",
    "mAD_Y": "grid_mae",
    "RMSD_Y": "grid_rmse",
    "Spearman_Y": "grid_spearman",
}


def test_every_rule_gives_the_original_s_weights():
    case = CASES[4]
    bulk, reference, params = case.load()
    rules, _, weights = table(case.folder / "weights.tsv")
    for rule, expected in zip(rules, weights, strict=True):
        found = run_method("scdc", bulk, reference, ensemble=RECORDED_RULES[rule], **params).diagnostics
        np.testing.assert_allclose([found["reference_weight:1"], found["reference_weight:2"]], expected, atol=1e-6)


def test_the_weighted_basis_misses_an_exact_mixture_and_the_plain_one_does_not():
    reference = Reference(replace(CELLS, subjects=None))
    bulk, shares = exact_mixtures(reference)
    np.testing.assert_allclose(run_method("scdc", bulk, reference, weight_basis=False).values, shares, atol=1e-8)
    assert np.abs(run_method("scdc", bulk, reference).values - shares).max() > 0.05


def test_a_type_that_some_subjects_lack_is_not_inflated():
    cells = CELLS.take((CELLS.cell_types != "B") | FIRST)
    truth = load_proportions(FIXTURE / "proportions.tsv").values[1]
    ours, original = (
        run_method("scdc", BULK, cells, weight_basis=False, count_absent_subjects=flag).values[1]
        for flag in (False, True)
    )
    assert abs((ours - truth).mean()) < 0.05 and (original - truth).mean() > 0.15


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), rule=st.sampled_from(get_args(Rule)))
def test_the_better_fit_gets_the_larger_weight(seed, rule):
    rng = np.random.default_rng(seed)
    observed = rng.lognormal(0, 1, (100, 3))
    weights, converged = ensemble_weights(
        observed, [observed * rng.lognormal(0, sd, (100, 3)) for sd in (1, 0.1)], rule
    )
    assert converged and weights.sum() == pytest.approx(1) and 0 <= weights[0] < 0.3


@pytest.mark.parametrize("rule", get_args(Rule))
def test_the_same_reference_twice_changes_nothing(rule):
    bulk = BULK.take_samples(np.arange(3))
    twice = run_method("scdc", bulk, Reference(CELLS, others=(Reference(CELLS),)), ensemble=rule)
    np.testing.assert_allclose(twice.values, run_method("scdc", bulk, CELLS).values, atol=1e-9)


def test_references_are_combined_by_type_name(monkeypatch):
    monkeypatch.setattr(scdc, "_ENSEMBLE_VALUES", 2000)
    whole, partial = Reference(CELLS.take(~FIRST)), Reference(CELLS.take(CELLS.cell_types != "A"))
    estimate = run_method("scdc", BULK, Reference(whole.source, others=(partial,)), ensemble="inverse_rmse")
    weight = estimate.diagnostics["reference_weight:1"]
    np.testing.assert_allclose(estimate.values[0], weight * run_method("scdc", BULK, whole).values[0], atol=1e-9)
    assert "one sample in 4" in estimate.notes[0] and "lacks 'A'" in estimate.notes[1]


def test_ensembles_that_are_declined():
    with pytest.raises(UnsuitableError, match="shares of RNA"):
        run_method("scdc", BULK, Reference(CELLS, others=(Reference(CELLS, normalization="cpm"),)))
    with pytest.raises(UnsuitableError, match="at most 4"):
        ensemble_weights(BULK.values, [BULK.values] * 5, "grid_mae")
