"""The user's data as the datasets of a spec. What is not in a file already is written beside the spec."""

import os
from pathlib import Path
from typing import Any

import polars as pl

from deconvdb.arrays import Floats, Names
from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, Signature
from deconvdb.spec.datasets import PATH_KEYS


def reference_entry(given: Any, options: dict[str, Any], data: Cells | Signature, folder: Path) -> dict[str, Any]:
    """`data` is what `given` read as, with the reader's `options`."""
    entry = {"kind": "cells" if isinstance(data, Cells) else "signature", "path": given, **options}
    paths = {key: entry[key] for key in PATH_KEYS if key in entry}
    if all(isinstance(path, str | os.PathLike) for path in paths.values()):
        return entry | {key: str(Path(path).expanduser().absolute()) for key, path in paths.items()}
    if isinstance(data, Signature):
        _write_columns(folder / "reference.tsv", data.genes, data.cell_types, data.values)
        return {"kind": "signature", "path": "reference.tsv", "units": "linear", "basis": data.basis}
    _write_cells(folder / "reference.h5ad", data)
    return {"kind": "cells", "path": "reference.h5ad", "units": data.units, "purified": data.purified}


def bulk_entries(bulk: Bulk, folder: Path) -> dict[str, dict[str, Any]]:
    """The samples, and a list of their genes, to which simulated mixtures are cut."""
    _write_columns(folder / "bulk.tsv", bulk.genes, bulk.samples, bulk.values)
    pl.DataFrame({"gene": bulk.genes, "cell_type": "measured"}).write_csv(folder / "genes.tsv", separator="\t")
    return {
        "bulk": {"kind": "bulk", "path": "bulk.tsv", "units": bulk.units, "samples_in": "columns"},
        "measured genes": {"kind": "markers", "path": "genes.tsv"},
    }


def _write_columns(path: Path, genes: Names, columns: Names, values: Floats) -> None:
    table = pl.DataFrame(values, columns.tolist(), orient="row")
    table.insert_column(0, pl.Series("", genes)).write_csv(path, separator="\t")


def _write_cells(path: Path, cells: Cells) -> None:
    import anndata

    labels = {"cell_type": cells.cell_types, "subject": cells.subjects, "cell_state": cells.states}
    data = anndata.AnnData(cells.matrix(), obs={name: each for name, each in labels.items() if each is not None})
    data.var_names = cells.genes.tolist()
    data.write_h5ad(path)
