"""A table as genes x samples on a linear scale: its orientation, its samples, and one row for each gene."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data import headings
from deconvdb.data.formats.sources import Source
from deconvdb.data.formats.table import Table
from deconvdb.data.gene_names import identifier_columns, name_genes, overlap
from deconvdb.data.identifiers import gene_likeness, keep_rows, merge_rows
from deconvdb.data.tables import Aliases, Units
from deconvdb.data.units import to_linear
from deconvdb.errors import InputError, listing

# The columns in which Salmon, kallisto, RSEM, StringTie and STAR give one sample in several units.
_MEASURES = {
    "tpm": headings.Headings("tpm|tpmunstranded"),
    "counts": headings.Headings("numreads|estcounts|expectedcount|unstranded|(raw|read)?counts?"),
    "linear": headings.Headings("[fr]pkm|fpkm(uq)?unstranded|coverage|stranded(first|second)"),
}
_FEW = 100


@dataclass(frozen=True)
class Expression:
    """Sorted, distinct genes x columns, which are samples, cells or cell types."""

    genes: Names
    columns: list[str]
    values: Floats
    units: Units
    notes: tuple[str, ...]
    aliases: Aliases


def genes_in_header(table: Table, known: set[str] | None = None, by_shape: bool = True) -> bool | None:
    """Whether the genes run across the table, or None if nothing shows it."""
    columns = identifier_columns(table.labels)
    if known:
        down, across = max(overlap(cells, known) for cells in columns.values()), overlap(table.columns, known)
        if max(down, across) >= min(len(known) / 2, 5) and down != across:
            return across > down
    down, across = max(map(gene_likeness, columns.values())), gene_likeness(table.columns)
    if max(down, across) >= 5 and down != across:
        return across > down
    rows, width = table.values.shape
    corner = next(iter(columns))
    if width <= rows or not by_shape:
        return False
    if corner in headings.SAMPLE or corner in headings.CELL_TYPE or (rows < _FEW and width >= max(4 * rows, _FEW)):
        return True
    return False if corner in headings.GENE or width < _FEW / 2 else None


def turned(table: Table) -> Table:
    """A table with genes in its header, turned so that they are its rows."""
    columns = identifier_columns(table.labels)
    label = headings.SAMPLE.first(columns) or next(iter(columns))
    table = table.transposed(label)
    table.notes.append("The genes are in the header, so the table was transposed.")
    annotates = (headings.ANNOTATION, headings.ROW_NUMBER)
    return _without(table, [name for name in table.columns if any(name in kind for kind in annotates)])


def to_expression(
    table: Table,
    column_is: str,
    units: str | None,
    gene_column: str | None,
    gene_map: Source | None,
    known: set[str] | None = None,
    advice: Callable[[], str] = str,
) -> Expression:
    """Overwrites the table's values. Messages call a column `column_is`, and end with `advice`."""
    name = table.name
    named = name_genes(name, table.labels, gene_column, gene_map, known)
    if unused := [heading for heading in table.labels if heading != named.column]:
        table.notes.append(f"These columns were read as annotation, not as values: {listing(unused, most=10)}.")
    table.values = keep_rows(table.values, named.rows)
    table = _without_summaries(table)
    if "" in table.columns:
        raise InputError(f"{name} has a {column_is} without a name, number {table.columns.index('') + 1}. Name it.")

    def where(row: int, column: int) -> str:
        return f"gene {str(named.genes[row])!r} in {column_is} {table.columns[column]!r}"

    table.values, settled, undone = to_linear(name, table.values, units, where, advice)
    genes, values, merged = merge_rows(named.genes, table.values, named.probes)
    return Expression(
        genes, table.columns, values, settled, (*table.notes, *named.notes, *undone, *merged), named.aliases
    )


def check_distinct(name: str, names: list[str], what: str, fix: str = "Give each its own name.") -> None:
    if repeated := [each for each, count in Counter(names).items() if count > 1]:
        raise InputError(f"{name} has the same name for more than one {what}: {listing(repeated)}. {fix}")


def one_measure(table: Table, units: str | None, sample: str) -> Table:
    """A quantifier's table of one sample in several units, cut down to the column of `units`, or else TPM."""
    kinds = [next((kind for kind, names in _MEASURES.items() if each in names), None) for each in table.columns[:8]]
    if len(kinds) < 2 or None in kinds:
        return table
    at = next((kinds.index(kind) for kind in (units, *_MEASURES) if kind in kinds), 0)
    note = f"The columns {listing(table.columns)} measure one sample, so only {table.columns[at]!r} was read."
    return replace(table, columns=[sample], values=table.values[:, [at]], notes=[*table.notes, note])


def _without_summaries(table: Table) -> Table:
    """The table less any column that is called a total or a mean, and is that of the others."""
    called = np.array([heading in headings.SUMMARY for heading in table.columns])
    if not called.any() or (~called).sum() < 2:
        return table
    total = table.values @ ~called
    summaries = [
        table.columns[at]
        for at in np.flatnonzero(called)
        if any(np.allclose(table.values[:, at], total / count, rtol=0.01, atol=0.5) for count in (1, (~called).sum()))
    ]
    return _without(table, summaries)


def _without(table: Table, names: list[str]) -> Table:
    if not names or len(names) == len(table.columns):
        return table
    kept = [at for at, name in enumerate(table.columns) if name not in names]
    notes = [*table.notes, f"Totals and annotations were left out: {listing(names)}."]
    return replace(table, columns=[table.columns[at] for at in kept], values=table.values[:, kept], notes=notes)
