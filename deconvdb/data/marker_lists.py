"""Lists of marker genes: a row for each gene and type, a column for each type, GMT, or a dict."""

from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from deconvdb import limits
from deconvdb.arrays import Floats
from deconvdb.data import headings
from deconvdb.data.formats.numbers import Notation, holds_numbers, is_missing
from deconvdb.data.formats.sources import Source, describe, extension, read_rows
from deconvdb.data.formats.table import Columns, Table, as_names, is_numbering
from deconvdb.data.name_tables import named_columns
from deconvdb.data.sizes import check_count
from deconvdb.data.tables import Markers
from deconvdb.errors import InputError, listing

_RANK = headings.Headings("rank|order")
_CHANGE = headings.Headings("(avg)?log2?f(c|oldchanges?)")
_VALUE = headings.Headings(f"values?|scores?|weight|{_CHANGE.pattern}")
_STATISTIC = headings.Headings(rf"{_RANK.pattern}|{_VALUE.pattern}|p(val(ue)?s?)?(adj)?|pct.*|fdr|auc|foldchange")


def read_markers(source: Source, *, sheet: str | None = None) -> Markers:
    """Each type's markers in the order of a `rank` column, or else in the order given."""
    if isinstance(source, Markers):
        return source
    name = describe(source)
    if isinstance(source, Mapping):
        return _by_type(name, {str(k): [v] if isinstance(v, str) else v for k, v in source.items()}.items())
    rows = read_rows(source, sheet)
    if extension(source) == ".gmt":
        return _by_type(name, [(row[0], row[2:]) for row in rows])
    columns = named_columns(name, rows, _is_long_header)
    cell_type = headings.optional_heading(columns, "cell_type") or headings.CELL_TYPE.first(columns)
    genes = [heading for heading in columns if heading != cell_type and heading in headings.GENE]
    if cell_type is not None and (genes or "" in columns or len(columns) == 2):
        gene = genes[0] if genes else "" if "" in columns else next(iter(columns.keys() - {cell_type}))
        return _long(name, columns, gene, cell_type)
    if len(columns) == 2:
        fewer, more = sorted(columns, key=lambda heading: len(set(columns[heading])))
        if 2 * len(set(columns[fewer])) <= len(columns[fewer]) and all(columns[fewer]) and "NA" not in columns[fewer]:
            headless = fewer in columns[fewer]
            return _long(name, {h: [h] * headless + cells for h, cells in columns.items()}, more, fewer)
    lists = {heading: cells for heading, cells in columns.items() if heading and not is_numbering(cells)}
    if cell_type is not None or genes or len(lists) < 2 or any(any(c) and holds_numbers(c) for c in lists.values()):
        raise InputError(
            f"{name} is not a list of markers, which has the columns 'gene' and 'cell_type', or one column of genes "
            f"for each cell type. Its columns are {listing(heading[:60] for heading in columns)}."
        )
    return _by_type(name, [(heading, [c for c in cells if not is_missing(c)]) for heading, cells in lists.items()])


def lists_markers(table: Table) -> bool:
    """Whether a table's numbers only rank the genes of each type, and are no levels of expression."""
    typed = headings.CELL_TYPE.first([*table.labels, *table.columns]) is not None
    numbers = [heading for heading in table.columns if heading not in headings.CELL_TYPE]
    return typed and (len(numbers) < 2 or all(heading in _STATISTIC for heading in numbers))


def _is_long_header(row: list[str]) -> bool:
    return headings.CELL_TYPE.first(row) is not None and headings.GENE.first(row) is not None


def _long(name: str, columns: Columns, gene: str, cell_type: str) -> Markers:
    genes, cell_types = columns[gene], columns[cell_type]
    if untyped := [each for each, kind in zip(genes, cell_types, strict=True) if each and not kind]:
        raise InputError(f"{name} has no cell type for the markers {listing(untyped)}. Fill in {cell_type!r}.")
    rank, value, change = (_numbers(name, columns, kind.first(columns)) for kind in (_RANK, _VALUE, _CHANGE))
    rows = np.arange(len(genes)) if rank is None else np.argsort(rank, kind="stable")
    # Seurat and Scanpy also list the genes that a type has less of.
    rows = rows if change is None else rows[~(change[rows] < 0)]
    return _markers(name, [(cell_types[at], genes[at], np.nan if value is None else value[at]) for at in rows])


def _numbers(name: str, columns: Columns, heading: str | None) -> Floats | None:
    if heading is None:
        return None
    values, unreadable = Notation(name, "," if any("," in c for c in columns[heading]) else ".").parse(
        pl.Series(columns[heading])
    )
    if len(unreadable):
        raise InputError(
            f"{name} has {columns[heading][unreadable[0]]!r} in column {heading!r}, which is not a number."
        )
    return values


def _by_type(name: str, lists: Iterable[tuple[str, Iterable[object]]]) -> Markers:
    return _markers(name, [(cell_type, str(gene).strip(), np.nan) for cell_type, genes in lists for gene in genes])


def _markers(name: str, rows: list[tuple[str, str, float]]) -> Markers:
    """The rows grouped by type, with the first of any repeats."""
    by_type: dict[str, dict[str, float]] = {}
    for cell_type, gene, value in rows:
        if gene and cell_type not in headings.SUMMARY:
            by_type.setdefault(cell_type, {}).setdefault(gene, value)
    if not by_type:
        raise InputError(f"{name} lists no marker.")
    check_count(name, len(by_type), "cell types", limits.CELL_TYPES)
    kept = [(gene, cell_type, value) for cell_type, genes in by_type.items() for gene, value in genes.items()]
    genes, cell_types, values = map(list, zip(*kept, strict=True))
    return Markers(as_names(name, genes), as_names(name, cell_types), np.array(values))
