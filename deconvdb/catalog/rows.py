"""Rows on their way to a stored table: cheap to build for one run, and joined in bulk for a batch."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from deconvdb.catalog.tables import TABLES


class Coded(NamedTuple):
    """A text column as its distinct names and one position a row."""

    names: Sequence[str | None]
    codes: np.ndarray


class Rows(NamedTuple):
    """`size` rows. A column is a numeric array, a `Coded`, or one value for every row; an absent one is NULL."""

    size: int
    columns: dict[str, Any]


def crossed(**axes: Sequence[str] | np.ndarray) -> Rows:
    """One row for each combination of the axes' names, the last axis varying fastest, as `ravel` orders values."""
    shape = [len(names) for names in axes.values()]
    codes = np.indices(shape, dtype=np.int32).reshape(len(shape), -1)
    names = (each.tolist() if isinstance(each, np.ndarray) else each for each in axes.values())
    return Rows(codes.shape[1], {axis: Coded(*column) for axis, *column in zip(axes, names, codes, strict=True)})


def with_columns(rows: Rows, **columns: Any) -> Rows:
    flat = {name: value.ravel() if isinstance(value, np.ndarray) else value for name, value in columns.items()}
    return Rows(rows.size, rows.columns | flat)


def to_parquet(table: str, parts: Sequence[Rows]) -> bytes:
    """The parts as one file with the table's declared types. NaN and infinity become NULL."""
    import polars as pl

    kinds = {"VARCHAR": pl.String, "INTEGER": pl.Int32, "BIGINT": pl.Int64, "BOOLEAN": pl.Boolean}
    sizes = [part.size for part in parts]
    columns = []
    for name, kind in TABLES[table].items():
        values = [part.columns.get(name) for part in parts]
        dtype = pl.Datetime("us") if kind == "TIMESTAMP" else kinds.get(kind, pl.Float64)
        if any(isinstance(value, np.ndarray) for value in values):
            joined = np.concatenate(
                [
                    value if isinstance(value, np.ndarray) else np.full(size, value, dtype=float)
                    for value, size in zip(values, sizes, strict=True)
                ]
            )
            column = pl.Series(name, joined).cast(dtype)
        else:
            names, codes = _join_coded(values, sizes)
            column = pl.Series(name, names, dtype=dtype).gather(codes)
        columns.append(column.set(~column.is_finite().fill_null(True), None) if kind == "DOUBLE" else column)
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer, compression="snappy")
    return buffer.getvalue()


def _join_coded(values: list[Any], sizes: list[int]) -> tuple[list[Any], np.ndarray]:
    names: list[Any] = []
    starts = []
    for value in values:
        starts.append(len(names))
        names.extend(value.names if isinstance(value, Coded) else [value])
    codes, end = np.repeat(starts, sizes), 0
    for value, size in zip(values, sizes, strict=True):
        end += size
        if isinstance(value, Coded):
            codes[end - size : end] += value.codes
    return names, codes
