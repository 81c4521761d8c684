from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.data.tables import Markers, Signature
from deconvdb.errors import UnsuitableError
from deconvdb.interface.apply import COHORT_NOTE
from deconvdb.signatures.reference import Reference
from deconvdb.signatures.reliability import reliability
from tests.cohorts import compositions, held_out, mixed, rmsd, signature, tissue
from tests.inputs import run_method


def shifted(profiles, sd, seed=1):
    factors = np.random.default_rng(seed).lognormal(0, sd, (len(profiles.genes), 1))
    return replace(profiles, values=profiles.values * factors)


@pytest.mark.parametrize("samples", [1, 3, 30])
def test_true_reference_gives_the_true_shares(samples):
    shares = compositions(samples)
    estimate = run_method("adapt", mixed(signature(), shares, noise=0), signature())
    np.testing.assert_allclose(estimate.values, shares, atol=0.01)
    assert estimate.diagnostics["converged"].all()
    assert (COHORT_NOTE in estimate.notes) == (samples > 1)


def test_cohort_corrects_a_platform_shift_that_one_sample_cannot():
    shares = compositions(30)
    bulk = mixed(shifted(signature(), 1), shares)
    together = run_method("adapt", bulk, signature())
    alone = np.hstack([run_method("adapt", bulk.take_samples([at]), signature()).values for at in range(8)])
    plain = run_method("nnls", bulk, signature()).values
    assert rmsd(together.values, shares) < min(rmsd(alone, shares[:, :8]) / 2, rmsd(plain, shares))
    assert together.diagnostics["platform_shift"] == pytest.approx(1 / np.log(2), rel=0.2)


def test_platform_that_favours_the_markers_of_one_type():
    profiles, shares = signature(), compositions(30)
    favoured = profiles.values[:, :1] > 3 * profiles.values[:, 1:2]
    bulk = mixed(shifted(replace(profiles, values=profiles.values * np.where(favoured, 3, 1)), 0.7), shares)
    adapted, weighted = (rmsd(run_method(name, bulk, profiles).values, shares) for name in ("adapt", "dwls"))
    assert adapted < weighted / 2


def test_donors_are_not_taken_for_cell_types():
    shares, rng = compositions(40, concentration=60), np.random.default_rng(2)
    bulk = mixed(shifted(signature(), 0.7), shares)
    bulk.values *= rng.lognormal(0, 0.4, (len(bulk.genes), 3))[:, np.arange(40) % 3]
    guarded, unguarded = (run_method("adapt", bulk, signature(), factors=factors).values for factors in (5, 0))
    assert rmsd(guarded, shares) < rmsd(unguarded, shares) / 2


def test_unknown_content_goes_to_the_background():
    mixtures, cells = held_out(unknown_share=0.4)
    truth = mixtures.cell_shares
    known = truth.values[truth.cell_types != "unknown"]
    estimate = run_method("adapt", mixtures.bulk, cells)
    assert rmsd(estimate.values, known / known.sum(axis=0)) < 0.05
    assert np.corrcoef(estimate.diagnostics["background"], 1 - known.sum(axis=0))[0, 1] > 0.9


def test_cells_give_shares_of_cells_and_normalised_profiles_shares_of_rna():
    mixtures, cells = held_out()
    assert rmsd(mixtures.cell_shares.values, mixtures.rna_shares.values) > 0.06
    for normalization, truth in (("cell", mixtures.cell_shares), ("cpm", mixtures.rna_shares)):
        estimate = run_method("adapt", mixtures.bulk, Reference(cells, normalization=normalization))
        assert estimate.output == ("cell" if normalization == "cell" else "rna")
        assert rmsd(estimate.values, truth.values) < 0.03


def test_depth_of_a_donor_is_not_taken_for_rna_content():
    cells = tissue()
    deep = cells.subjects == "donor1"
    cells = cells.take((cells.cell_types != "A1") | deep | (np.arange(len(cells)) % 5 == 0))
    scaled = cells.matrix() * np.where(cells.subjects == "donor1", 5.0, 1.0)[:, None]
    plain, uneven = (
        Reference(cells),
        Reference(type(cells).of(scaled, cells.genes, cells.names, cells.cell_types, cells.subjects)),
    )

    def content(reference, corrected):
        logs = np.log(reference.profiles.values.sum(axis=0)) - corrected * reliability(reference).depth
        return logs - logs.mean()

    assert np.abs(content(uneven, False) - content(plain, False)).max() > 0.3
    np.testing.assert_allclose(content(uneven, True), content(plain, True), atol=0.01)


def test_samples_beyond_those_that_it_learns_from():
    shares = compositions(450)
    estimate = run_method("adapt", mixed(shifted(signature(), 1), shares), signature())
    assert np.abs(estimate.values - shares).max() < 0.06


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(-8, 8), st.integers(1, 12))
def test_units_of_samples_and_reference_do_not_matter(seed, log_scale, samples):
    bulk, profiles = mixed(shifted(signature(), 0.5, seed), compositions(samples, seed=seed)), signature()
    depths = 10 ** np.random.default_rng(seed).uniform(-3, 3, samples)
    rescaled = replace(bulk, values=bulk.values * depths), replace(profiles, values=profiles.values * 10**log_scale)
    np.testing.assert_allclose(
        run_method("adapt", *rescaled).values, run_method("adapt", bulk, profiles).values, atol=1e-5
    )


def test_chosen_markers_are_used_and_a_sample_without_them_is_named():
    profiles, bulk = signature(), mixed(signature(), compositions(5))
    chosen = Markers(profiles.genes[:40], np.resize(profiles.cell_types, 40), np.ones(40))
    bulk.values[:40, 2] = 0
    estimate = run_method("adapt", bulk, Reference(profiles, chosen))
    assert set(estimate.genes.genes) == set(chosen.genes)
    assert list(estimate.reasons) == [2]


def test_declines_too_few_genes_and_too_many_types():
    bulk = mixed(signature(), compositions(3))
    with pytest.raises(UnsuitableError, match="only 3 of the reference's genes"):
        run_method("adapt", bulk.take_genes(np.arange(3)), signature())
    with pytest.raises(UnsuitableError, match="200 cell types"):
        run_method("adapt", bulk, Signature(bulk.genes, np.arange(200), np.ones((len(bulk.genes), 200))))
