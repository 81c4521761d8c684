"""Numbers written as text: with a decimal point or comma, grouped digits or a percent sign."""

import re

import numpy as np
import polars as pl

from deconvdb.arrays import Floats, Index
from deconvdb.errors import InputError

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none", "<na>", "#n/a", "nd", "n.d.", "-", "--", "---", "."})

_NUMBER = re.compile(r"[+\-\u2212]?([.,]?[0-9][0-9.,'\s]*(e[+-]?[0-9]+)?\s?%?|inf(inity)?)", re.IGNORECASE)
_EITHER_MARK = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}%?$"
_SHOWS_MARK = {
    ".": r"^[^.]*\.\d*([eE][+-]?\d+)?\s?%?$|,\d{3},|^\d+[eE]",
    ",": r"^[^,]*,\d*([eE][+-]?\d+)?\s?%?$|\.\d{3}\.",
}


def is_number(cell: str) -> bool:
    """Whether the cell is a number in some notation."""
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def holds_numbers(cells: list[str], share: float = 0.5) -> bool:
    """Whether at least this share of a column's cells that hold anything are numbers."""
    filled = [cell for cell in cells if not is_missing(cell)]
    return sum(map(is_number, filled)) >= share * len(filled)


class Notation:
    """How one table writes its numbers. `mark` is its decimal mark, or None while no cell has shown it."""

    def __init__(self, name: str, mark: str | None) -> None:
        self.name, self.mark, self.percent = name, mark, False

    def learn(self, cells: pl.Series) -> str | None:
        """Take the mark from cells that show it. Returns a cell that can be read both ways, if that remains open."""
        if self.mark is not None:
            return None
        either = cells.str.contains(_EITHER_MARK)
        telling, open_cells = cells.filter(~either), cells.filter(either)
        votes = {mark: int(telling.str.contains(pattern).sum()) for mark, pattern in _SHOWS_MARK.items()}
        if any(votes.values()):
            self.mark = max(votes, key=votes.__getitem__)
        elif len(open_cells):
            # Grouped counts are whole and short below 1,000. Three decimals throughout leave few such cells.
            grouped = 20 * int(telling.str.contains(r"^[1-9]\d{0,2}$").sum()) > len(open_cells)
            if open_cells.str.contains(",").any() or (grouped and not telling.str.contains(r"^\d{4}").any()):
                return str(open_cells[0])
            self.mark = "."
        return None

    def parse(self, cells: pl.Series) -> tuple[Floats, Index]:
        """The cells' values, NaN where missing, and the positions of those that are neither numbers nor missing."""
        cells = cells.fill_null("").str.strip_chars()
        if unclear := self.learn(cells):
            raise InputError(
                f"{self.name} has numbers such as {unclear!r}, whose mark may set off decimals or thousands. "
                "Set decimal to '.' or ',', whichever is this file's decimal mark."
            )
        values = np.array(self._cast(cells), dtype=np.float64)
        left = np.flatnonzero(np.isnan(values))
        rest = cells.gather(left)
        self.percent |= bool(rest.str.ends_with("%").any())
        rest = rest.str.replace(r"(\d)\s?%$", "$1").str.replace("\u2212", "-")
        group = r"[.'\s]" if self.mark == "," else r"[,'\s]"
        grouped = rest.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({group}\d{{3}})+([{self.mark or '.'}]\d*)?$")
        values[left] = self._cast(rest.str.replace_all(group, "").zip_with(grouped, rest))
        return values, left[np.isnan(values[left]) & ~rest.str.to_lowercase().is_in(list(MISSING)).to_numpy()]

    def _cast(self, cells: pl.Series) -> Floats:
        if self.mark == ",":
            cells = cells.str.replace_many([",", "."], [".", ","])
        return cells.cast(pl.Float64, strict=False).to_numpy()
