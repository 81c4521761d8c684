"""Find the header and the first row of data among the opening rows of a table of numbers."""

from dataclasses import dataclass
from statistics import median_high

from deconvdb.data import headings
from deconvdb.data.formats.numbers import holds_numbers, is_missing, is_number
from deconvdb.data.formats.table import NoNumbersError, is_numbering
from deconvdb.data.formats.text import is_comment
from deconvdb.errors import InputError, listing

Row = list[str]

# A table of any width shows its layout in this many columns.
_TELLING_COLUMNS = 200


@dataclass(frozen=True)
class Layout:
    """A heading for every column, the row that the data start at, and which columns hold numbers."""

    header: Row
    start: int
    numeric: list[bool]
    notes: list[str]


def find_layout(name: str, rows: list[Row], sole_sample: str) -> Layout:
    """The layout of a table. One column of numbers without a header is called `sole_sample`."""
    filled = [row for row in rows if row and not is_comment(row[0])]
    body = filled[len(filled) // 2 :]
    width = median_high(map(len, body)) if body else 0
    numeric = [at for at in range(min(width, _TELLING_COLUMNS)) if _has_numbers(column(body, at))]
    if numeric[:1] == [0] and (len(numeric) > 1 or is_numbering(column(filled[1:], 0))):
        numeric = numeric[1:]
    start = next((at for at, row in enumerate(rows) if _is_data(row, numeric)), None)
    if start is None:
        shown = listing(cell[:60] for cell in (filled or [[]])[0])
        raise NoNumbersError(f"{name} has no rows of numbers. It starts with {shown or 'nothing'}.")

    above = {at: _aligned(row, width, numeric) for at, row in enumerate(rows[:start])}
    above = {at: row for at, row in above.items() if 2 * len(_filled(row, numeric)) > len(numeric)}
    if above and not _names_an_axis(rows[start][0]):
        top = max(above, key=lambda at: (len(set(_filled(above[at], numeric))), _heads_labels(above[at], numeric)))
        header, start = above[top], top + 1
        while start < len(rows) and _describes_columns(rows[start], numeric):
            start += 1
    elif _is_numbered_header(rows[start], width):
        top, header, start = start, _aligned(rows[start], width, numeric), start + 1
    elif len(numeric) == 1:
        top, header = start, [sole_sample if at == numeric[0] else "" for at in range(width)]
    else:
        raise InputError(
            f"{name} starts with the numbers of {rows[start][0]!r}. Add a first row that names the columns."
        )

    data = [row for row in rows[start:] if row]
    header = header + [""] * (width - len(header))
    # A sample with much text in place of numbers must be refused, not taken for an annotation.
    holds = [
        holds_numbers(column(data if at < _TELLING_COLUMNS else data[:4], at), share=0.2 if at else 0.5)
        for at in range(len(header))
    ]
    for at, heading in enumerate(header):
        if at and not heading and holds[at]:
            if any(column(data, at)):
                raise InputError(f"{name} has numbers in column {at + 1}, which has no name. Name it or remove it.")
            holds[at] = False
    skipped = [next(filter(None, row))[:40] for at, row in enumerate(rows[:start]) if row and at != top]
    notes = [f"Rows around the header were skipped: {listing(skipped)}."] if skipped else []
    return Layout(header, start, holds, notes)


def column(rows: list[Row], at: int) -> list[str]:
    return [row[at] if at < len(row) else "" for row in rows]


def _filled(row: Row, columns: list[int]) -> list[str]:
    return [row[at] for at in columns if at < len(row) and row[at]]


def _has_numbers(cells: list[str]) -> bool:
    return holds_numbers(cells) and any(map(is_number, cells))


def _is_data(row: Row, numeric: list[int]) -> bool:
    cells = _filled(row, numeric)
    if not cells or is_comment(row[0]) or row[0].endswith(":"):
        return False
    return _has_numbers(cells) and 2 * len(cells) >= len(numeric)


def _names_an_axis(cell: str) -> bool:
    return cell in headings.GENE or cell in headings.SAMPLE or cell in headings.CELL_TYPE


def _heads_labels(row: Row, numeric: list[int]) -> tuple[bool, bool]:
    """Whether a row has a usual heading over the labels, and else whether it has none there."""
    labels = [cell for at, cell in enumerate(row[:_TELLING_COLUMNS]) if at not in numeric]
    return any(map(_names_an_axis, labels or row[:1])), not row[0]


def _aligned(row: Row, width: int, numeric: list[int]) -> Row:
    """The row, moved right if it is a header that R wrote without a cell above the row names."""
    short = len(row) == width - 1 > 0 and row[0] and not is_comment(row[0])
    return ["", *row] if short and not (1 in numeric and row[0] in headings.GENE) else row


def _is_numbered_header(row: Row, width: int) -> bool:
    """Whether a row of numbers names the columns, as with samples 001 and 002."""
    padded = any(cell.isdecimal() and cell.startswith("0") and len(cell) > 1 for cell in row[1:])
    short = len(row) == width - 1 and is_number(row[0])
    return not row[0] or _names_an_axis(row[0]) or short or padded or (len(row) > 3 and is_numbering(row[1:]))


def _describes_columns(row: Row, numeric: list[int]) -> bool:
    """Whether a row under the header gives units or groups, and is no row of damaged values."""
    cells = _filled(row, numeric)
    if not cells:
        return not row or _names_an_axis(row[0])
    if any(is_number(cell) or (row[0] and is_missing(cell)) or cell.startswith("#") for cell in cells):
        return False
    return not row[0] or _names_an_axis(row[0]) or row[0] in headings.SAMPLE_TRAIT
