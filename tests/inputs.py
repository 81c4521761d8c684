"""Test data: the synthetic fixture, and the real data of the folder that DECONVDB_SHARED names.

These loaders take clean files only, and share no code with the product's readers.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, Markers, Proportions, Signature, per_million
from deconvdb.interface.apply import apply_method
from deconvdb.interface.context import Context
from deconvdb.interface.registry import find_method
from deconvdb.signatures.reference import Reference

ROOT = Path(__file__).parent.parent
FIXTURE = ROOT / "tests" / "fixture"
SHARED = Path(os.environ.get("DECONVDB_SHARED", ROOT.parent / "shared"))


def real(path=""):
    """A path in the real data. Without them the test is skipped, or fails if they are required."""
    if not (SHARED / "data").is_dir():
        stop = pytest.fail if os.environ.get("DECONVDB_REQUIRE_DATA") else pytest.skip
        stop("the real data are absent: set DECONVDB_SHARED to their folder")
    return SHARED / path


def table(path):
    """Row names, column names and values of a tab-separated table."""
    frame = pl.read_csv(path, separator="\t", infer_schema=False)
    values = frame[:, 1:].cast(pl.Float64, strict=False).to_numpy(order="c")
    return frame[:, 0].to_numpy().astype(str), np.array(frame.columns[1:]), values


def load_bulk(path, units="linear"):
    return Bulk(*table(path), units)


def load_signature(path):
    return Signature(*table(path))


def load_proportions(path):
    samples, cell_types, values = table(path)
    return Proportions(cell_types, samples, values.T)


def load_markers(path):
    frame = pl.read_csv(path, separator="\t", infer_schema=False)
    return Markers(frame["gene"].to_numpy(), frame["cell_type"].to_numpy(), np.full(len(frame), np.nan))


def load_cells(path, cell_types=None):
    import anndata

    data = anndata.read_h5ad(path)
    data = data if cell_types is None else data[data.obs["cell_type"].isin(cell_types)].copy()
    labels = [data.obs.get(column) for column in ("cell_type", "subject", "condition")]
    return Cells.of(data.X, data.var_names, data.obs_names, *labels)


def fixture_bulk(scale="counts"):
    """The fixture's 16 samples, as "counts" or "per_million"."""
    bulk = load_bulk(FIXTURE / "bulk.tsv.gz", "counts")
    return bulk if scale == "counts" else Bulk(bulk.genes, bulk.samples, per_million(bulk.values), "cpm")


def fixture_cells():
    genes, names, values = table(FIXTURE / "cells.tsv.gz")
    labels = pl.read_csv(FIXTURE / "cells_meta.tsv", separator="\t")
    assert labels["cell"].to_list() == names.tolist()
    return Cells.of(values.T, genes, names, labels["cell_type"], labels["subject"])


@cache
def fixture_record(name):
    """What cases.json records of one of the fixture's expected tables."""
    return json.loads((FIXTURE / "cases.json").read_text())["cases"][name]


def run_method(name, bulk, reference=None, context=None, **params):
    """Apply a method to a Reference, or to the cells, signature or markers that make one."""
    method = find_method(name)
    if reference is not None and not isinstance(reference, Reference):
        reference = Reference(reference)
    return apply_method(method, bulk, reference, method.params(**params), context or Context(seed=1))
