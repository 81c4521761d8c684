"""Rows on their way to a stored table: cheap to build for one run, and joined in bulk for a batch."""

import io
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from deconvdb.catalog.tables import TABLES

if TYPE_CHECKING:
    import polars as pl


class Coded(NamedTuple):
    """A column as its distinct values and one position a row."""

    names: Sequence[Any]
    codes: np.ndarray


class Rows(NamedTuple):
    """`size` rows. A column is a numeric array, a `Coded`, or one value for every row; an absent one is NULL."""

    size: int
    columns: dict[str, Any]


class Result(NamedTuple):
    """Everything that one run stores, by table. It has one row in `runs` or, if it failed, in `failures`."""

    run_id: str
    status: str
    tables: dict[str, list[Rows]]


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def crossed(**axes: Sequence[str] | np.ndarray) -> Rows:
    """One row for each combination of the axes' names, the last axis varying fastest, as `ravel` orders values."""
    shape = [len(names) for names in axes.values()]
    codes = np.indices(shape, dtype=np.int32).reshape(len(shape), -1)
    return Rows(codes.shape[1], {axis: coded(axes[axis], codes[at]) for at, axis in enumerate(axes)})


def coded(names: Sequence[Any] | np.ndarray, codes: np.ndarray | None = None) -> Coded:
    """A column of these names, one a row, or picked by `codes`."""
    listed = names.tolist() if isinstance(names, np.ndarray) else names
    return Coded(listed, np.arange(len(listed)) if codes is None else codes)


def with_columns(rows: Rows, **columns: Any) -> Rows:
    flat = {name: value.ravel() if isinstance(value, np.ndarray) else value for name, value in columns.items()}
    return Rows(rows.size, rows.columns | flat)


def to_parquet(table: str, parts: Sequence[Rows]) -> bytes:
    buffer = io.BytesIO()
    to_frame(table, parts).write_parquet(buffer, compression="snappy")
    return buffer.getvalue()


def to_frame(table: str, parts: Sequence[Rows]) -> "pl.DataFrame":
    """The parts as one frame with the table's declared types. NaN and infinity become NULL."""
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
    return pl.DataFrame(columns)


def _join_coded(values: list[Any], sizes: list[int]) -> tuple[list[Any], np.ndarray]:
    names: list[Any] = []
    starts = []
    for value in values:
        starts.append(len(names))
        names.extend(value.names if isinstance(value, Coded) else [value])
    codes, end = np.repeat(np.array(starts, dtype=np.int64), sizes), 0
    for value, size in zip(values, sizes, strict=True):
        end += size
        if isinstance(value, Coded):
            codes[end - size : end] += value.codes
    return names, codes
