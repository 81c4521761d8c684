"""A result as a table file, in the format that its extension names."""

import gzip
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from deconvdb.errors import InputError
from deconvdb.report.formats import render

if TYPE_CHECKING:
    import polars as pl

_TEXT: dict[str, Any] = {".tsv": "tsv", ".txt": "tsv", ".csv": "csv", ".json": "json", ".md": "markdown"}
TABLE_ENDINGS = (*_TEXT, ".tsv.gz", ".csv.gz", ".parquet", ".xlsx")
PLOT_ENDINGS = (".png", ".svg", ".pdf")


def check_outputs(outputs: Iterable[tuple[Path, tuple[str, ...]]], inputs: Iterable[Path]) -> None:
    """Refuse, before any work, an output of an unknown kind, one that is an input, or two of the same name."""
    taken = {path.resolve(): "an input" for path in inputs}
    for path, endings in outputs:
        if not path.name.lower().endswith(endings):
            raise InputError(f"{path} must end in one of {', '.join(endings)}.")
        if path.is_dir():
            raise InputError(f"{path} is a folder.")
        if not next(folder for folder in path.absolute().parents if folder.exists()).is_dir():
            raise InputError(f"{path} cannot be written: part of its path is a file.")
        for other, what in taken.items():
            if path.resolve() == other or (path.exists() and other.exists() and path.samefile(other)):
                raise InputError(f"{path} is {what}, and would be overwritten. Choose another name.")
        taken[path.resolve()] = "another output"


def write_table(path: Path, sheets: Mapping[str, "pl.DataFrame"]) -> None:
    """Write the first frame, or for a workbook all of them. An existing file is replaced whole or not at all."""
    frame, name, buffer = next(iter(sheets.values())), path.name.lower(), io.BytesIO()
    if name.endswith(".parquet"):
        frame.write_parquet(buffer)
    elif name.endswith(".xlsx"):
        _write_workbook(buffer, sheets)
    else:
        text = render(
            frame.columns, frame.iter_rows(), _TEXT["." + name.removesuffix(".gz").rpartition(".")[2]]
        ).encode()
        buffer.write(gzip.compress(text) if name.endswith(".gz") else text)
    if path.exists() and not path.is_file():
        path.write_bytes(buffer.getvalue())
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(buffer.getvalue())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _write_workbook(buffer: io.BytesIO, sheets: Mapping[str, "pl.DataFrame"]) -> None:
    """Each cell is written with its type, so that no text becomes a formula, a link or a number."""
    import xlsxwriter

    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        for title, frame in sheets.items():
            sheet = workbook.add_worksheet(title)
            for row, values in enumerate([frame.columns, *frame.iter_rows()]):
                for column, value in enumerate(values):
                    if value is not None:
                        (sheet.write_string if isinstance(value, str) else sheet.write_number)(row, column, value)
            sheet.freeze_panes(1, 1)
