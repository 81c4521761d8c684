"""A table of numbers from delimited text, a run of lines at a time.

Polars parses each run. Only one that it cannot take as plain numbers is then read cell by cell.
"""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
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
_RUNS_AHEAD = 2
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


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

    skipped = layout.start + sum(cell.count("\n") for row in rows[: layout.start] for cell in row)
    count = partial(_counted_rows, name, runs, len(body.numbers))
    room = int(1.5 * len(first.lines) / first.progress)
    if 10 * room > min(limits.GENES, limits.MATRIX_VALUES / len(body.numbers)):
        room = count()
    texts, values = body.parse(chain([lines[skipped:]], (run.lines for run in remaining)), room, count)
    found = by_heading([layout.header[at] for at in labels], texts)
    columns = [layout.header[at] for at in body.numbers]
    return Table(name, found, columns, values, layout.notes, body.notation.percent)


def _without_gct_preamble(lines: list[str]) -> tuple[list[str], int]:
    """The lines of a GCT file from its header on, less the sample annotations, and its count of label columns."""
    sizes = lines[1].replace(",", " ").split() if len(lines) > 2 else []
    if not lines[0].startswith(("#1.2", "#1.3")) or not sizes or not all(map(str.isdecimal, sizes)):
        return lines, 0
    of_rows, of_columns = map(int, sizes[2:4]) if len(sizes) > 3 else (1, 0)
    return [lines[2], *lines[3 + of_columns :]], 1 + of_rows


def _counted_rows(name: str, runs: Runs, columns: int) -> int:
    """The number of lines, from a pass that parses none and stops at the limits."""
    rows = 0
    for run in runs():
        rows += len(run.lines)
        check_shape(name, rows - 1, columns)
    return rows


def _unquoted(cell: str) -> str:
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


class _Body:
    """Parses the lines under a header."""

    def __init__(self, name: str, header: list[str], labels: list[int], separator: str, notation: Notation) -> None:
        self.name, self.header, self.labels, self.separator, self.notation = name, header, labels, separator, notation
        self.numbers = sorted(set(range(len(header))) - set(labels))

    def parse(self, runs: Iterator[list[str]], room: int, count: Callable[[], int]) -> Part:
        """All lines. `room` is a guess at their number, whose surplus costs no memory; `count` finds the true one."""
        texts: list[list[str]] = [[] for _ in self.labels]
        values, filled = np.empty((room, len(self.numbers))), 0
        for lines, plain in self._ahead(runs):
            if filled + len(lines) > len(values):
                values.resize((count(), len(self.numbers)), refcheck=False)
            labels, numbers = plain or self._by_cell(lines)
            values[filled : filled + len(numbers)] = numbers
            filled += len(numbers)
            for text, more in zip(texts, labels, strict=True):
                text += more
        return texts, values[:filled]

    def _ahead(self, runs: Iterator[list[str]]) -> Iterator[tuple[list[str], Part | None]]:
        """Each run with its plain reading, made a few runs early: Polars parses one while Python cuts the next."""
        waiting: deque[tuple[list[str], Future[Part | None]]] = deque()
        with ThreadPoolExecutor(_RUNS_AHEAD) as pool:
            for run in runs:
                if lines := [line for line in run if not line.startswith("# ")]:
                    waiting.append((lines, pool.submit(self._plain, lines, self.notation.mark)))
                if len(waiting) > _RUNS_AHEAD:
                    lines, plain = waiting.popleft()
                    yield lines, plain.result()
            yield from ((lines, plain.result()) for lines, plain in waiting)

    def _plain(self, lines: list[str], mark: str | None) -> Part | None:
        """The lines' labels and numbers, if each is a full row with plain numbers side by side."""
        separator, start, count = self.separator, self.numbers[0], len(self.numbers)
        width = lines[0].count(separator) + 1
        if self.numbers[-1] - start >= count or width < len(self.header) or separator == mark:
            return None
        if any(line.count(separator) != width - 1 for line in lines):
            return None
        before = [line.split(separator, start) for line in lines]
        after = [cells[-1].rsplit(separator, width - start - count) for cells in before]
        others = [*list(zip(*before, strict=True))[:-1], *list(zip(*after, strict=True))[1:]]
        texts = [[_unquoted(cell.strip()) for cell in cells] for cells in others]
        if any('"' in "".join(text) for text in texts) or any(map(any, texts[len(self.labels) :])):
            return None
        values = self._numbers(separator.join(cells[0] for cells in after).encode(), mark)
        if values is None or len(values) != len(lines) * count:
            return None
        return texts[: len(self.labels)], values.reshape(len(lines), count)

    def _numbers(self, text: bytes, mark: str | None) -> Floats | None:
        """Parse cells as one long column, which is faster than many and leaves them in the order of rows."""
        if mark == ",":
            text = text.translate(_SWAP_MARKS)
        # Until the decimal mark is known, 1.234 must not pass as a number.
        schema = {"value": pl.Float64 if mark else pl.Int64}
        try:
            cells = pl.read_csv(text, has_header=False, separator="\n", eol_char=self.separator, schema=schema)["value"]
        except pl.exceptions.PolarsError:
            return None
        return None if cells.has_nulls() else cells.to_numpy()

    def _by_cell(self, lines: list[str]) -> Part:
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
