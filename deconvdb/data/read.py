"""Read bulk samples, references and proportions from files, frames and AnnData."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from deconvdb.arrays import Floats, Names
from deconvdb.data.cells import Cells
from deconvdb.data.tables import Basis, Bulk, Markers, Proportions, Signature

Source = Any


def _frame(source: Source) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame):
        return source
    return pl.read_csv(source, separator="," if ".csv" in Path(source).suffixes else "\t", infer_schema=False)


def _table(source: Source) -> tuple[Names, Names, Floats]:
    frame = _frame(source)
    values = frame[:, 1:].cast(pl.Float64, strict=False).to_numpy(order="c")
    return frame[:, 0].to_numpy().astype(str), np.array(frame.columns[1:]), values


def read_bulk(source: Source, *, units: Any = None, **options: Any) -> Bulk:
    return source if isinstance(source, Bulk) else Bulk(*_table(source), units or "linear")


def read_signature(source: Source, *, basis: Basis = "rna", **options: Any) -> Signature:
    return Signature(*_table(source), basis)


def read_cells(source: Source, *, cell_type_column: str = "cell_type", purified: bool = False, **options: Any) -> Cells:
    import anndata

    data = source if isinstance(source, anndata.AnnData) else anndata.read_h5ad(source)
    labels = [data.obs.get(column) for column in (cell_type_column, "subject", "condition", "cell_state")]
    return Cells.of(data.X, data.var_names, data.obs_names, *labels, purified=purified)


def read_markers(source: Source, *, sheet: str | None = None) -> Markers:
    frame = _frame(source)
    return Markers(frame["gene"].to_numpy(), frame["cell_type"].to_numpy(), np.full(len(frame), np.nan))


def read_proportions(source: Source, *, samples: Names | None = None, **options: Any) -> Proportions:
    names, cell_types, values = _table(source)
    found = Proportions(cell_types, names, values.T)
    return found if samples is None else found.of_samples(samples)


def read_reference(source: Source, **options: Any) -> Cells | Signature | Markers:
    if isinstance(source, Cells | Signature | Markers):
        return source
    if hasattr(source, "obs") or str(source).endswith(".h5ad"):
        return read_cells(source, **options)
    return read_markers(source) if "cell_type" in _frame(source).columns else read_signature(source, **options)
