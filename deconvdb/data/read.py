"""Read bulk samples, references and proportions from files, frames and AnnData.

A source is a path, a Polars or pandas frame, or an AnnData. The keywords are also the keys of a spec's
dataset and the options of `deconvolve`. What reading had to decide is in the result's `notes`.
"""

from collections.abc import Callable, Mapping, Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from deconvdb import limits
from deconvdb.arrays import Floats, Names
from deconvdb.data.cells import Cells
from deconvdb.data.expression import Expression, check_distinct, genes_in_header, one_measure, to_expression, turned
from deconvdb.data.formats.sources import Source, describe, extension, open_source
from deconvdb.data.formats.table import Matrix, NoNumbersError, Table, as_names
from deconvdb.data.identifiers import spelling
from deconvdb.data.joins import positions
from deconvdb.data.labelled_cells import CellOptions, holds_cells, matrix_cells, table_cells
from deconvdb.data.labels import LabelColumns
from deconvdb.data.marker_lists import lists_markers, read_markers
from deconvdb.data.proportions import read_proportions, read_sample_table
from deconvdb.data.sizes import check_count
from deconvdb.data.tables import Basis, Bulk, Markers, Signature, shared_genes
from deconvdb.data.units import LOGS, check_declared
from deconvdb.errors import InputError, listing, nearest

__all__ = [
    "read_bulk",
    "read_cells",
    "read_markers",
    "read_proportions",
    "read_reference",
    "read_sample_table",
    "read_signature",
]


def read_bulk(
    source: Source,
    *,
    units: str | None = None,
    gene_column: str | None = None,
    gene_map: Source | None = None,
    samples_in: str | None = None,
    sheet: str | None = None,
    layer: str | None = None,
    decimal: str | None = None,
    known_genes: Sequence[str] | Names | None = None,
) -> Bulk:
    """Mixed samples on a linear scale. `known_genes`, the reference's, show where the source has its genes."""
    if isinstance(source, Bulk):
        return source
    check_declared(units)
    if samples_in not in (None, "columns", "rows"):
        raise InputError(f"samples_in is {samples_in!r}. Set it to 'columns' or 'rows'.")
    known = None if known_genes is None else set(map(spelling, map(str, known_genes)))
    opened = open_source(source, sheet=sheet, layer=layer, decimal=decimal, keep=[gene_column])
    if isinstance(opened, Matrix):
        table, advice = opened.table(), opened.count_layers
        across = genes_in_header(table, known, by_shape=False)
    else:
        table, advice = one_measure(opened, units, Path(opened.name).name.partition(".")[0]), str
        across = _samples_in_rows(table, samples_in, gene_column, known)
    found = to_expression(turned(table) if across else table, "sample", units, gene_column, gene_map, known, advice)
    check_count(table.name, len(found.columns), "samples", limits.SAMPLES)
    check_distinct(table.name, found.columns, "sample")
    return Bulk(
        found.genes,
        as_names(table.name, found.columns),
        np.ascontiguousarray(found.values),
        found.units,
        found.notes,
        found.aliases,
    )


def _samples_in_rows(table: Table, samples_in: str | None, gene_column: str | None, known: set[str] | None) -> bool:
    if samples_in or gene_column:
        return samples_in == "rows"
    across = genes_in_header(table, known)
    if across is None:
        raise InputError(
            f"{table.name} has {len(table.values):,} rows and {len(table.columns):,} columns "
            f"({listing(table.columns, most=3)}), and either may be the samples. Set samples_in to 'columns' or 'rows'."
        )
    return across


