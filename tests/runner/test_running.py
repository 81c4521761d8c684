"""What a run stores, what it reuses, and what a changed spec replaces."""

import json
import shutil

import numpy as np
import pytest

import deconvdb
from deconvdb.interface.registry import method_names
from tests.inputs import FIXTURE, load_proportions, real
from tests.specs import all_estimates, ask, measured, method_file, run_here, simulated

VIEWS = ("runs", "estimates", "metrics", "scores", "signature_genes", "diagnostics")


def test_only_what_is_missing_is_computed(tmp_path):
    assert run_here(simulated(replicates=2), tmp_path).computed == 2
    before, files = all_estimates(tmp_path), sorted((tmp_path / "data").iterdir())
    again = run_here(simulated(replicates=2), tmp_path)
    assert (again.computed, again.revision) == (0, 1) and sorted((tmp_path / "data").iterdir()) == files
    more = run_here(simulated(["music", "nnls"], replicates=2), tmp_path)
    assert (more.computed, more.reused, more.revision) == (2, 2, 2)
    assert [row for row in all_estimates(tmp_path) if "nnls" in row] == before
    assert run_here(simulated(name="another"), tmp_path).computed == 0


def test_an_edited_input_leaves_no_stale_row(tmp_path):
    spec, db = measured(), tmp_path / "db"
    spec["datasets"]["signature"]["path"] = str(path := shutil.copy(FIXTURE / "signature.tsv", tmp_path / "s.tsv"))
    run_here(spec, db)
    [old] = ask(db, "SELECT run_id FROM runs")
    path.write_text(path.read_text().replace("25305.16", "5305.16"))
    assert run_here(spec, db).computed == 1
    for view in VIEWS:
        [new] = ask(db, f"SELECT DISTINCT run_id FROM {view}")
        assert new != old
    assert ask(db, "SELECT run_id FROM all_runs WHERE revision = 1") == [old]


def test_the_number_of_workers_changes_nothing(tmp_path):
    spec = simulated(["nnls", "music", "cibersort"], simulate={"variation": {"grid": ["small", "large"]}}, replicates=2)
    for jobs in (1, 2):
        assert deconvdb.run(spec, tmp_path / str(jobs), jobs=jobs).succeeded
    assert all_estimates(tmp_path / "1") == all_estimates(tmp_path / "2") != []


def test_stored_metrics_are_those_of_the_stored_estimates(tmp_path):
    run_here(simulated(["nnls", "music"]), tmp_path)
    rows = ask(
        tmp_path,
        """SELECT any_value(value), sqrt(avg((estimate - if(m.basis = 'cell', truth, truth_rna)) ** 2))
           FROM metrics m JOIN estimates e ON m.run_id = e.run_id AND coalesce(m.sample, e.sample) = e.sample
               AND coalesce(m.cell_type, e.cell_type) = e.cell_type
           WHERE metric = 'rmsd' GROUP BY m.run_id, level, m.basis, m.sample, m.cell_type""",
    )
    assert len(rows) == 2 * 2 * (1 + 4 + 12)
    np.testing.assert_allclose(*np.transpose(rows), atol=1e-14)


def test_report_22_cell_and_rna_shares_are_stored_apart_and_outputs_are_named(tmp_path):
    run_here(simulated(reference={"dataset": "tissue", "normalization": {"grid": ["cell", "cpm"]}}), tmp_path)
    better = "SELECT output, arg_min(s.basis, rmsd) FROM runs JOIN scores s USING (run_id) GROUP BY ALL ORDER BY ALL"
    assert ask(tmp_path, better) == [("cell", "cell"), ("rna", "rna")]


def test_a_held_out_donor_has_no_cell_in_the_reference(tmp_path):
    spy = method_file(tmp_path, "spy", "raise UnsuitableError(str(len(set(reference.cells.subjects))))")
    run_here(simulated([spy], simulate={"mixing": {"grid": ["held_out", "ideal"]}}), tmp_path / "db")
    assert ask(tmp_path / "db", "SELECT message FROM runs ORDER BY variant") == [("2",), ("4",)]


def test_mixtures_are_paired_across_references_and_a_missing_type_counts_as_zero(tmp_path):
    run_here(simulated(reference={"dataset": "tissue", "drop_types": {"grid": [[], ["B1"]]}}), tmp_path)
    assert ask(tmp_path, "SELECT count(DISTINCT (sample, cell_type, truth, truth_rna)) FROM estimates") == [(48,)]
    missing = "FROM {} WHERE contains(variant, 'B1') AND cell_type = 'B1'"
    assert ask(tmp_path, "SELECT DISTINCT estimate " + missing.format("estimates")) == [(0,)]
    assert ask(tmp_path, "SELECT DISTINCT value " + missing.format("metrics") + " AND metric = 'pearson'") == [(None,)]


def test_reference_size_markers_and_gene_restriction_do_what_they_say(tmp_path):
    spy = method_file(
        tmp_path,
        "spy",
        "cells = reference.cells\nraise UnsuitableError(f'{len(cells)} {len(set(cells.subjects))}"
        " {len(reference.markers(bulk.genes).genes)}')",
    )
    choice = {"dataset": "tissue", "cells_per_type": 2, "subjects": 1, "markers": {"per_type": 7}}
    run_here(simulated([spy], reference=choice), tmp_path / "db")
    assert ask(tmp_path / "db", "SELECT message FROM runs") == [("8 1 28",)]
    spec = measured(genes={"dataset": "markers", "top": 5})
    spec["datasets"]["markers"] = {"kind": "markers", "path": str(FIXTURE / "markers.tsv")}
    run_here(spec, tmp_path / "db")
    assert ask(tmp_path / "db", "SELECT count(*) FROM signature_genes") == [(20,)]


