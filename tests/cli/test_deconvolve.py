"""`deconvolve`, from the command line and from Python."""

import shutil
import zipfile

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import deconvdb
from deconvdb import deconvolve
from tests.inputs import FIXTURE, fixture_cells, load_proportions
from tests.specs import ask

BULK, SIGNATURE = FIXTURE / "bulk.tsv.gz", FIXTURE / "signature.tsv"


@pytest.fixture
def bulk():
    return pd.read_csv(BULK, sep="\t", index_col=0)


@pytest.fixture
def signature():
    return pd.read_csv(SIGNATURE, sep="\t", index_col=0)


@pytest.fixture
def atlas():
    cells = fixture_cells()
    labels = pd.DataFrame({"cell_type": cells.cell_types, "subject": cells.subjects}, index=cells.names)
    return anndata.AnnData(cells.matrix(), obs=labels, var=pd.DataFrame(index=cells.genes))


def values(frame):
    return frame.drop("sample").to_numpy()


def test_two_files_to_a_table_a_plot_and_the_catalogue(cli, tmp_path, atlas):
    atlas.write_h5ad("atlas.h5ad")
    arguments = ("deconvolve", BULK, "--reference", "atlas.h5ad", "--method", "music")
    status, out, err = cli(*arguments, "--out", "new/x.tsv", "--plot", "x.png", "--fit", "fit.csv")
    assert (status, out) == (0, "") and "shares of cells" in err and "unexplained" in err
    table = pl.read_csv("new/x.tsv", separator="\t")
    assert table.columns == ["sample", "A", "B", "C1", "C2"] and len(pl.read_csv("fit.csv")) == 16
    np.testing.assert_allclose(values(table).T, load_proportions(FIXTURE / "expected" / "music.tsv").values, atol=1e-8)
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")
    assert cli(*arguments, "--format", "tsv").out == (tmp_path / "new" / "x.tsv").read_text()
    assert ask("results", "SELECT count(*) FROM estimates") == [(64,)]
    assert_frame_equal(deconvolve(BULK, atlas, "music").proportions, table)


