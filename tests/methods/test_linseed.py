from dataclasses import replace

import numpy as np
import pytest

from deconvdb.errors import UnsuitableError
from deconvdb.methods.linseed import network_genes
from deconvdb.solvers import linearity
from deconvdb.solvers.linearity import linearity_network
from tests.inputs import run_method
from tests.parity.cases.linseed import CASES
from tests.parity.reference_free import marker_overlap, matched, recorded_table, synthetic_mixtures


@pytest.mark.parametrize("case", CASES, ids=str)
def test_network_filter_and_markers_agree_with_the_original(case):
    bulk, estimate = case.run()
    rows = network_genes(bulk.values, 10_000)
    recorded = recorded_table(case, "genes.tsv.gz").sort("gene")
    rows = np.sort(rows)
    assert bulk.genes[rows].tolist() == recorded["gene"].to_list()
    network = linearity_network(bulk.values[rows] / bulk.values[rows].sum(axis=1, keepdims=True))
    np.testing.assert_array_equal(network.degree, recorded["degree"])
    np.testing.assert_allclose(network.power, recorded["power"], atol=1e-6, rtol=0)
    ours, theirs = network.p_values() < 0.01, recorded["selected"].to_numpy() > 0
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.97
    assert marker_overlap(case, estimate) > 0.95


@pytest.mark.parametrize(("n_types", "samples"), [(2, 6), (3, 12), (5, 30), (8, 50)])
def test_estimates_the_number_of_types(n_types, samples):
    bulk, shares, _ = synthetic_mixtures(n_types, samples, genes=1000)
    estimate = run_method("linseed", bulk)
    assert f"{n_types} cell types" in " ".join(estimate.notes)
    assert np.abs(matched(estimate.values, shares) - shares).max() < 0.06


def test_the_originals_null_loses_a_type_in_clean_data(monkeypatch):
    bulk, _, _ = synthetic_mixtures()
    assert len(run_method("linseed", bulk).cell_types) == 3
    monkeypatch.setattr(linearity, "_STRONG_WEIGHT", 1)
    assert len(run_method("linseed", bulk).cell_types) == 2


def test_small_values_are_not_taken_for_logarithms():
    bulk, shares, _ = synthetic_mixtures()
    estimate = run_method("linseed", replace(bulk, values=bulk.values / bulk.values.sum(axis=0), units="linear"))
    assert np.abs(matched(estimate.values, shares) - shares).max() < 0.05


def test_corners_from_markers():
    bulk, shares, _ = synthetic_mixtures()
    estimate = run_method("linseed", bulk, corners="markers", markers_per_type=20)
    assert len(estimate.genes.genes) == 60
    assert np.abs(estimate.values - run_method("linseed", bulk).values).max() > 1e-3
    assert np.abs(matched(estimate.values, shares) - shares).max() < 0.08


def test_network_leaves_out_repeats_and_constants():
    assert network_genes(np.array([[1.0, 2], [9, 9], [3, 5], [1, 2], [0, 0]]), 10).tolist() == [2, 0]


def test_says_when_too_few_genes_are_linear():
    bulk, _, _ = synthetic_mixtures()
    with pytest.raises(UnsuitableError, match="p_threshold"):
        run_method("linseed", bulk.take_genes(np.arange(400, 420)), n_types=3)
