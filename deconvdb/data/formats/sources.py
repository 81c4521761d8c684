"""Pick the reader for a path or an object in memory."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from deconvdb.data.formats import frames, single_cell
from deconvdb.data.formats.delimited import Runs, parse_table
from deconvdb.data.formats.rfiles import read_r
from deconvdb.data.formats.table import Matrix, Table
from deconvdb.data.formats.text import COMPRESSIONS, find_separator, opening, read_runs, split_rows
from deconvdb.data.sizes import CELLS, check_count
from deconvdb.errors import DeconvdbError, InputError, suggestion

Source = Any
"""A path, a Polars or pandas frame, or an AnnData."""

_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".ods")
_R = (".rds", ".rda", ".rdata")
_HDF5 = (".h5ad", ".h5", ".hdf5")
# Programs give .xls to tab-separated text about as often as to a workbook, which starts with this.
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_DECIMAL_COMMA = re.compile(r"\t[\d.]+,\d+(\t|$)")


def describe(source: Source) -> str:
    """What messages call a source."""
    if isinstance(source, Table | Matrix):
        return source.name
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"The {type(source).__name__}"


def extension(source: Source) -> str:
    """A path's extension in lower case, before that of any compression."""
    if not isinstance(source, str | os.PathLike):
        return ""
    return _uncompressed(Path(source)).suffix.lower()


def open_source(
    source: Source,
    *,
    sheet: str | None = None,
    layer: str | None = None,
    decimal: str | None = None,
    keep: Collection[str | None] = (),
) -> Table | Matrix:
    """The source's numbers. Columns whose headings are in `keep` are labels even if they hold numbers."""
    if isinstance(source, Table | Matrix):
        return source
    name, kept = describe(source), [heading for heading in keep if heading]
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is {decimal!r}. Set it to '.' or ','.")
    with _explained(name):
        found = _open(source, sheet, layer)
        if isinstance(found, Matrix):
            return found
        if layer is not None:
            raise InputError(f"{name} is a table and has no layers. Leave layer unset.")
        if isinstance(found, tuple):
            return frames.frame_table(name, found, decimal, kept)
        if _is_workbook(_existing(source)) and not any(
            _DECIMAL_COMMA.search(line) for run in found() for line in run.lines
        ):
            decimal = "."
        return parse_table(name, found, _uncompressed(Path(source)).stem, decimal, kept)


def read_rows(source: Source, sheet: str | None = None) -> list[list[str]]:
    """Every row of a table of text, its header and any titles included."""
    name = describe(source)
    with _explained(name):
        found = _open(source, sheet, None)
        if isinstance(found, Matrix):
            raise InputError(f"{name} is an expression matrix, where a table of names is needed.")
        if isinstance(found, tuple):
            columns = frames.text_columns(found)
            return [list(columns), *map(list, zip(*columns.values(), strict=True))]
        lines: list[str] = []
        for run in found():
            lines += run.lines
            check_count(name, len(lines), "rows", CELLS)
        separator = "\t" if extension(source) == ".gmt" or not lines else find_separator(opening(lines))
        if not (rows := [row for row in split_rows(name, lines, separator) if row]):
            raise InputError(f"{name} is empty.")
        return rows


def _open(source: Source, sheet: str | None, layer: str | None) -> Matrix | frames.Frame | Runs:
    if isinstance(source, str | os.PathLike):
        return _open_path(_existing(source), sheet, layer)
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return frames.from_polars(source.lazy().collect())
    if hasattr(source, "obs_names"):
        return single_cell.from_anndata(describe(source), source, layer)
    if hasattr(source, "iloc"):
        return frames.from_pandas(source)
    raise InputError(f"{describe(source)} cannot be read. Give a path, a Polars or pandas frame, or an AnnData.")


def _open_path(path: Path, sheet: str | None, layer: str | None) -> Matrix | frames.Frame | Runs:
    kind = extension(path)
    if kind in _R:
        return read_r(path, sheet)
    if path.is_dir() or kind == ".mtx":
        return single_cell.read_matrix_market(path)
    if _is_workbook(path):
        run = frames.read_sheet(path, sheet)
        return lambda: iter([run] if run.lines else [])
    if sheet is not None:
        raise InputError(f"{path} is neither a workbook nor an R file, and has no sheets. Leave sheet unset.")
    if kind in _HDF5:
        return single_cell.read_hdf5(path, layer)
    return frames.read_parquet(path) if kind in (".parquet", ".pq") else partial(read_runs, path)


def _existing(source: "str | os.PathLike[str]") -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
        close = suggestion(path.name, beside)
        raise InputError(f"{path} does not exist. {close or 'Check the path.'}")
    if not (path.is_file() or path.is_dir()):
        raise InputError(f"{path} is a pipe or a device. Save its contents to a file first.")
    return path


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def _is_workbook(path: Path) -> bool:
    if extension(path) != ".xls":
        return extension(path) in _SHEETS
    with path.open("rb") as file:
        return file.read(4) == _OLD_WORKBOOK


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into a message."""
    try:
        yield
    except (DeconvdbError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(
            f"{name} is not UTF-8 or UTF-16 text. Save it as UTF-8, or give it the extension of its real format."
        ) from error
    except Exception as error:
        reason = str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InputError(
            f"{name} cannot be read: {reason}. Check that it is whole and that its extension fits its format."
        ) from error
