"""Each canned query on a case small enough to work out on paper."""

import pytest

from deconvdb.catalog.database import connect, select
from deconvdb.catalog.queries import canned


@pytest.mark.parametrize("name", canned())
def test_query_is_described_and_runs_on_an_empty_catalogue(tmp_path, name):
    query = canned()[name]
    columns, rows = select(connect(tmp_path), query.sql)
    assert query.description
    assert "experiment" in columns
    assert len(set(columns)) == len(columns)
    assert rows == []


def test_method_by_variation_and_by_scenario(catalog):
    for variation, rmsd, replicate in [("large", 0.1, 1), ("large", 0.3, 2), ("small", 0.4, 1)]:
        catalog.run("a", rmsd, grid={"variation": variation}, variation=variation, replicate=replicate)
    catalog.run("b", 0.01, grid={"variation": "large"}, variation="large")
    catalog.run("a", 0.5, "real")
    assert catalog.ask("method_by_variation", "variation label rmsd cases scored") == [
        ("small", "a", 0.4, 1, 1),
        ("large", "a", 0.2, 2, 1),
        ("large", "b", 0.01, 1, 0.5),
    ]
    assert catalog.ask("method_by_scenario", "scenario variant label rmsd rmsd_sd scored") == [
        ("real", "", "a", 0.5, None, 1),
        ("s", "variation=large", "a", 0.2, 0.141421, 1),
        ("s", "variation=large", "b", 0.01, None, 0.5),
        ("s", "variation=small", "a", 0.4, None, 1),
    ]


def test_error_by_cell_type_uses_the_ranked_truth(catalog):
    for replicate, rmsd, pearson in [(1, 0.1, 0.8), (2, 0.2, None)]:
        run = catalog.run("a", 0.1, replicate=replicate)
        for basis, metric, value in [("cell", "rmsd", rmsd), ("cell", "pearson", pearson), ("rna", "rmsd", 0.9)]:
            catalog.add("metrics", run, level="cell_type", cell_type="T", basis=basis, metric=metric, value=value)
    assert catalog.ask("error_by_cell_type", "cell_type rmsd pearson truth runs runs_with_r") == [
        ("T", 0.15, 0.8, "cell", 2, 1)
    ]


def test_degradation_pairs_on_replicate_variation_and_shared_grid_values(catalog):
    for variation, depth, replicate, rmsd in [
        ("small", 10, 1, 0.1),
        ("small", 10, 2, 0.9),
        ("small", 20, 1, 0.2),
        ("large", 10, 1, 0.8),
    ]:
        grid = {"variation": variation, "depth": depth}
        catalog.run("a", rmsd, "plain", grid=grid, variation=variation, replicate=replicate)
    for depth, rmsd in [(10, 0.15), (20, 0.5)]:
        catalog.run("a", rmsd, "shift", grid={"depth": depth, "shift": 1}, variation="small", baseline="plain")
    catalog.run("a", 0.7, "ungridded", variation="large", baseline="plain")
    catalog.run("unpaired", 0.7, "ungridded", variation="large", baseline="plain")
    assert catalog.ask("degradation", "scenario variant baseline_rmsd rmsd_change pairs") == [
        ("shift", "depth=10, shift=1", 0.1, 0.05, 1),
        ("shift", "depth=20, shift=1", 0.2, 0.3, 1),
        ("ungridded", "", 0.8, -0.1, 1),
    ]


def test_reference_free(catalog):
    for label, rmsd in [("a", 0.1), ("b", 0.2)]:
        catalog.run(label, rmsd)
        catalog.run(f"free {label}", 0.5 - rmsd, reference_free=True, matching="truth")
    catalog.run("a", 0.1, "one side only")
    columns = "best_based best_based_rmsd best_free best_free_rmsd mean_based_rmsd mean_free_rmsd truth_matched"
    assert catalog.ask("reference_free", columns) == [("a", 0.1, "free b", 0.3, 0.15, 0.35, True)]


def test_published_keeps_figures_that_were_skipped(catalog):
    for replicate, rmsd in [(1, 0.1), (2, 0.2)]:
        claims = {"rmsd": 0.12, "mean_type_r": 0.78}
        catalog.run("a", rmsd, replicate=replicate, published=claims, tags={"stand_in": "other cells"})
    catalog.run("b", status="skipped", published={"pearson": 0.9})
    catalog.run("c", 0.1)
    assert catalog.ask("published", "label metric published ours difference lowest runs stand_in") == [
        ("a", "mean_type_r", 0.78, 0.5, -0.28, 0.5, 2, "other cells"),
        ("a", "rmsd", 0.12, 0.15, 0.03, 0.1, 2, "other cells"),
        ("b", "pearson", 0.9, None, None, None, 0, None),
    ]


def test_run_time_failures_and_notes(catalog):
    for replicate, seconds in [(1, 1.0), (2, 2.0), (3, 6.0)]:
        run = catalog.run("a", replicate=replicate, seconds=seconds, samples=10, notes="dropped 3 genes")
        catalog.add("diagnostics", run, name="converged", value=float(replicate > 1))
        catalog.run("b", replicate=replicate, status="skipped", message="needs cells", seconds=0.0)
    for sample in "xy":
        catalog.add("diagnostics", run, sample=sample, name="unusable", text="all zero")
    catalog.run("c", status="failed", message="broke")
    assert catalog.ask("run_time", "label runs median_seconds total_seconds ms_per_sample") == [("a", 3, 2, 9, 300)]
    assert catalog.ask("failures", "problem label runs reason") == [
        ("failed", "c", 1, "broke"),
        ("skipped", "b", 3, "needs cells"),
        ("samples left out", "a", 1, "all zero"),
        ("not converged", "a", 1, None),
    ]
    assert catalog.ask("notes", "label notes") == [("a", "dropped 3 genes")]


