"""Tables of names with a header: the labels of cells, and lists of markers."""

from collections.abc import Callable
from statistics import median_high

from deconvdb.data.formats.layout import column
from deconvdb.data.formats.table import Columns, by_heading
from deconvdb.errors import InputError

_TITLE_ROWS = 50


def named_columns(name: str, rows: list[list[str]], is_header: Callable[[list[str]], bool]) -> Columns:
    """The columns under the first row that `is_header` accepts, or else under the first that is wide enough."""
    width = median_high(map(len, rows[: 4 * _TITLE_ROWS]))
    opening = [at for at, row in enumerate(rows[:_TITLE_ROWS]) if not row or not row[0].startswith("# ")]
    wide = (at for at in opening if len(rows[at]) >= max(width - 1, min(width, 2)))
    top = next((at for at in opening if is_header(rows[at])), next(wide, 0))
    header, body = rows[top], [row for row in rows[top + 1 :] if any(row) and not row[0].startswith("# ")]
    if not body:
        raise InputError(f"{name} has a header and no rows.")
    if all(len(row) > len(header) for row in body[:_TITLE_ROWS]) and header[0]:
        header = ["", *header]
    if long := next((row for row in body if len(row) > len(header)), None):
        raise InputError(
            f"{name} has {len(long)} cells in the row of {long[0][:60]!r}, and {len(header)} in its header. "
            "Look for a stray separator in that row, or a missing heading."
        )
    return by_heading(header, [column(body, at) for at in range(len(header))])
