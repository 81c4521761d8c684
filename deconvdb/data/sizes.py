"""Refuse input that is past the limits, from its declared or counted size."""

from deconvdb import limits
from deconvdb.errors import InputError

CELLS = 50_000_000
SHEET_CELLS = 100_000_000
LINE_LENGTH = 50_000_000
NAME_LENGTH = 2_000


def check_count(name: str, count: int, what: str, limit: int) -> None:
    if count > limit:
        raise InputError(f"{name} has at least {count:,} {what}, and the limit is {limit:,}. Split it or take a part.")


def check_shape(name: str, rows: int, columns: int, stored: int | None = None) -> None:
    """Check a matrix of either orientation. `stored` is the number of values of a sparse one."""
    check_count(name, rows, "rows", limits.GENES if stored is None else CELLS)
    check_count(name, columns, "columns", limits.GENES)
    check_count(name, rows * columns if stored is None else stored, "values", limits.MATRIX_VALUES)
