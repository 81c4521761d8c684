"""AnnData in memory and as .h5ad, and 10x Genomics' HDF5 and Matrix Market output."""

from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from deconvdb import limits
from deconvdb.data.cells import Blocks
from deconvdb.data.formats.blocks import ColumnsOnDisk, Converted, DenseOnDisk, RowsOnDisk, in_memory
from deconvdb.data.formats.frames import from_pandas, text_columns
from deconvdb.data.formats.layout import column
from deconvdb.data.formats.table import Columns, Matrix, grouping
from deconvdb.data.formats.text import read_runs, split_rows
from deconvdb.data.sizes import CELLS, check_count, check_shape
from deconvdb.errors import InputError, listing, nearest

_EXPRESSION = "Gene Expression"


def from_anndata(name: str, data: Any, layer: str | None) -> Matrix:
    if data.isbacked and not data.is_view:
        matrix = read_hdf5(Path(data.filename), layer)
        matrix.cells = _annotations(data.obs)
        return matrix
    data = data.to_memory() if data.isbacked else data
    stored = {"X": data.X, **data.layers, "raw": None if data.raw is None else data.raw.X}
    stored = {key: values for key, values in stored.items() if values is not None}
    layer = _choose_layer(name, list(stored), layer)
    genes = data.raw.var if layer == "raw" and "raw" not in data.layers else data.var
    others: dict[str, Blocks] = {key: _OnDemand(values) for key, values in stored.items() if key != layer}
    return Matrix(name, in_memory(stored[layer]), _annotations(data.obs), _annotations(genes), others)


class _OnDemand:
    """A layer that is only converted if a message needs to look at it."""

    def __init__(self, values: Any) -> None:
        self.values = values

    def __iter__(self) -> Any:
        return iter(in_memory(self.values))


def read_hdf5(path: Path, layer: str | None) -> Matrix:
    import h5py

    with h5py.File(path, "r") as file:
        if "obs" in file and "var" in file:
            return _read_h5ad(path, file, layer)
        genomes = [key for key, group in file.items() if isinstance(group, h5py.Group) and "barcodes" in group]
        if not genomes:
            raise InputError(f"{path} is neither an .h5ad nor a 10x HDF5 file. It holds {listing(file) or 'nothing'}.")
        return _read_10x_hdf5(path, file[_choose_layer(str(path), genomes, layer or genomes[0])])


def _choose_layer(name: str, layers: list[str], layer: str | None) -> str:
    if (layer or "X") not in layers:
        raise InputError(
            f"{name} has no matrix {layer or 'X'!r}: set layer to one that it has. {nearest(layer or 'X', layers)}"
        )
    return layer or "X"


def _annotations(frame: Any) -> Columns:
    """The index of `obs` or `var`, then its columns but those of measurements."""
    measured = [heading for heading, cells in frame.select_dtypes("floating").items() if (cells % 1 > 0).any()]
    named = frame.drop(columns=measured).set_axis(frame.index.astype(str).rename(None))
    return text_columns(from_pandas(named))


def _read_h5ad(path: Path, file: Any, layer: str | None) -> Matrix:
    from anndata.io import read_elem

    if "encoding-type" not in file["obs"].attrs:
        raise InputError(
            f"{path} was written by anndata before 0.7. Open it with anndata.read_h5ad and write it again."
        )
    keys = {"X": "X", "raw": "raw/X"} | {key: f"layers/{key}" for key in file.get("layers", ())}
    stored = {name: _stored(path, file[key]) for name, key in keys.items() if key in file and _shape(file[key])}
    layer = _choose_layer(str(path), list(stored), layer)
    blocks = stored.pop(layer)
    check_count(str(path), blocks.shape[0], "cells", CELLS)
    check_count(str(path), blocks.shape[1], "genes", limits.GENES)
    cells, genes = (read_elem(file[key]) for key in ("obs", "raw/var" if keys[layer] == "raw/X" else "var"))
    if blocks.shape != (len(cells), len(genes)):
        raise InputError(f"{path} is damaged: {layer} is {blocks.shape}, for {len(cells)} cells x {len(genes)} genes.")
    return Matrix(str(path), blocks, _annotations(cells), _annotations(genes), dict(stored))


