"""A table of numbers from delimited text, a run of lines at a time.

Polars parses each run. Only one that it cannot take as plain numbers is then read cell by cell.
"""

from collections.abc import Callable, Collection, Iterator
from itertools import chain

import numpy as np
import polars as pl

from deconvdb import limits
from deconvdb.arrays import Floats
from deconvdb.data.formats.layout import column, find_layout
from deconvdb.data.formats.numbers import Notation
from deconvdb.data.formats.table import Table, by_heading, label_columns, not_a_number
from deconvdb.data.formats.text import Run, find_separator, opening, split_rows
from deconvdb.data.sizes import check_count, check_shape
from deconvdb.errors import InputError

Runs = Callable[[], Iterator[Run]]
"""Opens the text anew."""

Part = tuple[list[list[str]], Floats]
"""The label columns and the rows x columns numbers of some lines."""

_CELLS_TO_LEARN_FROM = 5_000


def parse_table(name: str, runs: Runs, sole_sample: str, decimal: str | None, keep: Collection[str]) -> Table:
    remaining = runs()
    first = next(remaining, None)
    if first is None:
        raise InputError(f"{name} is empty.")
    lines, annotations = _without_gct_preamble(first.lines)
    head = opening(lines)
    separator = find_separator(head)
    check_count(name, max(line.count(separator) for line in head), "columns", limits.GENES)
    rows = list(split_rows(name, head, separator))
    layout = find_layout(name, rows, sole_sample)
    data = [row for row in rows[layout.start :] if row]
    if not data:
        raise InputError(f"{name} has a header and no rows.")
    labels = label_columns(name, layout.header, layout.numeric, column(data, 0), [*keep, *layout.header[:annotations]])
    body = _Body(name, layout.header, labels, separator, Notation(name, decimal))
    telling = [row[at] for row in data for at in body.numbers[:200] if at < len(row)]
    body.notation.learn(pl.Series(telling[:_CELLS_TO_LEARN_FROM], dtype=pl.String))

    _check_size(name, runs, first, len(body.numbers))
    skipped = layout.start + sum(cell.count("\n") for row in rows[: layout.start] for cell in row)
    parts: list[Part] = []
    for run in chain([Run(lines[skipped:])], remaining):
        check_shape(name, len(run.lines) + sum(len(values) for _, values in parts), len(body.numbers))
        if kept := [line for line in run.lines if not line.startswith("# ")]:
            parts.append(body.plain(kept) or body.by_cell(kept))
    texts = [list(chain.from_iterable(part[0][at] for part in parts)) for at in range(len(labels))]
    found = by_heading([layout.header[at] for at in labels], texts)
    columns = [layout.header[at] for at in body.numbers]
    return Table(name, found, columns, _stacked(parts, len(columns)), layout.notes, body.notation.percent)


def _without_gct_preamble(lines: list[str]) -> tuple[list[str], int]:
    """The lines of a GCT file from its header on, less the sample annotations, and its count of label columns."""
    sizes = lines[1].replace(",", " ").split() if len(lines) > 2 else []
    if not lines[0].startswith(("#1.2", "#1.3")) or not sizes or not all(map(str.isdecimal, sizes)):
        return lines, 0
    of_rows, of_columns = map(int, sizes[2:4]) if len(sizes) > 3 else (1, 0)
    return [lines[2], *lines[3 + of_columns :]], 1 + of_rows


def _check_size(name: str, runs: Runs, first: Run, columns: int) -> None:
    """Count the lines before any is parsed, if the first run suggests that the table is past the limits."""
    expected = 2 * len(first.lines) / first.progress
    if expected > limits.GENES or expected * columns > limits.MATRIX_VALUES:
        rows = -1
        for run in runs():
            rows += len(run.lines)
            check_shape(name, rows, columns)


def _stacked(parts: list[Part], columns: int) -> Floats:
    """The parts' numbers in one array. Each part is freed once it is copied."""
    values = np.empty((sum(len(part) for _, part in parts), columns))
    stop = len(values)
    while parts:
        _, part = parts.pop()
        values[stop - len(part) : stop] = part
        stop -= len(part)
    return values


class _Body:
    """Parses the lines under a header."""

    def __init__(self, name: str, header: list[str], labels: list[int], separator: str, notation: Notation) -> None:
        self.name, self.header, self.labels, self.separator, self.notation = name, header, labels, separator, notation
        self.numbers = sorted(set(range(len(header))) - set(labels))

    def plain(self, lines: list[str]) -> Part | None:
        """The lines as Polars reads them, if each is a full row of plain numbers."""
        if self.notation.mark == ",":
            return None
        # Until the decimal mark is known, 1.234 must not pass as a number.
        number = pl.Float64() if self.notation.mark else pl.Int64()
        schema: dict[str, pl.DataType] = {str(at): number for at in range(len(self.header))}
        trailing = [len(self.header)] * (lines[0].endswith(self.separator) and len(self.header) - 1 not in self.labels)
        schema |= {str(at): pl.String() for at in self.labels + trailing}
        try:
            frame = pl.read_csv("\n".join(lines).encode(), has_header=False, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        if len(frame) != len(lines) or any(frame[str(at)].count() for at in trailing):
            return None
        numbers = frame.drop(str(at) for at in self.labels + trailing)
        if any(numbers.null_count().row(0)):
            return None
        texts = [frame[str(at)].fill_null("").str.strip_chars() for at in self.labels]
        if any(text.str.starts_with('"').any() for text in texts):
            return None
        return [text.to_list() for text in texts], numbers.to_numpy()

    def by_cell(self, lines: list[str]) -> Part:
        width = len(self.header)
        rows = [row for row in split_rows(self.name, lines, self.separator) if row]
        for row in rows:
            if len(row) > width:
                raise InputError(
                    f"{self.name} has {len(row)} cells in the row of {row[0][:60]!r}, and {width} in its header. "
                    f"Look for a stray {self.separator!r} in that row, or a missing heading."
                )
            row.extend([""] * (width - len(row)))
        texts = [column(rows, at) for at in self.labels]
        cells = pl.Series([row[at] for row in rows for at in self.numbers], dtype=pl.String)
        values, unreadable = self.notation.parse(cells)
        if len(unreadable):
            down, across = divmod(int(unreadable[0]), len(self.numbers))
            raise not_a_number(self.name, texts[0][down], self.header[self.numbers[across]], cells[int(unreadable[0])])
        return texts, values.reshape(len(rows), len(self.numbers))
