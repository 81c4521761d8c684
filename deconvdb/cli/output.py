"""Printing: data on stdout, everything else on stderr. A user's text is never read as markup or as terminal codes."""

import sys
from collections.abc import Sequence
from typing import IO, Any

from deconvdb.report.formats import display, numeric_columns, render

# Past this many cells Rich takes seconds, and plain aligned text does as well.
_RICH_CELLS = 5000
_WRAPPED_WIDTH = 35


def say(message: str) -> None:
    print("\n".join(map(display, message.splitlines())), file=sys.stderr)


def print_table(
    columns: Sequence[str], rows: Sequence[Sequence[Any]], format: Any, file: IO[str] | None = None
) -> None:
    file = file or sys.stdout
    if format != "table":
        file.write(render(columns, rows, format))
        return
    numeric = numeric_columns(columns, rows)
    cells = [[display(value) for value in row] for row in (columns, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if file.isatty() and len(rows) * len(columns) <= _RICH_CELLS and _print_rich(cells, widths, numeric, file):
        return
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        aligned = (c.rjust(w) if right else c.ljust(w) for c, w, right in zip(row, widths, numeric, strict=True))
        file.write("  ".join(aligned).rstrip() + "\n")


def _print_rich(cells: list[list[str]], widths: list[int], numeric: list[bool], file: IO[str]) -> bool:
    """Draw the table with its long texts wrapped, unless the terminal is so narrow that values would be cut."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console(file=file)
    if sum(width + 2 if width < _WRAPPED_WIDTH else 18 for width in widths) > console.width:
        return False
    headings = (
        Column(Text(name), justify="right" if right else "left", overflow="fold", no_wrap=width < _WRAPPED_WIDTH)
        for name, right, width in zip(cells[0], numeric, widths, strict=True)
    )
    table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    console.print(table)
    return True
