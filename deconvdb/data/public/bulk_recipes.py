"""How the downloaded files of each bulk set become samples and truths. Arguments are named by the files' roles."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from deconvdb.data.formats.rfiles import r_objects
from deconvdb.data.read import read_bulk, read_proportions
from deconvdb.data.tables import Bulk, Proportions

Prepared = tuple[Bulk, dict[str, Proportions]]
"""The samples, and their truths by name. The main truth's name is empty."""

# The gates that do not overlap, which come first in the file, under the names of the ABIS signature.
_MONACO_TYPES = (
    *("Monocytes C", "NK", "T CD8 Memory", "T CD4 Naive", "T CD8 Naive", "B Naive", "T CD4 Memory", "MAIT"),
    *("T gd Vd2", "Neutrophils LD", "T gd non-Vd2", "Basophils LD", "Monocytes NC+I", "B Memory", "mDCs", "pDCs"),
    "Plasmablasts",
)


def _renamed(shares: Proportions, names: dict[str, str]) -> Proportions:
    return replace(shares, cell_types=np.array([names.get(each, each) for each in shares.cell_types.tolist()]))


def shen_orr(expression: Path, truth: Path) -> Prepared:
    bulk = read_bulk(expression, units="log2")
    return bulk, {"": read_proportions(truth, samples=bulk.samples)}


def monaco(expression: Path, truth: Path) -> Prepared:
    gates = r_objects(truth)["groundTruth_ABIS"].to_pandas()
    percent = gates[[re.sub(r"\W", ".", name) for name in _MONACO_TYPES]]
    shares = Proportions(np.array(_MONACO_TYPES), percent.index, percent.to_numpy().T / 100)
    return read_bulk(expression, units="tpm"), {"": shares}


def becht(expression: Path, truth: Path) -> Prepared:
    # Mar-01 and Mar-02 stay, since each may be a MARC or a MARCH gene.
    symbols = {f"Mar-{n:02}": f"MARCH{n}" for n in range(3, 12)} | {f"Sep-{n:02}": f"SEPT{n}" for n in range(1, 13)}
    symbols |= {"Dec-01": "DEC1", "Sep-15": "SEP15"}
    bulk = read_bulk(pl.read_csv(expression, glob=False).with_columns(pl.nth(0).replace(symbols)), units="log2")
    names = {"NK.cells": "NK cells", "B.cell": "B cells", "neutrophils": "Neutrophils"}
    names |= {"CD8.T.cell": "T cells", "monocytic.lineage": "Monocytes"}
    immune = _renamed(read_proportions(truth, samples=bulk.samples), names)
    # Every mixture has 10 ng of HCT116. Its largest immune part has as much, or half as much in mix2 and mix7.
    tumour = immune.values.max(axis=0) * np.where(np.isin(bulk.samples, ["mix2", "mix7"]), 2, 1)
    masses = np.vstack([immune.values, tumour])
    samples = np.array([f"GSM{1570045 + int(name.removeprefix('mix'))}" for name in bulk.samples])
    whole = Proportions(np.append(immune.cell_types, "HCT116"), samples, masses / masses.sum(axis=0))
    return replace(bulk, samples=samples), {"": whole, "immune_only": replace(immune, samples=samples)}


def finotello(expression: Path, truth: Path) -> Prepared:
    bulk = read_bulk(expression, units="tpm")
    shares = read_proportions(truth, samples=bulk.samples)
    named = shares.cell_types != "Other"
    shares = replace(shares, cell_types=shares.cell_types[named], values=shares.values[named])
    names = {"mDC": "Dendritic cells", "T cells CD8": "CD8 T cells", "T cells CD4 conv": "CD4 T cells"}
    return bulk, {"": _renamed(shares, names)}


def xu(expression: Path, truth: Path) -> Prepared:
    shares = read_proportions(truth)
    shares = replace(shares, samples=np.strings.add("Sample", shares.samples))
    names = {f"{kind}cells": f"{kind} cells" for kind in ("B", "T", "NK", "Dendritic")}
    return read_bulk(expression, units="counts"), {"": _renamed(shares, names)}


RECIPES: dict[str, Callable[..., Prepared]] = {each.__name__: each for each in (shen_orr, monaco, becht, finotello, xu)}
