"""Workbooks, Parquet, R files and frames in memory, and the limits on each format."""

import gzip

import anndata
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pytest
import rdata
import xlsxwriter

from deconvdb import limits
from deconvdb.data.formats import delimited
from deconvdb.data.formats import text as text_format
from deconvdb.data.read import read_bulk, read_cells, read_signature
from deconvdb.errors import InputError
from tests.data.files import GENES, ROWS, SAMPLES, VALUES, annotated, assert_clean, frame, text

PANDAS = frame(VALUES, GENES, SAMPLES)
POLARS = pl.DataFrame({"gene": GENES, **dict(zip(SAMPLES, VALUES.T, strict=True))})
CELLS = [ROWS[0], *([gene, *row] for gene, row in zip(GENES, VALUES.tolist(), strict=True))]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return path


@pytest.mark.parametrize(
    "source",
    [
        PANDAS,
        PANDAS.reset_index(names="symbol"),
        PANDAS.reset_index(names="symbol").set_axis([7, 3, 9, 4]),
        PANDAS.astype("Float64").assign(Length=900),
        PANDAS.T.rename_axis("sample"),
        PANDAS.assign(**{"Unnamed: 4": np.nan}),
        POLARS,
        POLARS.lazy(),
        POLARS.cast(pl.String),
        POLARS.with_columns(pl.col("gene").cast(pl.Categorical), tags=[1, 2], coding=True),
        anndata.AnnData(PANDAS.T),
    ],
)
def test_objects_in_memory(source):
    assert_clean(read_bulk(source))


def test_the_users_frame_is_left_alone():
    given = PANDAS.iloc[::-1].copy()
    assert_clean(read_bulk(given))
    pd.testing.assert_frame_equal(given, PANDAS.iloc[::-1])


def test_a_frame_without_gene_names_loses_no_sample_to_them():
    with pytest.raises(InputError, match="no column that names its rows"):
        read_bulk(pd.DataFrame({"a": [50, 70, 90], "b": [60, 80, 10]}))


def test_parquet_from_either_library(tmp_path):
    POLARS.write_parquet(tmp_path / "a[1].parquet")
    PANDAS.to_parquet(tmp_path / "b.parquet")
    assert_clean(read_bulk(tmp_path / "a[1].parquet"))
    assert_clean(read_bulk(tmp_path / "b.parquet"))


def test_a_workbook_with_a_title_and_a_sheet_of_remarks(tmp_path):
    assert_clean(read_bulk(workbook(tmp_path / "a.xlsx", about=[["Read me"]], data=[["Table S1"], [], *CELLS])))


def test_a_workbook_keeps_every_digit(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["gene", 7], ["A", 1.234e-12], ["B", 123.456789012345], ["C", 5]])
    bulk = read_bulk(path)
    assert (bulk.samples.tolist(), bulk.values.ravel().tolist()) == (["7"], [1.234e-12, 123.456789012345, 5])


def test_one_of_several_sheets_must_be_named(tmp_path):
    path = workbook(tmp_path / "a.xlsx", counts=CELLS[:3], tpm=CELLS)
    with pytest.raises(InputError, match=r"'counts', 'tpm'. Set sheet"):
        read_bulk(path)
    with pytest.raises(InputError, match="Did you mean 'tpm'"):
        read_bulk(path, sheet="TPM")
    assert_clean(read_bulk(path, sheet="tpm"))


def test_text_that_calls_itself_xls(write):
    assert_clean(read_bulk(write(text(), "expression.xls")))


def test_r_files(tmp_path):
    rdata.write_rds(tmp_path / "a.rds", PANDAS)
    rdata.write_rda(tmp_path / "b.RData", {"first": PANDAS * 2, "second": PANDAS, "note": "text"})
    rdata.write_rds(tmp_path / "c.rds", VALUES)
    assert_clean(read_bulk(tmp_path / "a.rds"))
    assert_clean(read_bulk(tmp_path / "b.RData", sheet="second"))
    with pytest.raises(InputError, match="several objects: 'first', 'second'"):
        read_bulk(tmp_path / "b.RData")
    with pytest.raises(InputError, match="row and column names"):
        read_bulk(tmp_path / "c.rds")


def test_a_signature_and_its_variability_are_joined_by_name():
    spread = PANDAS.iloc[::-1, ::-1] / 10
    signature = read_signature(PANDAS, variability=spread, basis="cell")
    np.testing.assert_allclose(signature.spread, VALUES / 10)
    assert (signature.cell_types.tolist(), signature.basis) == (SAMPLES, "cell")
    with pytest.raises(InputError, match="lacks 'TP53'"):
        read_signature(PANDAS, variability=spread.iloc[1:])


@pytest.mark.parametrize("extension", ["tsv.gz", "xlsx", "parquet", "rds", "rda", "h5ad", "h5", "mtx"])
@pytest.mark.parametrize("content", [b"", b"\x00\x01garbage\xff" * 20, gzip.compress(text().encode())[:-12]])
def test_a_damaged_file_is_named(write, extension, content):
    with pytest.raises(InputError, match=f"broken.{extension}"):
        read_bulk(write(content, f"broken.{extension}"))


def test_a_missing_file_suggests_its_neighbour(write):
    with pytest.raises(InputError, match=r"does not exist. Did you mean 'bulk.tsv'"):
        read_bulk(write(text(), "bulk.tsv").with_name("bulk.csv"))


def test_text_past_the_limit_is_refused_before_it_is_parsed(write, monkeypatch):
    monkeypatch.setattr(limits, "MATRIX_VALUES", 5_000)
    monkeypatch.setattr(text_format, "_RUN_CHARACTERS", 500)
    monkeypatch.delattr(delimited._Body, "parse")
    with pytest.raises(InputError, match="values, and the limit is 5,000"):
        read_bulk(write(text([ROWS[0], *([f"G{n}", 1, 2, 3] for n in range(30_000))])))


def test_too_many_samples(write):
    count = limits.SAMPLES + 1
    with pytest.raises(InputError, match="100,001 samples"):
        read_bulk(write(text([["gene", *(f"s{n}" for n in range(count))], ["A", *[1] * count]])), samples_in="columns")


def test_sizes_that_a_small_file_declares_are_refused(tmp_path, write):
    with pytest.raises(InputError, match="limit"):
        read_cells(write("%%MatrixMarket matrix coordinate integer general\n20000 900000 9000000000\n", "matrix.mtx"))

    annotated().write_h5ad(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "a") as file:
        file["X"].attrs["shape"] = (10**10, 200)
    with pytest.raises(InputError, match="10,000,000,000 cells"):
        read_cells(tmp_path / "a.h5ad")

    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "gene")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="cells in one sheet"):
        read_bulk(tmp_path / "a.xlsx")