def test_coarse_types_are_sums_on_both_sides(tmp_path):
    run_here(measured(score={"grid": [{}, {"groups": {"C": ["C1", "C2"]}}]}), tmp_path)
    sums = "SELECT sum(estimate), sum(truth), count(*) FROM estimates WHERE cell_type LIKE 'C%' GROUP BY variant"
    coarse, fine = sorted(ask(tmp_path, sums), key=lambda row: row[2])
    assert coarse == pytest.approx((*fine[:2], fine[2] / 2))


def test_calibration_samples_are_scored_for_no_method(tmp_path):
    run_here(measured(["abis", "nnls"], calibration=["S01", "S02", "S03", "S04"]), tmp_path)
    assert ask(tmp_path, "SELECT min(sample) FROM estimates") == [("S05",)]
    assert ask(tmp_path, "SELECT method, calibrated FROM runs ORDER BY ALL") == [("abis", True), ("nnls", False)]


def test_components_get_the_same_names_from_the_truth_and_from_markers(tmp_path):
    run_here(measured(["celldistinguisher"], score={"match": {"grid": ["truth", "reference", "none"]}}), tmp_path)
    by_matching = "SELECT cell_type, sample, estimate FROM estimates WHERE variant = 'match={}' ORDER BY ALL"
    assert ask(tmp_path, by_matching.format("truth")) == ask(tmp_path, by_matching.format("reference"))
    scored = "SELECT matching FROM runs SEMI JOIN scores USING (run_id) ORDER BY ALL"
    assert ask(tmp_path, scored) == [("reference",), ("truth",)]


def test_report_5_all_methods_run_or_are_skipped_with_a_reason(tmp_path):
    summary = run_here(measured(samples=["S01"]) | {"methods": "all"}, tmp_path)
    outcomes = {method: rest for method, *rest in ask(tmp_path, "SELECT method, status, message FROM runs")}
    assert sorted(outcomes) == method_names() and not summary.statuses["failed"]
    assert outcomes["nnls"] == ["ok", None] and "single cells" in outcomes["music"][1]
    assert outcomes["linseed"][0] == "skipped" and "samples" in outcomes["linseed"][1]


def test_a_consensus_reuses_stored_runs_and_shows_only_itself(tmp_path):
    first = run_here(simulated(["consensus"]), tmp_path)
    assert first.computed > 2 and ask(tmp_path, "SELECT method, status FROM runs") == [("consensus", "ok")]
    parts = [name for (name,) in ask(tmp_path, "SELECT unnest((params->'methods')::VARCHAR[]) FROM runs")]
    assert run_here(simulated(parts, name="parts"), tmp_path).computed == 0


def test_a_set_that_is_not_here_skips_its_scenarios_only(cli, tmp_path):
    spec = measured()
    spec["datasets"]["lm22"] = {"id": "LM22"}
    spec["scenarios"].append({"name": "lm22", "bulk": "bulk", "reference": "lm22"})
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    status, _, err = cli("run", "spec.json")
    assert status == 0 and "1 ok, 1 skipped" in err and "DECONVDB_DATA" in err


def test_a_spec_matches_the_original_programs(tmp_path):
    run_here(measured([{"method": "cibersort", "params": {"quantile_normalize": False}}]), tmp_path)
    ours = np.reshape(ask(tmp_path, "SELECT estimate FROM estimates ORDER BY cell_type, sample"), (4, 16))
    np.testing.assert_allclose(ours, load_proportions(FIXTURE / "expected" / "cibersort_exact.tsv").values, atol=1e-6)


def test_real_bulk_and_a_cross_study_simulation(tmp_path):
    flow = real("data/bulk/GSE107011")
    spec = {
        "name": "real",
        "datasets": {
            "pbmc": {"kind": "bulk", "path": flow / "expression.tsv.gz", "truth": flow / "proportions.tsv"},
            "abis": {"kind": "signature", "path": real("data/signatures/ABIS_RNAseq.tsv")},
            "baron": {"kind": "cells", "path": real("data/cells/pancreas_baron_2k.h5ad")},
            "segerstolpe": {"kind": "cells", "path": real("data/cells/pancreas_segerstolpe_2k.h5ad")},
        },
        "scenarios": [
            {"name": "flow", "bulk": "pbmc", "reference": "abis"},
            {
                "name": "cross-study",
                "simulate": {"cells": "baron", "dirichlet": {"alpha": 5.4, "beta": 3.5, "gamma": 1.1, "delta": 0.5}},
                "reference": "segerstolpe",
            },
        ],
        "methods": ["nnls", "music", "cibersort"],
    }
    assert run_here(spec, tmp_path).statuses == {"ok": 5, "skipped": 1}
    [(r,)] = ask(tmp_path, "SELECT mean_type_r FROM scores WHERE scenario = 'flow' AND method = 'cibersort'")
    assert r == pytest.approx(0.78, abs=0.005)
