"""Every method on a small and a large input, through the Python API and the command line: wall seconds."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import deconvdb
from benchmarks.commands import DECONVDB, timed
from benchmarks.synthetic import Tissue
from deconvdb.data.read import read_bulk, read_cells
from deconvdb.interface.registry import builtin_names

SIZES = {"small": (12, 3, 600), "large": (2_000, 30, 4_000)}
"""Samples, types and reference cells. Both have 20,000 genes."""


def measure() -> list[dict]:
    """The API is given data in memory and keeps nothing; the command reads the files and stores the run."""
    rows = {name: {"method": name} for name in builtin_names()}
    for size, (samples, types, cells) in SIZES.items():
        with TemporaryDirectory() as temporary:
            folder, tissue = Path(temporary), Tissue(20_000, types, seed=11)
            tissue.write_atlas(atlas := folder / "atlas.h5ad", cells)
            tissue.write_cohort(table := folder / "bulk.parquet", samples)
            bulk = read_bulk(table)
            for name, row in rows.items():
                try:
                    row[f"{size}_api"] = min(_api(bulk, atlas, name) for _ in range(2 if size == "small" else 1))
                except deconvdb.UnsuitableError:
                    continue
                command = timed(
                    DECONVDB, "deconvolve", table, "--reference", atlas, "--method", name, "--db", folder / name
                )
                row[f"{size}_cli"], row[f"{size}_mb"] = command
    return list(rows.values())


def _api(bulk: object, atlas: Path, method: str) -> float:
    cells = read_cells(atlas)
    start = time.perf_counter()
    assert len(deconvdb.deconvolve(bulk, cells, method).proportions)
    return round(time.perf_counter() - start, 3)