def test_frames_keep_the_users_order_and_nothing_is_written(bulk, signature, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain = deconvolve(BULK, SIGNATURE).proportions
    turned = deconvolve(bulk.iloc[::-1, ::-1], pl.from_pandas(signature.iloc[:, ::-1].reset_index())).proportions
    assert_frame_equal(turned, plain.reverse().select("sample", "C2", "C1", "B", "A"))
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("method", ["consensus", "cibersortx"])
def test_stored_and_unstored_results_are_the_same(bulk, atlas, tmp_path, method):
    assert_frame_equal(
        deconvolve(bulk, atlas, method, db=tmp_path).proportions, deconvolve(bulk, atlas, method).proportions
    )
    atlas.X.data[::7] += 5
    assert_frame_equal(
        deconvolve(bulk, atlas, method, db=tmp_path).proportions, deconvolve(bulk, atlas, method).proportions
    )


def test_intervals_are_written_beside_the_table(cli, atlas):
    atlas.write_h5ad("atlas.h5ad")
    assert cli("deconvolve", BULK, "--reference", "atlas.h5ad", "--intervals", "0.9", "--out", "x.csv").status == 0
    intervals = pl.read_csv("x.intervals.csv")
    assert len(intervals) == 64 and (intervals["lower"] < intervals["upper"]).all()
    assert ask("results", "SELECT count(lower), count(upper) FROM estimates") == [(64, 64)]


def test_a_reference_free_method_needs_no_reference(cli):
    status, out, _ = cli("deconvolve", BULK, "--method", "toast", "--param", "n_types=3", "--format", "csv")
    assert status == 0 and out.startswith("sample,component 1,component 2,component 3\n")
    assert deconvolve(BULK, SIGNATURE, "celldistinguisher").proportions.columns == ["sample", "A", "B", "C1", "C2"]


@pytest.mark.parametrize(
    ("arguments", "status", "expected"),
    [
        (["--method", "cibersrt"], 2, "'cibersort'"),
        (["--method", "cibersort", "--param", "permutation=5"], 2, "'permutations'"),
        (["--method", "cibersort", "--param", "permutations=many"], 2, "a whole number"),
        (["--param", "oops"], 2, "NAME=VALUE"),
        (["--cell-type", "C3"], 2, "C3"),
        (["--intervals", "90"], 2, "0.9"),
        (["--out", "x.docx"], 2, ".xlsx"),
        (["--out", "./bulk.tsv.gz"], 2, "an input"),
        (["--out", "link.tsv"], 2, "an input"),
        (["--out", "x.tsv", "--fit", "x.tsv"], 2, "another output"),
        (["--method", "music"], 1, "single cells"),
    ],
)
def test_bad_requests(cli, tmp_path, arguments, status, expected):
    shutil.copy(BULK, "bulk.tsv.gz")
    (tmp_path / "link.tsv").hardlink_to("bulk.tsv.gz")
    ran = cli("deconvolve", "bulk.tsv.gz", "--reference", SIGNATURE, *arguments)
    assert ran.status == status and expected in ran.err, ran.err
    assert (tmp_path / "bulk.tsv.gz").read_bytes() == BULK.read_bytes()
    assert status == 1 or not (tmp_path / "results").exists()


def test_text_stays_text_in_every_format(cli, bulk, signature):
    bulk.rename(columns={"S01": "=1+1", "S02": "001"}).to_csv("bulk.csv")
    signature.rename(columns={"A": "<b>&'\"/..", "B": "sample"}).to_csv("signature.csv")
    for name in ("x.xlsx", "x.parquet", "x.csv"):
        assert cli("deconvolve", "bulk.csv", "--reference", "signature.csv", "--out", name).status == 0
    exact = pl.read_parquet("x.parquet")
    assert exact["sample"][:2].to_list() == ["=1+1", "001"] and exact.columns[1] == "<b>&'\"/.."
    assert_frame_equal(pl.read_excel("x.xlsx"), exact)
    with zipfile.ZipFile("x.xlsx") as workbook:
        assert b"<f>" not in workbook.read("xl/worksheets/sheet1.xml")
    assert pl.read_csv("x.csv")["sample"][0] == "'=1+1"


def test_a_true_type_that_the_reference_lacks_is_scored_but_not_shown(signature):
    whole, lacking = (
        deconvolve(BULK, each, "nnls", truth=FIXTURE / "rna_fractions.tsv")
        for each in (signature, signature.drop(columns="B"))
    )
    assert lacking.proportions.columns == ["sample", "A", "C1", "C2"]
    assert lacking.scores["rmsd"][0] > 2 * whole.scores["rmsd"][0]


def test_another_reference_is_another_experiment(bulk, signature, tmp_path):
    for types in (np.array(["A", "B"]), None):
        deconvolve(bulk, signature if types is None else signature[types], "nnls", cell_types=types, db=tmp_path)
    assert ask(tmp_path, "SELECT count(*) FROM runs") == [(2,)]


def test_a_gene_named_like_a_heading_is_kept_when_samples_are_in_rows(bulk, signature):
    bulk, signature = (frame.rename(index={"G101": "IDS"}) for frame in (bulk, signature))
    assert_frame_equal(
        deconvolve(bulk.T, signature, "nnls").proportions, deconvolve(bulk, signature, "nnls").proportions
    )


def test_report_2_a_type_of_one_cell_in_one_donor_is_kept_and_named(bulk, atlas):
    rare = (atlas.obs["cell_type"] == "C2").to_numpy()
    rare[np.argmax(rare)] = False
    result = deconvolve(bulk, atlas[~rare].copy(), "music")
    assert "C2" in result.proportions.columns and any("'C2'" in note for note in result.notes)


def test_report_4_an_empty_sample_is_named_and_the_others_finish(bulk, signature):
    bulk.loc[signature.index, "S03"] = 0
    result = deconvolve(bulk, signature, "nnls")
    assert result.proportions.filter(pl.col("A").is_null())["sample"].to_list() == ["S03"]
    assert any("'S03'" in note and "not estimated" in note for note in result.notes)


def test_report_5_too_few_samples_is_a_named_reason(bulk, atlas):
    with pytest.raises(deconvdb.UnsuitableError, match=r"at least \d samples"):
        deconvolve(bulk[["S01"]], atlas, "bisque")


def test_report_6_and_8_zero_and_inseparable_types_are_flagged(signature):
    mixed = signature[["A", "C1"]] @ np.array([[0.3, 0.6], [0.7, 0.4]])
    notes = " ".join(deconvolve(mixed, signature.assign(twin=signature["A"] * 1.01), "nnls").notes)
    assert "'A' and 'twin' have nearly the same profile" in notes and "'C2' (perhaps into 'C1')" in notes


def test_report_12_coverage_is_given_by_type_and_a_failed_fit_is_marked(bulk, signature):
    bulk["S05"] = np.random.default_rng(0).permutation(bulk["S05"].to_numpy())
    of_a = signature.index[signature.idxmax(axis=1) == "A"]
    result = deconvolve(bulk.drop(of_a[10:]), signature, "cibersort")
    assert dict(result.coverage.iter_rows()) == {"A": 10 / len(of_a), "B": 1, "C1": 1, "C2": 1}
    assert result.fit.filter(pl.col("flag").str.contains("unusable"))["sample"].to_list() == ["S05"]
    assert any("A 25%" in note for note in result.notes)


def test_report_19_scores_are_labelled_and_get_no_error():
    result = deconvolve(BULK, SIGNATURE, "dcq", truth=FIXTURE / "proportions.tsv")
    assert result.output == "score" and "not proportions" in repr(result)
    assert result.scores["rmsd"].to_list() == [None] and result.scores["mean_type_r"][0] > 0.5


def test_report_20_shares_are_closed_and_the_raw_total_is_kept():
    result = deconvolve(BULK, method="linseed", n_types=4)
    np.testing.assert_allclose(values(result.proportions).sum(axis=1), 1)
    totals = result.diagnostics.filter(name="raw_total")["value"].to_numpy()
    np.testing.assert_allclose(totals, values(result.raw).sum(axis=1))
    assert np.ptp(totals) > 1e-3


def test_report_21_negative_values_are_clipped_kept_and_flagged(signature):
    mixed = (signature @ np.array([[0.5], [0.1], [0.7], [-0.3]])).clip(lower=0)
    result = deconvolve(mixed, signature, "abis")
    assert result.proportions["C2"][0] == 0 and result.raw["C2"][0] < -0.15
    assert any("negative coefficients" in note for note in result.notes)


def test_report_25_unknown_content_shows_as_unexplained_signal(bulk):
    profiles = pd.read_csv(FIXTURE / "profiles.tsv.gz", sep="\t", index_col=0)
    whole, lacking = (deconvolve(bulk, each, "nnls").fit for each in (profiles, profiles.drop(columns="B")))
    assert lacking["unexplained"][1] > 2 * whole["unexplained"][1]


def test_report_29_no_scale_makes_the_solver_infeasible(bulk, signature):
    for scale in (1, 1e9):
        result = deconvolve(bulk * scale, signature * 1e3, "dwls")
        assert result.diagnostics.filter(name="converged")["value"].to_list() == [1] * 16


def test_report_30_weights_stay_finite_when_the_fit_is_exact(atlas):
    atlas.obs["subject"] = "one"
    summed = pd.DataFrame({"all": atlas.X.sum(axis=0)}, index=atlas.var_names)
    expected = atlas.obs["cell_type"].value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(values(deconvolve(summed, atlas, "music").proportions)[0], expected, atol=1e-8)
