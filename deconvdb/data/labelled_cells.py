"""Bring a sparse matrix or a dense table, and its labels, to `Cells`."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deconvdb.arrays import Names
from deconvdb.data import headings
from deconvdb.data.cells import BLOCK_ENTRIES, Blocks, Cells
from deconvdb.data.expression import check_distinct, genes_in_header, to_expression, turned
from deconvdb.data.formats.blocks import Converted, in_memory
from deconvdb.data.formats.sources import Source, describe
from deconvdb.data.formats.table import Columns, Matrix, Table, as_names, grouping
from deconvdb.data.gene_names import GeneNames, identifier_columns, name_genes
from deconvdb.data.labels import (
    LabelColumns,
    Labels,
    choose_labels,
    join_labels,
    naming_column,
    read_label_table,
    types_in_header,
)
from deconvdb.data.units import LOGS, Scale, bad_value, is_whole, may_be_negative, settle_units, some_of, unusable
from deconvdb.errors import InputError, listing

# A matrix of up to this many stored values is kept in memory, and a larger one is read again for each pass.
_HELD_ENTRIES = 3 * BLOCK_ENTRIES
_TELLING_VALUES = 500_000


@dataclass(frozen=True)
class CellOptions:
    """The options of `read_cells` that apply once the source is open."""

    units: str | None
    labels: Source | None
    columns: LabelColumns
    gene_column: str | None
    gene_map: Source | None
    purified: bool


def holds_cells(table: Table, wanted: LabelColumns) -> bool:
    """Whether a table labels its own cells, by types that repeat in a column or in its header."""
    heading = headings.optional_heading(table.labels, wanted.cell_type_column)
    if heading is not None and headings.GENE.first(table.labels) is None:
        return len(set(table.labels[heading])) < len(table.values)
    return 2 * len(set(types_in_header(table.columns))) <= len(table.columns)


def table_cells(table: Table, options: CellOptions) -> Cells:
    table, labels = _labelled_columns(table, options)
    kept = labels.kept
    if not kept.all():
        table.columns, table.values = np.array(table.columns)[kept].tolist(), table.values[:, kept]
    found = to_expression(table, "cell", options.units, options.gene_column, options.gene_map)
    optional = (labels.subjects, labels.conditions, labels.states)
    subjects, conditions, states = (None if each is None else each[kept] for each in optional)
    return Cells.of(
        list(in_memory(found.values.T)),
        found.genes,
        as_names(table.name, found.columns),
        labels.cell_types[kept],
        subjects,
        conditions,
        states,
        units=found.units,
        purified=options.purified,
        notes=(*found.notes, *labels.notes),
        aliases=found.aliases,
    )


def _labelled_columns(table: Table, options: CellOptions) -> tuple[Table, Labels]:
    """The table as genes x cells, and the label of each column."""
    name, wanted = table.name, options.columns
    if options.labels is not None:
        given = read_label_table(options.labels, wanted)
        rows = next(iter(identifier_columns(table.labels).values()))
        if naming_column(rows, given)[1] > naming_column(table.columns, given)[1]:
            table = turned(table)
        return table, _from_label_table(name, table.columns, given, options)
    in_header = types_in_header(table.columns)
    if (
        headings.optional_heading(table.labels, wanted.cell_type_column) is not None
        and genes_in_header(table) is not False
    ):
        return turned(table), choose_labels(name, table.labels, wanted)
    if len(set(in_header)) == len(in_header) and not options.purified:
        raise InputError(
            f"{name} does not say which type each of its cells is ({listing(table.columns, most=3)}). "
            "Set labels to a table of cell names and types, or put the types in the header."
        )
    digits = len(str(len(in_header)))
    table.columns = [f"{cell_type} #{number:0{digits}}" for number, cell_type in enumerate(in_header, 1)]
    table.notes.append("The header was read as the type of each column.")
    return table, choose_labels(name, {wanted.cell_type_column: in_header}, wanted)


def _from_label_table(name: str, names: list[str], given: Columns, options: CellOptions) -> Labels:
    check_distinct(name, names, "cell", "A label table needs a name of its own for each.")
    table_name = describe(options.labels)
    return choose_labels(table_name, join_labels(name, names, table_name, given), options.columns)


def matrix_cells(matrix: Matrix, options: CellOptions) -> Cells:
    name, names, units = matrix.name, matrix.cell_names, options.units
    if options.labels is not None:
        labels = _from_label_table(name, names, read_label_table(options.labels, options.columns), options)
    elif len(matrix.cells) == 1:
        raise InputError(f"{name} has no cell types. Set labels to a table with the columns 'cell' and 'cell_type'.")
    else:
        labels = choose_labels(name, matrix.cells, options.columns)
    named = name_genes(name, matrix.genes, options.gene_column, options.gene_map)
    blocks, scale = _survey(matrix, units)
    settled, undone = settle_units(name, scale, units, matrix.count_layers)

    genes, merge, merged = _gene_merge(named, len(matrix.gene_names))
    if merge is not None or units in LOGS:
        converted = Converted(blocks, LOGS[units].undo if units in LOGS else None, merge)
        blocks = list(converted) if isinstance(blocks, list) else converted
    cells = Cells.of(
        blocks,
        genes,
        as_names(name, names),
        labels.cell_types,
        labels.subjects,
        labels.conditions,
        labels.states,
        units=settled,
        purified=options.purified,
        notes=(*matrix.notes, *labels.notes, *named.notes, *undone, *merged),
        aliases=named.aliases,
    )
    return cells if labels.kept.all() else cells.take(cells.cell_types != "")


def _survey(matrix: Matrix, units: str | None) -> tuple[Blocks, Scale]:
    """One pass that checks every value. Returns the blocks to use, which are in memory if they are few."""
    held: list[sparse.csr_array] = []
    entries, first, largest, whole, totals, some = 0, 0, 0.0, True, [], np.zeros(0)
    for block in matrix.blocks:
        values = block.data
        top = float(values.max(initial=0))
        if (found := unusable(values, float(values.min(initial=0)), top, units)) is not None:
            wrong = np.flatnonzero(found)
            cell = matrix.cell_names[first + np.searchsorted(block.indptr, wrong[0], "right") - 1]
            where = f"gene {matrix.gene_names[block.indices[wrong[0]]]!r} in cell {cell!r}"
            raise bad_value(matrix.name, values[wrong[0]], where, len(wrong), units, matrix.count_layers())
        if may_be_negative(units) and np.count_nonzero(values) < 0.9 * block.shape[0] * block.shape[1]:
            raise InputError(
                f"{matrix.name} is declared as {units}, but has many zeros, as a log of x + 1 has. "
                f"Set units to 'log1p' or 'log2p1'.{matrix.count_layers()}"
            )
        largest, whole = max(largest, top), whole and is_whole(some_of(values))
        if len(some) < _TELLING_VALUES:
            some = np.append(some, some_of(values))
            totals.append(block.sum(axis=1, dtype=np.float64))
        entries, first = entries + block.nnz, first + block.shape[0]
        held = [*held, block] if entries <= _HELD_ENTRIES else []
    if not entries or (largest == 0 and units not in LOGS):
        raise InputError(f"{matrix.name} has only zeros.{matrix.count_layers()}")
    return held or matrix.blocks, Scale(largest, whole, np.concatenate(totals), some)


def _gene_merge(named: GeneNames, stored: int) -> tuple[Names, sparse.csr_array | None, list[str]]:
    """The distinct genes, and the stored x distinct matrix that sums into them if they are not as stored."""
    genes, groups, sizes = np.unique(named.genes, return_inverse=True, return_counts=True)
    if len(genes) == stored:
        return named.genes, None, []
    target = np.full(stored, -1)
    target[named.rows] = groups
    notes = [f"The values of each repeated gene were summed: {listing(genes[sizes > 1])}."] * bool((sizes > 1).any())
    return genes, grouping(target, len(genes)), notes
