"""Polars and pandas frames, Parquet files and Excel sheets."""

import re
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from deconvdb.data.formats.numbers import Notation, holds_numbers
from deconvdb.data.formats.table import Columns, Table, by_heading, label_columns, not_a_number
from deconvdb.data.formats.text import Run
from deconvdb.data.sizes import SHEET_CELLS, check_count, check_shape
from deconvdb.errors import InputError, listing, nearest

Frame = tuple[list[str], pl.DataFrame]
"""A frame with its headings apart, since they may repeat."""

_OPENING_ROWS = 200
_SHEET_EXTENT = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def from_polars(frame: pl.DataFrame) -> Frame:
    return [heading.strip() for heading in frame.columns], frame


def from_pandas(frame: Any) -> Frame:
    """The frame with its index as first columns, unless that only counts the rows."""
    import pandas as pd

    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    index = frame.index.to_frame()
    index.columns = [name or "" for name in frame.index.names]
    parts = [frame] if frame.index.equals(pd.RangeIndex(len(frame))) and not frame.index.name else [index, frame]
    header, columns = [], []
    for heading, cells in (item for part in parts for item in part.items()):
        if str(heading).startswith("Unnamed: ") and cells.isna().all():
            continue  # What pandas makes of a trailing separator.
        header.append(("_".join(map(str, heading)) if isinstance(heading, tuple) else str(heading)).strip())
        if pd.api.types.is_numeric_dtype(cells.dtype) and not pd.api.types.is_bool_dtype(cells.dtype):
            columns.append(pl.Series(str(len(header)), cells.to_numpy(np.float64, na_value=np.nan)))
        else:
            columns.append(pl.Series(str(len(header)), cells.astype("string").fillna("").tolist(), pl.String))
    return header, pl.DataFrame(columns)


def read_parquet(path: Path) -> Frame:
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    check_shape(str(path), scan.select(pl.len()).collect().item(), len(scan.collect_schema()) - 1)
    return from_polars(scan.collect())


def as_text(cells: pl.Series) -> list[str]:
    """The cells as they would be typed: empty where missing, and whole numbers without a point."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return [""] * len(cells)
    if cells.dtype.is_float():
        cells = cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String).fill_null("").str.strip_chars().to_list()


def text_columns(frame: Frame) -> Columns:
    header, data = frame
    return by_heading(header, [as_text(cells) for cells in data])


def frame_table(name: str, frame: Frame, decimal: str | None, keep: Collection[str]) -> Table:
    header, data = frame
    if data.is_empty():
        raise InputError(f"{name} is empty.")
    check_shape(name, data.height, data.width - 1)
    numeric = [cells.dtype.is_numeric() or holds_numbers(as_text(cells[:_OPENING_ROWS])) for cells in data]
    numeric = [holds and not cells.dtype.is_nested() for holds, cells in zip(numeric, data, strict=True)]
    # A frame's first column of whole numbers is a sample unless its heading says otherwise.
    first = as_text(data[:_OPENING_ROWS, 0]) if not all(numeric) else [""]
    labels = label_columns(name, header, numeric, first, keep)
    found = by_heading([header[at] for at in labels], [as_text(data[:, at]) for at in labels])
    numbers = sorted(set(range(len(header))) - set(labels))
    values, notation = np.empty((data.height, len(numbers)), order="F"), Notation(name, decimal)
    written = [across for across, at in enumerate(numbers) if not data.to_series(at).dtype.is_numeric()]
    for across in set(range(len(numbers))) - set(written):
        values[:, across] = data.to_series(numbers[across]).cast(pl.Float64).to_numpy()
    if written:
        cells = pl.concat([data.to_series(numbers[across]).cast(pl.String) for across in written])
        parsed, unreadable = notation.parse(cells)
        if len(unreadable):
            across, down = divmod(at := int(unreadable[0]), data.height)
            raise not_a_number(name, as_text(data[:, labels[0]])[down], header[numbers[written[across]]], cells[at])
        values[:, written] = parsed.reshape(len(written), -1).T
    return Table(name, found, [header[at] for at in numbers], values, percent=notation.percent)


def choose(name: str, offered: list[str], sheet: str | None, what: str) -> str:
    """The sheet or object that `sheet` names, or the only one."""
    if sheet is None and len(offered) == 1:
        return offered[0]
    if not offered:
        raise InputError(f"{name} is empty.")
    if sheet is None:
        raise InputError(f"{name} has several {what}s: {listing(offered, most=20)}. Set sheet to one of them.")
    if sheet not in offered:
        raise InputError(
            f"{name} has no {what} {sheet!r}: set sheet to one that it has. {nearest(str(sheet), offered)}"
        )
    return sheet


def read_sheet(path: Path, sheet: str | None) -> Run:
    """A sheet as tab-separated lines, since it has the same titles, gaps and headers as a text file."""
    import fastexcel

    _check_extent(path)
    book = fastexcel.read_excel(path)
    offered = book.sheet_names
    if sheet is None and len(offered) > 1:
        # A sheet of one column holds remarks, not a table.
        offered = [each for each in offered if book.load_sheet(each, header_row=None).width > 1] or offered
    chosen = choose(str(path), offered, sheet, "sheet")
    text, numbers = (book.load_sheet(chosen, header_row=None, dtypes=kind).to_polars() for kind in ("string", "float"))
    # Read as text, a number keeps nine decimals; read as a number, the name 001 loses its zeros.
    exact = [
        number.cast(pl.String).zip_with((typed.cast(pl.Float64, strict=False) != number).fill_null(False), typed)
        for typed, number in zip(text, numbers, strict=True)
    ]
    cells = pl.DataFrame(exact).select(pl.all().str.replace_all(r"[\t\r\n]+", " "))
    return Run([line for line in cells.write_csv(separator="\t", include_header=False).split("\n") if line.strip()])


def _check_extent(path: Path) -> None:
    """A sheet is loaded out to its last cell, however few it holds, so ask the file where that is."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as book:
        for member in book.infolist():
            check_count(str(path), member.file_size, "bytes in one sheet", 100 * SHEET_CELLS)
            with book.open(member) as part:
                extent = _SHEET_EXTENT.search(part.read(4096))
            if extent:
                columns = sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(extent[1])))
                check_count(str(path), columns * int(extent[2]), "cells in one sheet", SHEET_CELLS)
