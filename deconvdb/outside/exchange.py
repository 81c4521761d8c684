"""A method's inputs as plain files, for programs and services that run outside this package."""

from pathlib import Path
from typing import Any

from deconvdb.arrays import Floats, Names
from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk
from deconvdb.signatures.reference import Reference


def write_inputs(folder: Path, bulk: Bulk, reference: Reference | None, with_cells: bool) -> None:
    """Write the bulk, and all that the reference yields. The truth is never among the files."""
    _write_matrix(folder / "bulk.tsv", bulk.genes, bulk.samples, bulk.values)
    if reference is None:
        return
    markers = reference.markers(bulk.genes)
    _write_table(folder / "markers.tsv", gene=markers.genes, cell_type=markers.cell_types)
    if reference.kind != "markers":
        for name, table in (("signature", reference.signature(bulk.genes)), ("profiles", reference.profiles)):
            _write_matrix(folder / f"{name}.tsv", table.genes, table.cell_types, table.values)
    if with_cells:
        _write_cells(folder, reference.cells)


def _write_cells(folder: Path, cells: Cells) -> None:
    from scipy.io import mmwrite

    mmwrite(folder / "cells.mtx", cells.matrix().T)
    _write_table(folder / "genes.tsv", gene=cells.genes)
    subjects = {} if cells.subjects is None else {"subject": cells.subjects}
    _write_table(folder / "cells.tsv", cell=cells.names, cell_type=cells.cell_types, **subjects)


def _write_matrix(path: Path, genes: Names, columns: Names, values: Floats) -> None:
    corner = "gene" if "gene" not in columns else ""
    _write_table(path, **{corner: genes}, **dict(zip(columns.tolist(), values.T, strict=True)))


def _write_table(path: Path, /, **columns: Any) -> None:
    import polars as pl

    pl.DataFrame(columns).write_csv(path, separator="\t")
