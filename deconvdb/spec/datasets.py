"""The entries of a spec's `datasets`. Keys beside the paths are the readers' options of the same names."""

from dataclasses import dataclass
from typing import Literal

from deconvdb.interface.params import param
from deconvdb.simulate.settings import SyntheticTissue

DeclaredUnits = Literal["counts", "cpm", "tpm", "linear", "log2", "log2p1", "ln", "log1p", "log10"]

PATH_KEYS = ("path", "truth", "gene_map", "variability", "labels")


@dataclass(frozen=True, kw_only=True)
class _File:
    path: str = param(..., "The file, relative to the spec.", minLength=1)


@dataclass(frozen=True, kw_only=True)
class _Table(_File):
    units: DeclaredUnits | None = param(None, "What the values are. Logs must be declared, and are undone.")
    gene_column: str | None = param(None, "The column that names the genes.")
    gene_map: str | None = param(None, "A table of two columns: this file's gene names, and the names to use.")
    sheet: str | None = param(None, "The sheet of a workbook, or the object of an `.rda` file.")
    decimal: Literal[".", ","] | None = param(None, "The decimal mark, where the file leaves it open.")


@dataclass(frozen=True, kw_only=True)
class BulkFile(_Table):
    kind: Literal["bulk"] = param(..., "Mixed samples.")
    samples_in: Literal["columns", "rows"] | None = param(None, "Where the samples are, if that is unclear.")
    layer: str | None = param(None, "The layer of an `.h5ad`.")
    truth: str | None = param(None, "A table of known proportions.")
    truth_basis: Literal["cell", "rna"] = param("cell", "Whether the truth is shares of cells or of RNA.")
    truth_units: Literal["fraction", "percent"] | None = param(None, "The truth's scale, if that is unclear.")


@dataclass(frozen=True, kw_only=True)
class SignatureFile(_Table):
    kind: Literal["signature"] = param(..., "Genes x cell types.")
    basis: Literal["cell", "rna"] = param("rna", "`cell` if the columns are scaled by each type's RNA content.")
    variability: str | None = param(None, "A table of the same shape with standard deviations, for `epic`.")


@dataclass(frozen=True, kw_only=True)
class CellsFile(_Table):
    kind: Literal["cells"] = param(..., "Labelled single cells, or purified samples.")
    layer: str | None = param(None, "The layer of an `.h5ad`, or `raw`.")
    labels: str | None = param(None, "A table that labels the cells, for a file that does not.")
    cell_type_column: str = param("cell_type", "The labels' column of cell types.")
    subject_column: str | None = param(None, "The column of donors; `subject` if there is one.")
    condition_column: str | None = param(None, "The column of conditions; `condition` if there is one.")
    state_column: str | None = param(None, "The column of cell states; `cell_state` if there is one.")
    purified: bool = param(False, "Whether each is a bulk sample of one type, not a single cell.")


@dataclass(frozen=True, kw_only=True)
class MarkersFile(_File):
    kind: Literal["markers"] = param(..., "Marker genes of each type.")
    sheet: str | None = param(None, "The sheet of a workbook.")


@dataclass(frozen=True, kw_only=True)
class Synthetic(SyntheticTissue):
    kind: Literal["synthetic"] = param(..., "Cells of the synthetic tissue.")


@dataclass(frozen=True, kw_only=True)
class Public:
    id: str = param(..., "A set that `deconvdb datasets` lists.")
    truth: str | None = param(None, "The name of another truth that the set has.")


Dataset = BulkFile | SignatureFile | CellsFile | MarkersFile | Synthetic | Public

KINDS: dict[str, type] = {
    "bulk": BulkFile,
    "cells": CellsFile,
    "signature": SignatureFile,
    "markers": MarkersFile,
    "synthetic": Synthetic,
}
