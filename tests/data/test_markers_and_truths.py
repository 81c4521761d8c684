import numpy as np
import pandas as pd
import pytest

from deconvdb.data.read import read_markers, read_proportions, read_reference, read_sample_table
from deconvdb.data.tables import Markers, Signature
from deconvdb.errors import InputError
from tests.data.files import GENES, VALUES, frame, text

MARKERS = {"B": ["MS4A1", "CD79A", "CD19"], "T": ["CD3E", "CD3D"]}
PAIRS = [(gene, cell_type) for cell_type, genes in MARKERS.items() for gene in genes]
SAMPLES = ["001", "453W", "s-3"]
TRUTH = pd.DataFrame({"B": [0.25, 0.5, 0.0], "T": [0.75, 0.5, 1.0]}, index=SAMPLES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("long.tsv", text([("gene", "cell_type"), *PAIRS, PAIRS[0]])),
        ("title.csv", "My markers\n\n" + text([("Cell Type", "Symbol"), *(pair[::-1] for pair in PAIRS)], ";")),
        ("bare.tsv", text(PAIRS)),
        ("ranked.tsv", text([("gene", "cell_type", "rank"), *[(*pair, n) for n, pair in enumerate(PAIRS)][::-1]])),
        (
            "seurat.csv",
            text([("", "p_val", "avg_log2FC", "cluster", "gene")], ",")
            + text([(f"{gene}.1", 0, 2.5, kind, gene) for gene, kind in PAIRS] + [("LYZ", 0, -1, "T", "LYZ")], ","),
        ),
        ("wide.csv", "B,T\nMS4A1,CD3E\nCD79A,CD3D\nCD19,\n"),
        ("wide_from_r.csv", '"","B","T"\n"1","MS4A1","CD3E"\n"2","CD79A","CD3D"\n"3","CD19",NA\n'),
        ("sets.gmt", text([[kind, "a description", *genes] for kind, genes in MARKERS.items()])),
    ],
)
def test_marker_lists(write, name, content):
    markers = read_reference(write(content, name))
    assert isinstance(markers, Markers)
    assert {kind: markers.of(kind).tolist() for kind in set(markers.cell_types)} == MARKERS


def test_markers_in_memory():
    for source in (MARKERS, pd.DataFrame(PAIRS, columns=["gene", "cell_type"])):
        markers = read_reference(source)
        assert list(zip(markers.genes, markers.cell_types, strict=True)) == PAIRS
        assert read_reference(markers) is markers


def test_a_signature_is_no_marker_list():
    table = frame(VALUES, GENES, ["B", "NK", "T"])
    with pytest.raises(InputError, match="not a list of markers"):
        read_markers(table)
    for source in (
        table,
        table.assign(cell_type=["B", "B", "T", "NK"]).rename_axis("gene"),
        table.T.rename_axis("cell_type"),
    ):
        signature = read_reference(source, cell_type_column="cell_type", layer=None, purified=False)
        assert isinstance(signature, Signature)
        np.testing.assert_array_equal(signature.values, VALUES)
    with pytest.raises(InputError, match="holds a signature, to which subject_column does not apply"):
        read_reference(table, subject_column="donor")


@pytest.mark.parametrize(
    "content",
    [
        TRUTH.to_csv(),
        TRUTH.T.to_csv(),
        TRUTH.iloc[::-1].to_csv(sep=";", decimal=","),
        (TRUTH * 100).to_csv().encode("utf-8-sig"),
        TRUTH.map("{:.0%}".format).to_csv(),
        TRUTH.assign(Total=1.0, site="Oslo").to_csv(),
        TRUTH.set_axis(["X001", "/runs/453W.bam", "S.3"]).T.to_csv(),
        TRUTH.rename_axis("sample").melt(var_name="cell_type", ignore_index=False).to_csv(),
    ],
)
def test_truths_are_joined_by_name(write, content):
    truth = read_proportions(write(content), samples=SAMPLES)
    assert (truth.samples.tolist(), truth.cell_types.tolist()) == (SAMPLES, ["B", "T"])
    np.testing.assert_array_equal(truth.values, TRUTH.T)


def test_without_samples_the_sums_show_the_orientation():
    assert read_proportions(TRUTH).samples.tolist() == read_proportions(TRUTH.T).samples.tolist() == SAMPLES


def test_samples_named_like_comments(write):
    samples = ["#1", "#2", "!3"]
    assert read_proportions(write(TRUTH.set_axis(samples).to_csv())).samples.tolist() == samples


def test_an_unmeasured_sample_is_nan_with_a_note():
    truth = read_proportions(TRUTH, samples=["new", "453W"])
    np.testing.assert_array_equal(truth.values, [[np.nan, 0.5], [np.nan, 0.5]])
    assert "'new'" in truth.notes[0]


def test_small_percentages_can_be_declared():
    np.testing.assert_array_equal(read_proportions(TRUTH, units="percent").values, TRUTH.T / 100)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TRUTH.set_axis(["a", "b", "c"]), "no sample in common.*'001'.*'a'"),
        (TRUTH.replace(0.25, 25), "looks like fractions.*25 for 'B' in sample '001'"),
        (TRUTH.replace(0.25, -0.25), "-0.25 for 'B' in sample '001'"),
        (TRUTH * 500, "not counts"),
        (TRUTH.set_axis(["001", "001", "s-3"]), "more than one sample: '001'"),
    ],
)
def test_truths_that_cannot_be_right(table, message):
    with pytest.raises(InputError, match=message):
        read_proportions(table, samples=SAMPLES)


def test_estimates_made_elsewhere_stay_as_they_are():
    np.testing.assert_array_equal(read_sample_table(TRUTH * 500 - 9, SAMPLES[::-1]).values, TRUTH[::-1].T * 500 - 9)