def read_signature(
    source: Source,
    *,
    units: str | None = None,
    basis: Basis = "rna",
    variability: Source | None = None,
    gene_column: str | None = None,
    gene_map: Source | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Signature:
    """Genes x cell types, or the transpose. `variability` is a like table of linear standard deviations."""
    if isinstance(source, Signature):
        return source
    check_declared(units)
    if basis not in ("cell", "rna"):
        raise InputError(f"basis is {basis!r}. Set it to 'cell' or 'rna'.")
    found = _by_type(
        open_source(source, sheet=sheet, decimal=decimal, keep=[gene_column]), units, gene_column, gene_map
    )
    spread = None
    if variability is not None:
        if units in LOGS:
            raise InputError(
                f"variability must be on the signature's linear scale, and units is {units!r}. Undo the log."
            )
        opened = open_source(variability, decimal=decimal, keep=[gene_column])
        spread = _spread(opened.name, _by_type(opened, "linear", gene_column, gene_map), found)
    cell_types = as_names(describe(source), found.columns)
    if len(empty := cell_types[~found.values.any(axis=0)]):
        raise InputError(f"{describe(source)} has only zeros for the cell types {listing(empty)}. Remove them.")
    return Signature(found.genes, cell_types, found.values, basis, spread, found.notes, found.aliases)


def _by_type(opened: Table | Matrix, units: str | None, gene_column: str | None, gene_map: Source | None) -> Expression:
    table = opened if isinstance(opened, Table) else opened.table()
    across = gene_column is None and genes_in_header(table) is not False
    found = to_expression(turned(table) if across else table, "cell type", units, gene_column, gene_map)
    check_count(table.name, len(found.columns), "cell types", limits.CELL_TYPES)
    check_distinct(table.name, found.columns, "cell type", "Rename them, or set purified if they are replicates.")
    return found


def _spread(name: str, given: Expression, of: Expression) -> Floats:
    columns = positions(of.columns, given.columns)
    ours, rows = shared_genes(of.genes, given.genes)
    if absent := [*np.array(of.columns)[columns < 0], *np.delete(of.genes, ours)]:
        raise InputError(f"variability {name} lacks {listing(absent)}. It needs every gene and type of the signature.")
    return given.values[np.ix_(rows, columns)]


def read_cells(
    source: Source,
    *,
    units: str | None = None,
    layer: str | None = None,
    labels: Source | None = None,
    cell_type_column: str = "cell_type",
    subject_column: str | None = None,
    condition_column: str | None = None,
    state_column: str | None = None,
    gene_column: str | None = None,
    gene_map: Source | None = None,
    purified: bool = False,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Cells:
    """Labelled cells, or `purified` samples. Those without a label are left out; a large .h5ad stays on disk."""
    if isinstance(source, Cells):
        return source
    check_declared(units)
    columns = LabelColumns(cell_type_column or "cell_type", subject_column, condition_column, state_column)
    options = CellOptions(units, labels, columns, gene_column, gene_map, purified)
    opened = open_source(source, sheet=sheet, layer=layer, decimal=decimal, keep=[gene_column, *columns.headings()])
    return matrix_cells(opened, options) if isinstance(opened, Matrix) else table_cells(opened, options)


def read_reference(source: Source, **options: Any) -> Cells | Signature | Markers:
    """Cells, a signature or markers, whichever the source holds, read with the options of that reader."""
    if isinstance(source, Cells | Signature | Markers):
        return source
    defaults = {key: each.default for reader in _KINDS for key, each in signature(reader).parameters.items()}
    if unknown := sorted(options.keys() - defaults.keys()):
        raise InputError(f"A reference has no option {unknown[0]!r}. {nearest(unknown[0], defaults)}")
    given = {
        key: value
        for key, value in options.items()
        if value is not None and not (isinstance(value, str | bool) and value == defaults[key])
    }
    reader, opened = _recognise(source, given)
    if idle := sorted(given.keys() - signature(reader).parameters.keys()):
        raise InputError(
            f"{describe(source)} holds {_KINDS[reader]}, to which {idle[0]} does not apply. Leave it unset."
        )
    found: Cells | Signature | Markers = reader(opened, **given)
    return found


def _recognise(source: Source, given: dict[str, Any]) -> tuple[Callable[..., Any], Source]:
    """The reader for a reference, and what to hand it: the source, or its numbers if they were parsed here."""
    if isinstance(source, Mapping) or extension(source) == ".gmt":
        return read_markers, source
    if given.keys() & {"labels", "purified", "layer"}:
        return read_cells, source
    columns = LabelColumns(**{key: given[key] for key in given.keys() & vars(LabelColumns())})
    keep = [given.get("gene_column"), *columns.headings()]
    try:
        opened = open_source(source, sheet=given.get("sheet"), decimal=given.get("decimal"), keep=keep)
    except NoNumbersError:
        return read_markers, source
    if isinstance(opened, Matrix):
        return read_cells, opened
    if lists_markers(opened):
        return read_markers, source
    return read_cells if holds_cells(opened, columns) else read_signature, opened


_KINDS: dict[Callable[..., Any], str] = {read_cells: "cells", read_signature: "a signature", read_markers: "markers"}
