from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.data.tables import Bulk
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.signatures.prism import floor_normalize, shrunken_update
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.mixture import em_rounds, most_likely
from tests.inputs import (
    FIXTURE,
    fixture_bulk,
    fixture_cells,
    fixture_record,
    load_proportions,
    load_signature,
    run_method,
)
from tests.parity.cases.bayesprism import CASES
from tests.parity.single_cell import exact_mixtures

BULK, CELLS = fixture_bulk(), fixture_cells()
REFERENCE = Reference(CELLS)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), components=st.integers(2, 25), samples=st.sampled_from([1, 9]), twin=st.booleans())
def test_newton_steps_reach_the_fixed_point_of_em(seed, components, samples, twin):
    rng = np.random.default_rng(seed)
    profiles = floor_normalize(rng.poisson(rng.lognormal(0, 2, (60, 1)) * rng.gamma(0.5, 2, (60, components))))
    profiles[:, 0] = profiles[:, int(twin)]
    reads = rng.poisson(1e4 * rng.dirichlet(np.full(components, 0.2), samples) @ profiles.T + 0.05)
    shares = reads / reads.sum(axis=1, keepdims=True)
    weights, _, converged = most_likely(profiles, shares, 1e-9, 100)
    ours, slow = (np.vecdot(shares, np.log(w @ profiles.T)) for w in (weights, em_rounds(profiles, shares, 500)[0]))
    assert converged.all() and (ours >= slow - 1e-9).all()
    np.testing.assert_allclose(weights * (shares / (weights @ profiles.T) @ profiles), weights, atol=1e-8)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), depth=st.sampled_from([1e-3, 1, 1e3, 1e6]), sigma=st.floats(0.1, 5))
def test_the_update_is_the_posterior_mode(seed, depth, sigma):
    rng = np.random.default_rng(seed)
    profile, reads = floor_normalize(rng.poisson(2, 50)), depth * rng.poisson(3, 50)
    updated = shrunken_update(profile, reads, sigma)
    folds = np.log(updated / profile)
    np.testing.assert_allclose(reads - reads.sum() * updated, (folds - folds.mean()) / sigma**2, atol=1e-5)


@pytest.mark.parametrize("case", CASES[:2], ids=str)
def test_assigned_reads_and_updated_profiles_of_the_original(case):
    bulk, cells, params = case.load()
    estimate = run_method("bayesprism", bulk, cells, **params)
    (expression,) = estimate.expression
    assert len(expression.genes) == case.record["size"]["genes_used"]
    reads = np.nan_to_num(expression.values * estimate.diagnostics["first_round_share"].sum(axis=1))
    theirs = load_signature(case.folder / "first_counts_summed_over_samples.tsv.gz")
    misplaced = np.abs(reads - theirs.values[:, np.argsort(theirs.cell_types)]).sum() / reads.sum()
    assert misplaced < case.tolerance
    profiles, updated = (load_signature(case.folder / name) for name in ("basis.tsv.gz", "updated_basis.tsv.gz"))
    for name, expected in zip(updated.cell_types, updated.values.T, strict=True):
        profile, counts = (each.values[:, each.cell_types.tolist().index(name)] for each in (profiles, theirs))
        assert np.abs(shrunken_update(profile, counts, 2) - expected).sum() < 1e-3


def test_state_shares_of_the_original():
    estimate = CASES[1].run()[1]
    expected = load_proportions(CASES[1].folder / "expected_first_states.tsv")
    ours = [shares for name, shares in sorted(estimate.diagnostics.items()) if name.startswith("state_share")]
    np.testing.assert_allclose(ours, expected.values[np.argsort(expected.cell_types)], atol=CASES[1].tolerance)


def test_outliers_are_named_and_can_be_kept():
    removed = fixture_record("bayesprism")["details"]["genes_removed"]
    assert all(gene in run_method("bayesprism", BULK, REFERENCE).notes[0] for gene in removed)
    assert len(run_method("bayesprism", BULK, REFERENCE, outlier_share=1).expression[0].genes) == len(BULK.genes)
    with pytest.raises(UnsuitableError, match="outlier_share=1"):
        run_method("bayesprism", BULK, REFERENCE, outlier_share=1e-9)


def test_a_sample_with_reads_only_in_outliers_gets_a_reason():
    values = BULK.values.copy()
    values[BULK.genes != "G009", 0] = 0
    assert list(run_method("bayesprism", replace(BULK, values=values), REFERENCE, malignant="B").reasons) == [0]


def test_state_labels_are_nested_in_types():
    labelled = run_method("bayesprism", BULK, replace(CELLS, states=CELLS.subjects))
    np.testing.assert_allclose(labelled.values, run_method("bayesprism", BULK, CELLS, states="subjects").values)
    states = [shares for name, shares in labelled.diagnostics.items() if name.startswith("state_share:B:")]
    assert len(states) == 4
    np.testing.assert_allclose(sum(states), labelled.diagnostics["first_round_share"][1])


def test_a_signature_table_gives_shares_in_its_own_basis_and_small_values_count():
    reference = Reference(load_signature(FIXTURE / "signature.tsv"))
    bulk, shares = exact_mixtures(reference)
    estimate = run_method("bayesprism", replace(bulk, values=bulk.values * 1e-6), reference)
    np.testing.assert_allclose(estimate.values, shares, atol=1e-4)
    assert np.abs(estimate.raw - shares).max() > 0.01


def test_expression_by_sample_adds_up_to_the_bulk():
    estimate = run_method("bayesprism", BULK, REFERENCE, expression="sample")
    (expression,) = estimate.expression
    total = np.nansum(expression.values * estimate.diagnostics["first_round_share"], axis=1)
    np.testing.assert_allclose(total, BULK.values[np.isin(BULK.genes, expression.genes)], rtol=1e-3)
    assert not run_method("bayesprism", BULK, REFERENCE, expression="none").expression


def test_an_absent_type_has_no_expression():
    profiles = REFERENCE.profiles
    mixed = profiles.values[:, :2].sum(axis=1, keepdims=True) * (profiles.values.argmax(axis=1) != 3)[:, None]
    estimate = run_method("bayesprism", Bulk(profiles.genes, ["no C2"], mixed), REFERENCE, malignant="C2")
    assert estimate.values[3, 0] < 0.01 and np.isnan(estimate.expression[0].values[:, 3]).all()


def test_fixed_rounds_report_that_they_stop_short():
    assert run_method("bayesprism", BULK, REFERENCE).diagnostics["converged"].all()
    assert not run_method("bayesprism", BULK, REFERENCE, instaprism_iterations=10).diagnostics["converged"].any()


def test_unknown_malignant_type():
    with pytest.raises(InputError, match="Did you mean 'C1'"):
        run_method("bayesprism", BULK, REFERENCE, malignant="c1")
