from dataclasses import replace

import numpy as np
import pytest

from deconvdb.errors import UnsuitableError
from deconvdb.methods.gsnmf import usable_genes
from deconvdb.solvers.guided_nmf import Penalty, factorise, starting_factors
from tests.inputs import FIXTURE, fixture_bulk, load_bulk, load_proportions, real, run_method
from tests.parity.cases.gsnmf import CASES
from tests.parity.reference_free import matched, recorded_table, synthetic_mixtures

BRAIN = CASES[0]


@pytest.mark.parametrize(
    ("name", "depth", "pooled_r"),
    [
        ("brain_medium", None, 0.89),
        ("brain_large", None, 0.87),
        ("blood_medium", None, 0.27),
        ("brain_medium", 1e6, 0.89),
        ("brain_large", 1e6, 0.92),
        ("blood_medium", 1e6, 0.97),
    ],
)
def test_accuracy_on_the_authors_mixtures(name, depth, pooled_r):
    folder = real(f"data/bulk/xu2025_{name}")
    bulk = load_bulk(folder / "expression.tsv.gz", "counts")
    truth = load_proportions(folder / "proportions.tsv").of_samples(bulk.samples).values
    values = run_method("gsnmf", bulk, n_types=5, depth=depth).values
    standard = [(each - each.mean(axis=1)[:, None]) / each.std(axis=1)[:, None] for each in (values, truth)]
    rows = [np.flatnonzero((standard[0] == row).all(axis=1))[0] for row in matched(*standard)]
    assert np.corrcoef(values[rows].ravel(), truth.ravel())[0, 1] == pytest.approx(pooled_r, abs=0.01)


def test_filter_start_and_first_iteration_agree_with_the_original():
    bulk, _, params = BRAIN.load()
    assert set(bulk.genes[usable_genes(bulk.values)]) == set(recorded_table(BRAIN, "clusters.tsv.gz")["gene"])
    markers, axes = bulk.values[np.searchsorted(bulk.genes, params["marker_genes"])], np.repeat(np.eye(5), 100, axis=0)
    steps = {
        "start.tsv": starting_factors(markers, axes)[1],
        "iteration1.tsv": factorise(markers, Penalty(axes, 0.1), 1).proportions,
    }
    for name, ours in steps.items():
        expected = load_proportions(BRAIN.folder / name).values
        np.testing.assert_allclose(matched(ours, expected), expected, atol=1e-6)


def test_markers_differ_from_the_originals_in_ties_only():
    bulk, _, params = BRAIN.load()
    estimate = run_method("gsnmf", bulk, n_types=5, depth=None)
    other = ~np.isin(estimate.genes.genes, params["marker_genes"])
    assert estimate.genes.values[other].tolist() == [1] * 5
    assert 1e-3 < BRAIN.difference(bulk, estimate) < 0.025


def test_units_matter_only_without_a_depth():
    bulk = fixture_bulk()
    fractions = replace(bulk, values=bulk.values / bulk.values.sum(axis=0), units="linear")

    def difference(depth):
        first, second = (run_method("gsnmf", each, n_types=4, depth=depth).values for each in (bulk, fractions))
        return np.abs(matched(first, second) - second).max()

    assert difference(1e6) < 1e-8
    assert difference(None) > 0.05


@pytest.mark.parametrize("weight", ["solvability", "manifold"])
def test_each_penalty_acts_and_keeps_the_answer(weight):
    truth = load_proportions(FIXTURE / "rna_fractions.tsv").values
    plain, penalised = (
        run_method("gsnmf", fixture_bulk(), n_types=4, **{"solvability": 0, weight: value}) for value in (0, 1000)
    )
    assert penalised.diagnostics["converged"]
    assert np.abs(penalised.values - plain.values).max() > 0.03
    assert np.sqrt(np.mean((matched(penalised.values, truth) - truth) ** 2)) < 0.15


def test_small_groups_give_fewer_markers():
    estimate = run_method("gsnmf", fixture_bulk(), n_types=4, markers_per_type=1000, rescale=False)
    assert len(set(estimate.genes.genes)) == len(estimate.genes.genes) <= 400
    assert "of 1000 markers" in " ".join(estimate.notes)


def test_marker_genes_must_reach_every_group():
    bulk, _, markers = synthetic_mixtures()
    with pytest.raises(UnsuitableError, match="marker_genes"):
        run_method("gsnmf", bulk, n_types=3, marker_genes=tuple(markers[0]))
