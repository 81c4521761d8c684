from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp

from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.errors import UnsuitableError
from deconvdb.signatures.permutation import null_samples
from deconvdb.signatures.quantile import quantile_normalize
from tests.inputs import FIXTURE, fixture_bulk, fixture_record, load_signature, run_method, table
from tests.parity.cases.cibersort import CASES

SIGNATURE = load_signature(FIXTURE / "signature.tsv")
ABIS, LM22 = (case for case in CASES if case.is_real and case.timed)


def plain(bulk, signature=SIGNATURE, **params):
    return run_method("cibersort", bulk, signature, quantile_normalize=False, **params)


@pytest.mark.parametrize("case", [case for case in CASES if case.expected == "exact_optimum.tsv"], ids=str)
def test_reaches_the_exact_optimum(case):
    assert case.difference(*case.run()) < 1e-6


@pytest.mark.parametrize("case", [ABIS, LM22], ids=str)
def test_diagnostics_and_weights_are_the_originals(case):
    bulk, estimate = case.run()
    recorded = pl.read_csv(case.folder / "diagnostics.tsv", separator="\t")
    assert recorded["sample"].to_list() == bulk.samples.tolist()
    for name in ("nu", "rmse", "correlation"):
        np.testing.assert_allclose(estimate.diagnostics[name], recorded[name], atol=case.tolerance)
    assert estimate.diagnostics["genes_used"] == case.record["n_genes_used"]
    weights = pl.read_csv(case.folder / "svr_weights.tsv", separator="\t")
    chosen = recorded.join(weights, on=["sample", "nu"], maintain_order="left").select(estimate.cell_types.tolist())
    expected = np.maximum(chosen.to_numpy(), 0).T
    assert (np.abs(estimate.raw - expected) / expected.sum(axis=0)).max() < case.tolerance


def test_chooses_the_originals_nu_on_the_fixture():
    assert plain(fixture_bulk("per_million")).diagnostics["nu"].tolist() == fixture_record("cibersort")["details"]["nu"]


@pytest.mark.parametrize("mode", ["sig_score", "no_sumto1"])
def test_absolute_scores_are_the_originals(mode):
    case = replace(LM22, params={"absolute": True, "absolute_method": mode})
    _, estimate = case.run()
    _, columns, recorded = table(case.folder / f"absolute_{mode}.tsv")
    expected = recorded[:, [columns.tolist().index(name) for name in estimate.cell_types]].T
    assert estimate.output == "score"
    np.testing.assert_allclose(estimate.values, expected, atol=case.tolerance)
    np.testing.assert_allclose(estimate.diagnostics["absolute_score"], expected.sum(axis=0), atol=case.tolerance)


def test_null_correlations_are_distributed_as_the_originals():
    bulk, signature, _ = LM22.load()
    rows = shared_genes(bulk.genes, signature.genes)[0]
    null = null_samples(quantile_normalize(bulk.values, rows), 200, np.random.default_rng(0))
    ours = plain(Bulk(bulk.genes[rows], np.arange(200), null), signature).diagnostics["correlation"]
    assert ks_2samp(ours, np.loadtxt(LM22.folder / "null_correlations.tsv", skiprows=1)).pvalue > 0.01


def test_p_values_tell_mixtures_from_noise_and_are_never_zero():
    bulk = fixture_bulk()
    noise = np.random.default_rng(0).permuted(bulk.values[:, 8:], axis=0)
    estimate = plain(replace(bulk, values=np.c_[bulk.values[:, :8], noise]), permutations=99)
    np.testing.assert_array_equal(estimate.diagnostics["p_value"][:8], 0.01)
    assert np.nanmedian(estimate.diagnostics["p_value"][8:]) > 0.1
    assert "p_value" not in plain(bulk).diagnostics


def test_noise_free_mixtures_are_recovered():
    truth = np.random.default_rng(0).dirichlet(np.ones(4), 6).T
    estimate = plain(Bulk(SIGNATURE.genes, np.arange(6), SIGNATURE.values @ truth))
    np.testing.assert_allclose(estimate.values, truth, atol=1e-8)
    np.testing.assert_array_equal(estimate.diagnostics["nu"], 0.25)


def test_small_values_are_not_taken_for_logarithms():
    bulk = fixture_bulk()
    small = replace(bulk, values=bulk.values * 40 / bulk.values.max())
    np.testing.assert_allclose(plain(small).values, plain(bulk).values, atol=1e-7)


def test_samples_without_a_fit_are_named_and_the_others_finish():
    mixed = SIGNATURE.values.sum(axis=1)
    bulk = Bulk(SIGNATURE.genes, ["a", "b", "c"], np.c_[np.full(len(mixed), 0.1), mixed.max() - mixed, mixed])
    estimate = plain(bulk, permutations=5)
    assert "same value" in estimate.reasons[0] and "positive" in estimate.reasons[1]
    np.testing.assert_allclose(estimate.values[:, 2], 0.25)
    assert np.isnan(estimate.diagnostics["p_value"][:2]).all()


def test_missing_signature_genes_are_counted():
    bulk = fixture_bulk()
    estimate = plain(bulk.take_genes(~np.isin(bulk.genes, SIGNATURE.genes[:3])))
    assert estimate.notes == [
        f"The bulk has {len(SIGNATURE.genes) - 3} of the signature's {len(SIGNATURE.genes)} genes."
    ]


def test_a_flat_signature_is_declined():
    with pytest.raises(UnsuitableError, match="same value"):
        plain(fixture_bulk(), replace(SIGNATURE, values=np.ones(SIGNATURE.values.shape)))
