"""There is no original to compare with, so every test has a known answer."""

from dataclasses import replace

import numpy as np
import pytest

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, Markers, Signature, per_million
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.interface.context import Context
from deconvdb.signatures.batch_modes import artificial_mixtures, harmonise
from deconvdb.signatures.reference import Reference
from tests.inputs import run_method

TYPES = np.array(["A", "B", "C"])
GENES = np.array([f"g{number:03}" for number in range(300)])
MARKERS_PER_TYPE = 30
FEW = {"min_markers": 10, "max_markers": 25}


def tissue():
    """Profiles per million in which genes 0-29 mark A, 30-59 mark B and 60-89 mark C."""
    values = np.repeat(np.random.default_rng(0).lognormal(0, 0.7, (len(GENES), 1)), 3, axis=1)
    values[:90] *= 1 + 9 * np.repeat(np.eye(3), MARKERS_PER_TYPE, axis=0)
    return per_million(values)


PROFILES = tissue()
SIGNATURE = Signature(GENES[:90], TYPES, PROFILES[:90])
SHARES = np.random.default_rng(1).dirichlet(np.ones(3), 60).T
PLATFORM = np.random.default_rng(4).lognormal(0, 1, (len(GENES), 1))


def cells(each=100, depth=3000, **about):
    counts = np.random.default_rng(2).poisson(np.repeat(PROFILES.T, each, axis=0) * depth / 1e6)
    return Cells.of(counts, GENES, np.arange(3 * each), np.repeat(TYPES, each), **about)


def mixtures(values=None, noise=0.02):
    values = PROFILES @ SHARES if values is None else values
    names = [f"s{number:02}" for number in range(values.shape[1])]
    return Bulk(GENES, names, values * np.random.default_rng(3).lognormal(0, noise, values.shape))


def error(estimate, shares=SHARES):
    return np.sqrt(((estimate.values - shares) ** 2).mean())