def _shape(stored: Any) -> tuple[int, ...]:
    return tuple(map(int, stored.attrs.get("shape", getattr(stored, "shape", None) or ())))


def _stored(path: Path, stored: Any) -> DenseOnDisk | RowsOnDisk | ColumnsOnDisk:
    cells, genes = _shape(stored)
    kinds: dict[str, type[RowsOnDisk | ColumnsOnDisk]] = {"csr_matrix": RowsOnDisk, "csc_matrix": ColumnsOnDisk}
    return kinds.get(stored.attrs.get("encoding-type"), DenseOnDisk)(path, stored.name, (cells, genes))


def _read_10x_hdf5(path: Path, group: Any) -> Matrix:
    genes, cells = map(int, group["shape"][:])
    check_count(str(path), cells, "cells", CELLS)
    check_count(str(path), genes, "genes", limits.GENES)
    keys = ("features/id", "features/name", "features/feature_type") if "features" in group else ("genes", "gene_names")
    features = [group[key].asstr("utf-8")[:].tolist() for key in keys]
    barcodes = group["barcodes"].asstr("utf-8")[:].tolist()
    return _10x_matrix(path, RowsOnDisk(path, group.name, (cells, genes)), (cells, genes), barcodes, features)


def read_matrix_market(path: Path) -> Matrix:
    """A folder of 10x output, or its matrix file. The lists of genes and cells have the same prefix as that."""
    from scipy.io import mminfo, mmread

    if path.is_dir():
        found = sorted(each for each in path.iterdir() if ".mtx" in each.suffixes)
        if len(found) != 1:
            raise InputError(
                f"{path} is a folder with {len(found)} .mtx files. Name a file, or a folder of 10x output."
            )
        path = found[0]
    rows, columns, entries, *_ = mminfo(path)
    check_shape(str(path), columns, rows, entries)
    features = _beside(path, "features", "genes")
    barcodes = column(_beside(path, "barcodes"), 0)
    counts = mmread(path, spmatrix=False)
    counts = counts if (rows, columns) == (len(barcodes), len(features)) and rows != columns else counts.T
    fields = [column(features, at) for at in range(min(len(features[0]), 3))]
    return _10x_matrix(path, in_memory(counts), counts.shape, barcodes, fields)


def _beside(path: Path, *stems: str) -> list[list[str]]:
    prefix = path.name[: path.name.rindex(".mtx")].removesuffix("matrix")
    names = [f"{start}{stem}.tsv{end}" for start in (prefix, "") for stem in stems for end in (".gz", "")]
    for name in names:
        if path.with_name(name).is_file():
            lines = [line for run in read_runs(path.with_name(name)) for line in run.lines]
            return list(split_rows(name, lines, "\t")) or [[""]]
    raise InputError(f"{path} needs the file {names[1]} or {names[0]} beside it.")


def _10x_matrix(
    path: Path, blocks: Blocks, shape: tuple[int, ...], barcodes: list[str], features: list[list[str]]
) -> Matrix:
    """`features` are the columns id, symbol and kind, as far as the file has them."""
    if shape != (len(barcodes), len(features[0])):
        raise InputError(
            f"{path} has {shape[1]:,} genes x {shape[0]:,} cells, but its lists name {len(features[0]):,} genes and "
            f"{len(barcodes):,} cells. They must come from the same run, and have no header."
        )
    genes = {"symbol": features[1], "id": features[0]} if len(features) > 1 else {"symbol": features[0]}
    notes = []
    if len(features) > 2 and _EXPRESSION in features[2] and (others := set(features[2]) - {_EXPRESSION}):
        kept = np.array(features[2]) == _EXPRESSION
        blocks = Converted(blocks, None, grouping(np.where(kept, np.cumsum(kept) - 1, -1), int(kept.sum())))
        genes = {heading: list(compress(cells, kept)) for heading, cells in genes.items()}
        notes.append(f"Features of the kind {listing(sorted(others))} are not genes, and were left out.")
    return Matrix(str(path), blocks, {"": barcodes}, genes, notes=notes)