def test_changes_between_the_last_two_revisions(catalog):
    catalog.run("ancient", 0.1)
    kept = catalog.run("kept", 0.1, revision=2)
    catalog.run("dropped", 0.2, revision=2)
    catalog.run("edited", 0.3, revision=2, settings={"samples": 10}, seed=1)
    catalog.run("kept", 0.1, revision=3, run_id=kept)
    catalog.run("edited", 0.25, revision=3, settings={"samples": 20}, seed=1)
    catalog.run("new", 0.4, revision=3)
    catalog.run("only revision", 0.4, experiment="f")
    assert catalog.ask("changes", "label change differs_in rmsd_before rmsd_after rmsd_change") == [
        ("dropped", "removed", None, 0.2, None, None),
        ("edited", "replaced", "settings", 0.3, 0.25, -0.05),
        ("new", "added", None, None, 0.4, None),
    ]


def test_signature_overlap_and_markers(catalog):
    for label, genes in [("a", "pqrs"), ("b", "rst"), ("c", "z")]:
        run = catalog.run(label)
        for rank, gene in enumerate(reversed(genes), start=1):
            catalog.add("signature_genes", run, gene=gene, cell_type="T", rank=rank)
    catalog.add("signature_genes", run, gene="z", cell_type="B", rank=1)
    assert catalog.ask("signature_overlap", "label other genes other_genes shared_genes jaccard") == [
        ("a", "b", 4, 3, 2, 0.4),
        ("a", "c", 4, 1, 0, 0),
        ("b", "c", 3, 1, 0, 0),
    ]
    assert catalog.ask("markers_by_cell_type", "label cell_type genes best")[0] == ("a", "T", 4, "s, r, q, p")


def test_similar_cell_types(catalog):
    run = catalog.run("a")
    for cell_type, levels in {"B": [0, 1, 3], "CD4": [3, 1, 0], "CD8": [15, 3, 0], "flat": [0, 0, 0]}.items():
        for gene, level in zip("xyz", levels, strict=True):
            catalog.add("signature_levels", run, gene=gene, cell_type=cell_type, value=float(level))
    assert catalog.ask("similar_cell_types", "cell_type most_similar pearson") == [
        ("B", "CD4", -1),
        ("CD4", "CD8", 1),
        ("CD8", "CD4", 1),
    ]


def test_type_correlations(catalog):
    truth = {"B": [0.1, 0.2, 0.3], "T": [0.9, 0.8, 0.7]}
    catalog.shares(catalog.run("a", 0.1), {"B": [0.1, 0.3, 0.2], "T": [0.0, 0.0, 0.0]}, truth)
    assert catalog.ask("type_correlations", "estimated_type true_type pearson") == [
        ("B", "B", 0.5),
        ("B", "T", -0.5),
        ("T", "B", None),
        ("T", "T", None),
    ]


def test_spillover(catalog):
    estimates, truth = {"B": [0.9, 0.7, 0.0], "T": [0.1, 0.3, 1.0]}, {"B": [1.0, 1.0, 0.0], "T": [0.0, 0.0, 1.0]}
    for scenario, pure in [("pure", True), ("pure by chance", False)]:
        catalog.shares(catalog.run("a", 0.1, scenario, settings={"simulate": {"pure": pure}}), estimates, truth)
    assert catalog.ask("spillover", "scenario pure_type estimated_type share samples") == [
        ("pure", "B", "B", 0.8, 2),
        ("pure", "B", "T", 0.2, 2),
        ("pure", "T", "B", 0, 1),
        ("pure", "T", "T", 1, 1),
    ]


def test_detection_limit(catalog):
    """The blanks put the threshold at 0.01 + 1.645 x 0.0141 = 0.033. The 2% level fails, so 1% does not count."""
    truth = {"B": [0.0, 0.0, 0.01, 0.01, 0.02, 0.02, 0.05, 0.05]}
    settings = {"simulate": {"spike_in": "B"}}
    estimates = [0.0, 0.02, 0.04, 0.04, 0.03, 0.05, 0.06, 0.08]
    catalog.shares(catalog.run("a", 0.1, settings=settings), {"B": estimates}, truth)
    catalog.shares(catalog.run("blind", 0.1, settings=settings), {"B": [0.0] * 8}, truth)
    rows = catalog.ask("detection_limit", "true_share mean_estimate detected detection_limit")
    assert rows[:4] == [(0, 0.01, 0, 0.05), (0.01, 0.04, 1, 0.05), (0.02, 0.04, 0.5, 0.05), (0.05, 0.07, 1, 0.05)]
    assert rows[-1] == (0.05, 0, 0, None)


def test_queries_for_samples_without_a_truth(catalog):
    run = catalog.run("a")
    catalog.shares(run, {"B": [0.1, 0.2, 0.3], "T": [0.9, 0.8, 0.7]})
    catalog.shares(catalog.run("b"), {"B": [0.1, 0.3, 0.2], "T": [0.9, 0.7, 0.8]})
    catalog.shares(catalog.run("unnamed", matching="none"), {"component 1": [1.0, 1.0, 1.0]})
    for sample, value in [("m0", 0.9), ("m1", 0.4), ("m2", 0.8)]:
        catalog.add("diagnostics", run, sample=sample, name="fit_r", value=value)
    assert catalog.ask("composition", "label cell_type mean sd lowest highest")[0] == ("a", "B", 0.2, 0.1, 0.1, 0.3)
    assert catalog.ask("agreement", "label other type_r mean_difference") == [("a", "b", 0.5, 0.066667)]
    assert catalog.ask("fit", "label median_fit_r lowest_fit_r worst_sample") == [("a", 0.8, 0.4, "m1")]
