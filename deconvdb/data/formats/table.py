"""The two forms that every source is brought to: a dense table, and a sparse matrix with annotated axes."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy import sparse

from deconvdb import limits
from deconvdb.arrays import Floats, Index, Names
from deconvdb.data import headings
from deconvdb.data.cells import Blocks
from deconvdb.data.formats.numbers import is_number
from deconvdb.data.sizes import NAME_LENGTH, check_count
from deconvdb.data.units import is_whole
from deconvdb.errors import InputError, listing

Columns = dict[str, list[str]]
"""Columns of text by heading. A missing cell is empty, and so is the heading of unnamed row names."""


class NoNumbersError(InputError):
    """A table of text alone, which may yet be a list of markers."""


@dataclass(eq=False)
class Table:
    """Rows x columns of numbers, NaN where missing, beside the columns that label or annotate the rows.

    `name` is what messages call the source. `percent` says that cells carried a percent sign.
    """

    name: str
    labels: Columns
    columns: list[str]
    values: Floats
    notes: list[str] = field(default_factory=list)
    percent: bool = False

    def __post_init__(self) -> None:
        if not self.labels:
            raise InputError(f"{self.name} has no names for its rows. Put them in its first column.")

    def transposed(self, label: str) -> "Table":
        """The table with the column `label` as its header."""
        return Table(self.name, {"": self.columns}, self.labels[label], self.values.T, self.notes, self.percent)


@dataclass(eq=False)
class Matrix:
    """Cells (or samples) x genes. The first of each axis's columns holds its names.

    `others` are the source's further layers, by the name that the `layer` option takes.
    """

    name: str
    blocks: Blocks
    cells: Columns
    genes: Columns
    others: dict[str, Blocks] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not self.cells or not self.genes or not self.cell_names or not self.gene_names:
            raise InputError(f"{self.name} is empty.")

    @property
    def cell_names(self) -> list[str]:
        return next(iter(self.cells.values()))

    @property
    def gene_names(self) -> list[str]:
        return next(iter(self.genes.values()))

    def count_layers(self) -> str:
        """A sentence on the other layers whose first cells hold counts, to end a message with."""
        firsts = {layer: next(iter(blocks)).data for layer, blocks in self.others.items()}
        counts = [layer for layer, values in firsts.items() if len(values) and is_whole(values) and values.min() >= 0]
        if not counts:
            return ""
        return f" Better, set layer to {counts[0]!r}; the layers that look like counts are {listing(counts)}."

    def table(self) -> Table:
        """All values in memory, genes x cells."""
        genes, cells = len(self.gene_names), len(self.cell_names)
        check_count(self.name, genes * cells, "values", limits.MATRIX_VALUES)
        values, first = np.empty((genes, cells)), 0
        for block in self.blocks:
            values[:, first : first + block.shape[0]] = block.toarray().T
            first += block.shape[0]
        return Table(self.name, self.genes, self.cell_names, values, self.notes)


def as_names(name: str, cells: list[str]) -> Names:
    """The cells as an array, which is as wide as the longest of them."""
    check_count(name, max(map(len, cells), default=0), "characters in one name", NAME_LENGTH)
    return np.array(cells, dtype=str)


def grouping(groups: Index, count: int) -> sparse.csr_array:
    """The items x groups matrix that sums items into their group. Group -1 is left out."""
    kept = np.flatnonzero(groups >= 0)
    return sparse.csr_array((np.ones(len(kept), np.float32), (kept, groups[kept])), shape=(len(groups), count))


def is_numbering(cells: list[str]) -> bool:
    """Whether the cells count up from 0 or 1."""
    whole = len(cells) > 1 and cells[0] in ("0", "1") and all(cell.isdecimal() and len(cell) < 10 for cell in cells)
    return whole and all(int(after) == int(before) + 1 for before, after in pairwise(cells))


# Gene symbols that read like a heading. Past the first column, such a column of numbers is that gene.
_REAL_SYMBOLS = ("IDS", "Ids", "ids")


def label_columns(
    name: str, header: list[str], numeric: list[bool], first: list[str], keep: Collection[str]
) -> list[int]:
    """The columns that label or annotate rows, given which hold numbers and the first column's opening cells.

    `keep` are headings that the user named as labels.
    """
    located = any(heading in headings.LOCUS or headings.plain(heading) == "length" for heading in header)
    kept = {headings.plain(heading) for heading in keep}
    kinds = [headings.GENE, headings.ROW_NUMBER, headings.ANNOTATION, headings.LOCUS, *[headings.POSITION] * located]
    annotates = headings.Headings("|".join(kind.pattern for kind in kinds))
    labels = {
        at
        for at, heading in enumerate(header)
        if not numeric[at]
        or (heading in annotates and not (at and heading in _REAL_SYMBOLS))
        or headings.plain(heading) in kept
    }
    named_rows = header[0] in headings.SAMPLE and headings.GENE.first(header) is None
    if not header[0] or named_rows or (len(first) > 3 and is_numbering(first)):
        labels.add(0)
    if not labels and (heading := headings.SAMPLE.first(header)):
        labels.add(header.index(heading))
    if not labels and all(map(str.isdecimal, first)) and len(set(first)) == len(first):
        labels.add(0)
    if len(labels) == len(header):
        raise NoNumbersError(f"{name} has no column of numbers. Its columns are {_opening(header)}.")
    if not labels:
        raise InputError(f"{name} has no column that names its rows. Its columns are {_opening(header)}: add one.")
    return sorted(labels)


def _opening(header: list[str]) -> str:
    return listing(heading[:60] for heading in header)


def by_heading(header: list[str], columns: list[list[str]]) -> Columns:
    """The columns by heading. A heading that repeats gets the column's number, and empty unnamed columns go."""
    found: Columns = {}
    for number, (heading, cells) in enumerate(zip(header, columns, strict=True), 1):
        if heading or any(cells):
            found[f"{heading} ({number})" if heading in found else heading] = cells
    return found


def not_a_number(name: str, row: str, column: str, cell: str) -> InputError:
    advice = "Correct it"
    if is_number(cell):
        advice += ", or set decimal to the file's decimal mark, '.' or ','"
    return InputError(
        f"{name} has {cell[:60]!r} for {row[:60]!r} in column {column!r}, which is not a number. {advice}."
    )