@pytest.mark.parametrize("reference", [cells(), cells(4, 1e5, purified=True)], ids=["single cells", "sorted bulk"])
def test_builds_a_signature_of_true_markers_and_recovers_the_shares(reference):
    estimate = run_method("cibersortx", mixtures(), reference, **FEW)
    owners = TYPES[np.searchsorted(GENES, estimate.genes.genes) // MARKERS_PER_TYPE]
    np.testing.assert_array_equal(estimate.genes.cell_types, owners)
    assert 30 <= len(owners) <= 75
    assert error(estimate) < 0.01 and estimate.output == "rna" and not estimate.notes


def test_a_given_signature_is_cibersort_without_quantile_normalisation():
    expected = run_method("cibersort", mixtures(), SIGNATURE, quantile_normalize=False)
    np.testing.assert_array_equal(run_method("cibersortx", mixtures(), SIGNATURE).values, expected.values)


def test_a_marker_list_fixes_the_genes():
    markers = Markers(GENES[:90:10], np.repeat(TYPES, 3), np.full(9, np.nan))
    assert set(run_method("cibersortx", mixtures(), Reference(cells(), markers)).genes.genes) == set(markers.genes)


def test_the_signature_is_built_once_for_all_seeds_and_from_sums_alone(monkeypatch):
    monkeypatch.delattr(Cells, "matrix")
    reference = Reference(cells())
    first = run_method("cibersortx", mixtures(), reference, Context(seed=1), batch_correction="S")
    monkeypatch.delattr(Cells, "sums")
    second = run_method("cibersortx", mixtures(), reference, Context(seed=2), batch_correction="S")
    np.testing.assert_array_equal(first.values, second.values)


def test_the_expression_floor_silences_genes():
    with pytest.raises(UnsuitableError, match="only 0 signature genes"):
        run_method("cibersortx", mixtures(), cells(), min_expression=20)


def test_small_and_untestable_types_are_named():
    estimate = run_method("cibersortx", mixtures(), cells().take(np.arange(202)))
    assert estimate.cell_types.tolist() == ["A", "B"] and "fewer than 3 cells: 'C'" in estimate.notes[-1]
    estimate = run_method("cibersortx", mixtures(), cells(1, 1e5, purified=True), **FEW)
    assert "fold change alone" in estimate.notes[-1] and error(estimate) < 0.02


def test_the_two_batches_meet_halfway_on_the_log_scale():
    true = PROFILES @ SHARES
    observed, artificial, converged = harmonise(mixtures(true * PLATFORM, noise=0.2).values, np.ones(60), true)
    assert converged
    for adjusted in (observed, artificial):
        slope, _ = np.polyfit(np.log(PLATFORM[:, 0]), np.log(adjusted / true).mean(axis=1), 1)
        assert slope == pytest.approx(0.5, abs=0.02)


def test_b_mode_lessens_the_misfit_that_a_platform_effect_causes():
    bulk = mixtures(PROFILES @ SHARES * PLATFORM)
    plain, corrected = (run_method("cibersortx", bulk, SIGNATURE, batch_correction=mode) for mode in ("none", "B"))
    assert (corrected.diagnostics["rmse"] < plain.diagnostics["rmse"]).all()
    assert error(corrected) < error(plain)


def test_s_mode_undoes_a_platform_effect_in_a_cohort_composed_like_its_mixtures():
    shares = artificial_mixtures(cells(), np.random.default_rng(5))[1]
    bulk = mixtures(PROFILES @ shares * PLATFORM * np.where(np.arange(300) < MARKERS_PER_TYPE, 4, 1)[:, None])
    plain, corrected = (run_method("cibersortx", bulk, cells(), batch_correction=mode) for mode in ("none", "S"))
    assert error(corrected, shares) < 0.6 * error(plain, shares)


@pytest.mark.parametrize("mode", ["B", "S"])
def test_batch_correction_ignores_units_and_depth(mode):
    bulk = mixtures(PROFILES @ SHARES * PLATFORM)
    corrected = run_method("cibersortx", bulk, cells(), batch_correction=mode, **FEW)
    rescaled = replace(bulk, values=bulk.values * np.geomspace(1e-6, 1e3, len(bulk.samples)))
    again = run_method("cibersortx", rescaled, cells(), batch_correction=mode, **FEW)
    np.testing.assert_allclose(again.values, corrected.values, atol=1e-6)


def test_a_flat_sample_is_named_under_batch_correction_and_expression():
    bulk = mixtures()
    bulk.values[:, 5] = 7
    estimate = run_method("cibersortx", bulk, SIGNATURE, batch_correction="B", expression="sample")
    assert list(estimate.reasons) == [5]
    assert np.flatnonzero(np.isnan(estimate.expression[1].values).any(axis=(0, 1))).tolist() == [5]


def test_group_mode_recovers_the_profiles_and_flags_silent_genes():
    profiles = PROFILES.copy()
    profiles[200:, 0] = 0
    (found,) = run_method("cibersortx", mixtures(profiles @ SHARES), SIGNATURE, expression="cohort").expression
    assert np.median(np.abs(found.values[:200] / profiles[:200] - 1)) < 0.02
    assert (found.flags[:200] == "").mean() > 0.98
    assert (found.flags[200:, 0] != "").mean() > 0.9


def test_high_resolution_mode_finds_the_type_and_samples_in_which_a_gene_changes():
    raised = np.arange(60) % 2 == 0
    values = PROFILES @ SHARES
    values[100:120] += 8 * PROFILES[100:120, 1:2] * SHARES[1] * raised
    wanted = (*GENES[100:140], "missing")
    estimate = run_method("cibersortx", mixtures(values), SIGNATURE, expression="sample", expression_genes=wanted)
    found = estimate.expression[1]
    assert found.values.shape == (40, 3, 60) and any("'missing'" in note for note in estimate.notes)
    relative = found.values / PROFILES[100:140, :, None]
    assert (found.flags[:20, 1] == "").mean() > 0.9
    assert np.median(relative[:20, 1, raised]) > 3 * np.median(relative[:20, 1, ~raised])
    assert np.quantile(np.abs(relative[20:] - 1), 0.95) < 0.1


@pytest.mark.parametrize(
    ("samples", "params", "kind", "message"),
    [
        (2, {"batch_correction": "B"}, UnsuitableError, "at least 3 samples"),
        (20, {"batch_correction": "S"}, UnsuitableError, "needs single cells"),
        (3, {"expression": "cohort"}, UnsuitableError, "more samples than"),
        (11, {"expression": "sample"}, UnsuitableError, "window of 12"),
        (20, {"expression": "sample", "window": 6}, InputError, "at least 8"),
        (20, {"expression": "cohort", "expression_genes": ("x",)}, InputError, "none of 'x'"),
        (20, {"min_markers": 9, "max_markers": 8}, InputError, "above max_markers"),
    ],
)
def test_declines_with_a_reason(samples, params, kind, message):
    with pytest.raises(kind, match=message):
        run_method("cibersortx", mixtures().take_samples(np.arange(samples)), cells(3, purified=True), **params)
