"""Delimited text, saved in the ways that people and programs save it."""

import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deconvdb.data.formats import text as text_format
from deconvdb.data.read import read_bulk, read_proportions, read_reference
from deconvdb.errors import InputError
from tests.data.files import GENES, ROWS, SAMPLES, VALUES, assert_clean, text

HEADER, *BODY = ROWS
QUOTED = [[f'"{cell}"' for cell in row] for row in ROWS]
R_STYLE = [QUOTED[0][1:], *([f'"{row[0]}"', *row[1:]] for row in BODY)]
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)

SAME_TABLE = {
    "tabs": text(),
    "commas": text(separator=","),
    "commas and spaces": text(QUOTED, ", "),
    "semicolons and decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text(QUOTED, ",").replace(".", ","),
    "thousands commas": text().replace("1200.5", "1,200.5").replace("45000", "45,000"),
    "thousands points": text().replace(".", ",").replace("1200,5", "1.200,5").replace("45000", "45.000"),
    "thousands spaces": text().replace("45000", "45\u00a0000"),
    "exponent": text().replace("45000", "4.5E+04"),
    "BOM": text().encode("utf-8-sig"),
    "UTF-16": text(end="\r\n").encode("utf-16"),
    "CR": text(end="\r"),
    "no last line end": text().rstrip(),
    "stray spaces": text(separator=" \t ", end=" \n"),
    "trailing separators": text(end="\t\t\n") + "\t\t\t\t\t\n",
    "trailing separator on data rows": text([["", *SAMPLES]]) + text(BODY, end="\t\n"),
    "empty first column": text([["", *row] for row in ROWS]),
    "empty column between": text([[*row[:2], "", *row[2:]] for row in ROWS]),
    "title and blank rows": "Table S1, final; v2\n\n" + text(ROWS[:3]) + "\n  \n" + text(ROWS[3:]),
    "metadata rows": "Exported by:\tme\nRows:\t4\n" + text(),
    "comments": "# made by a pipeline\n" * 300 + text() + "# end\n",
    "header as a comment": "#" + text(),
    "group row above": text([["", "ctrl", "ctrl", "case"], *ROWS]),
    "units row below": text([HEADER, ["", "TPM", "TPM", "TPM"], *BODY]),
    "row of conditions": text([HEADER, ["Condition", "ctrl", "ctrl", "case"], *BODY]),
    "total row": text([*ROWS, ["Total", *VALUES.sum(axis=0)]]),
    "total column": text([[*row, last] for row, last in zip(ROWS, ["Total", *VALUES.sum(axis=1)], strict=True)]),
    "R's short header": text(R_STYLE),
    "R's spaces": text(R_STYLE, " "),
    "R's row numbers": text([["", *HEADER], *([n, *row] for n, row in enumerate(BODY, 1))], ","),
    "genes last": text([[*row[1:], row[0]] for row in ROWS]),
    "genes out of order": text([HEADER, *BODY[::-1]]),
    "description with separators": text([[row[0], '"kinase, alpha"', *row[1:]] for row in ROWS], ","),
    "featureCounts": '# Program:featureCounts v2; Command:"featureCounts" "-a"\n'
    + text([["Geneid", "Chr", "Start", "End", "Strand", "Length", *SAMPLES]])
    + text([[row[0], 22, 100 + n, 900 + n, "+", 800, *row[1:]] for n, row in enumerate(BODY)]),
    "counters": text([HEADER, ["N_unmapped", 9, 9, 9], *BODY, ["__no_feature", 5, 5, 5], ["ambiguous", 1, 2, 3]]),
    "GCT 1.2": "#1.2\n56202\t3\n" + text([["Name", "Description", *SAMPLES], *([r[0], "na", *r[1:]] for r in BODY)]),
    "GCT 1.3": "#1.3\n4\t3\t1\t1\n"
    + text([["id", "score", *SAMPLES], ["age", "na", 40, 50, 60], *([row[0], 7, *row[1:]] for row in BODY)]),
    "GEO series matrix": '!Series_title\t"x"\n\n!Sample_age\t1\t2\t3\n!series_matrix_table_begin\n'
    + text([['"ID_REF"', *QUOTED[0][1:]], *BODY])
    + "!series_matrix_table_end\n",
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(write, form):
    assert_clean(read_bulk(write(SAME_TABLE[form])))


@pytest.mark.parametrize("form", ["tabs", "semicolons and decimal commas", "UTF-16", "thousands commas", "counters"])
def test_the_length_of_a_run_changes_nothing(write, monkeypatch, form):
    monkeypatch.setattr(text_format, "_RUN_CHARACTERS", 5)
    assert_clean(read_bulk(write(SAME_TABLE[form])))


def test_compressed_text_whose_later_rows_are_shorter(write, monkeypatch):
    monkeypatch.setattr(text_format, "_RUN_CHARACTERS", 500)
    rows = [["gene", "a", "b"], *([f"G{n:04}", n, 10**12 if n < 30 else 1] for n in range(2000))]
    bulk = read_bulk(write(gzip.compress(text(rows).encode()), "bulk.TSV.GZ"))
    np.testing.assert_array_equal(bulk.values, [row[1:] for row in rows[1:]])


def test_samples_in_rows(write):
    path = write(text(zip(*ROWS, strict=True)).replace("gene", "sample"))
    assert_clean(read_bulk(path))
    path = write(text(zip(*ROWS, strict=True)))
    assert_clean(read_bulk(path, samples_in="rows"))
    assert_clean(read_bulk(path, known_genes=["tp53", "CD3E", "GZMB"]))


def test_an_open_orientation_is_asked_for(write):
    path = write(text([["", *(f"x{n}" for n in range(150))], *([f"y{n}", *[50] * 150] for n in range(120))]))
    with pytest.raises(InputError, match="samples_in"):
        read_bulk(path)
    assert read_bulk(path, samples_in="columns").values.shape == (120, 150)


@pytest.mark.parametrize("corner", ["gene", "", "whatever"])
def test_numbered_samples_stay_as_typed(write, corner):
    bulk = read_bulk(write(text([[corner, "001", "002", "010"], *BODY])))
    assert bulk.samples.tolist() == ["001", "002", "010"]
    assert bulk.genes.tolist() == GENES


def test_numeric_gene_ids_are_no_sample(write):
    bulk = read_bulk(write("code\ta\tb\n7157\t10\t20\n0916\t30\t40\n"))
    assert bulk.genes.tolist() == ["0916", "7157"]
    assert bulk.values.tolist() == [[30, 40], [10, 20]]


@pytest.mark.parametrize("name", ["Start", "End", "Total", "sample"])
def test_a_sample_named_like_an_annotation_stays(write, name):
    assert read_bulk(write(text([["gene", "a", name, "b"], *BODY]))).samples.tolist() == ["a", name, "b"]


def test_htseq_without_a_header_is_named_after_its_file(write):
    bulk = read_bulk(write("A1BG\t12\nA2M\t0\nTP53\t700\n__no_feature\t99\n", "liver.counts"))
    assert (bulk.samples.tolist(), bulk.values.ravel().tolist(), bulk.units) == (["liver"], [12, 0, 700], "counts")


def test_a_quantifiers_columns_are_one_sample(write):
    path = write(
        "Name\tLength\tEffectiveLength\tTPM\tNumReads\nA\t900\t700.5\t400.5\t12\nB\t500\t300\t99\t300\n", "q.sf"
    )
    assert read_bulk(path).values.tolist() == [[400.5], [99]]
    assert read_bulk(path, units="counts").values.tolist() == [[12], [300]]


@pytest.mark.parametrize(("mark", "other"), [",.", ".,"])
def test_a_mark_that_may_group_thousands_is_asked_for(write, mark, other):
    path = write(text([["gene", "a"], *([f"G{n:03}", 50] for n in range(300)), ["Z", f"1{mark}234"]]))
    with pytest.raises(InputError, match=f"'1{mark}234'.*Set decimal"):
        read_bulk(path)
    assert read_bulk(path, decimal=mark).values[-1, 0] == 1.234
    assert read_bulk(path, decimal=other).values[-1, 0] == 1234


def test_three_decimals_throughout_are_decimals(write):
    assert read_bulk(write("gene\ta\nA\t120.500\nB\t7.125\nC\t0\n")).values.ravel().tolist() == [120.5, 7.125, 0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text().replace("7.25", "about 7"), "'about 7' for 'CD3E' in column '001'"),
        (text().replace("7.25", "7,25"), "'7,25' for 'CD3E'.*decimal"),
        (text().replace("45000", "NA"), "missing value for gene 'CD3E' in sample 'b 2'"),
        (text().replace("45000", "Inf"), "infinite value for gene 'CD3E' in sample 'b 2'"),
        (text().replace("880", "-880"), "negative value -880 for gene 'NA' in sample 'S3'"),
        (text()[:-4], "missing value for gene 'TP53' in sample 'S3'"),
        (text().replace("\t880", "\t880\t5"), "5 cells in the row of 'NA', and 4 in its header"),
        (text().replace("S3", "001"), "more than one sample: '001'"),
        (text().replace("\tS3", ""), "column 4, which has no name"),
        (text().replace("CD3E", '"CD3E'), "quotation mark"),
        ("gene\ta\nA\tlow\nB\t50\nC\t60\nD\t70\n", "'low' for 'A'"),
        ("gene\ta\tb\nA\tlow\tlow\nB\t50\t1\nC\t60\t2\nD\t70\t3\n", "'low' for 'A'"),
        ("gene\ta\tb\nA\t9\t<LOD\nB\t50\t<LOD\nC\t60\t<LOD\nD\t70\t3\n", "'<LOD' for 'A' in column 'b'"),
        (text([["", *row[1:]] for row in ROWS]), "no names for its rows"),
        (text(BODY), "Add a first row that names the columns"),
        (text([HEADER]), "no rows"),
        ("a\tb\n1.5\t2\n3.5\t4\n", "no column that names its rows"),
        ("gene\tsample\tcount\nA\ts1\t5\nB\ts1\t6\nA\ts2\t7\nB\ts2\t8\n", "Pivot"),
        ("\n \n", "is empty"),
        (text().replace("S3", "Müller").encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_faults_are_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read_bulk(write(content))


names = st.text("abcXYZ019 ,;'\"=-/<é", min_size=1, max_size=6).map(lambda name: f"x{name}".strip())


@reusing_files
@given(
    genes=st.lists(names, min_size=4, max_size=8, unique=True),
    samples=st.lists(names, min_size=1, max_size=4, unique=True),
    separator=st.sampled_from("\t,;"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_what_a_csv_writer_wrote_is_read_back(write, genes, samples, separator, quoting, end):
    values = np.random.default_rng(len(genes)).lognormal(6, 1, (len(genes), len(samples)))
    buffer = io.StringIO()
    rows = [["gene", *samples], *([gene, *row] for gene, row in zip(genes, values.tolist(), strict=True))]
    csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator=end).writerows(rows)
    bulk = read_bulk(write(buffer.getvalue()))
    assert (bulk.genes.tolist(), bulk.samples.tolist()) == (sorted(genes), samples)
    np.testing.assert_array_equal(bulk.values, values[np.argsort(genes)])


cells = st.sampled_from(
    ["", "gene", "cell_type", "sample", "Total", "A", "B", "0", "1", "2.5", "1,234", "-3", "NA", '"', "#", "inf"]
)


@reusing_files
@given(rows=st.lists(st.lists(cells, max_size=4), max_size=6), separator=st.sampled_from("\t,; "))
def test_any_text_is_read_or_refused_by_a_check(write, rows, separator):
    path = write(text(rows, separator))
    for read in (read_bulk, read_reference, read_proportions):
        try:
            found = read(path)
        except InputError as error:
            assert error.__cause__ is None
        else:
            assert len(found.samples if read is read_proportions else found.genes)
