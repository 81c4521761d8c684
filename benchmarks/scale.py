"""Atlases and cohorts at 1x and 10x, through `deconvdb run` on all cores: wall time, and the largest process."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import timed_run
from benchmarks.synthetic import Tissue

GENES, TYPES = 20_000, 10
ATLAS_METHODS = ["music", "cibersortx", "adapt"]
COHORT_METHODS = ["nnls", "cibersort", "music", "fardeep", "abis", "epic", "dwls", "adapt"]


def measure() -> list[dict]:
    tissue, rows = Tissue(GENES, TYPES), []
    atlas = {"atlas": {"kind": "cells", "path": "atlas.h5ad"}}
    for cells in (20_000, 200_000):
        with TemporaryDirectory() as temporary:
            tissue.write_atlas(Path(temporary) / "atlas.h5ad", cells)
            scenario = {"name": "atlas", "simulate": {"cells": "atlas"}}
            rows.append(_row(f"{cells:,} cells", Path(temporary), "atlas.h5ad", atlas, scenario, ATLAS_METHODS))
    for samples in (1_000, 10_000):
        with TemporaryDirectory() as temporary:
            tissue.write_atlas(Path(temporary) / "atlas.h5ad", 2_000)
            tissue.write_cohort(Path(temporary) / "bulk.parquet", samples)
            datasets = atlas | {"bulk": {"kind": "bulk", "path": "bulk.parquet"}}
            scenario = {"name": "cohort", "bulk": "bulk", "reference": "atlas"}
            rows.append(_row(f"{samples:,} samples", Path(temporary), None, datasets, scenario, COHORT_METHODS))
            rows[-1]["matrix_mb"] = round(samples * GENES * 8 / 1e6)
    return rows


def _row(size: str, folder: Path, matrix: str | None, datasets: dict, scenario: dict, methods: list[str]) -> dict:
    spec = {"name": "scale", "datasets": datasets, "scenarios": [scenario], "methods": methods}
    seconds, peak = timed_run(spec, folder / "db")
    matrix_mb = round((folder / matrix).stat().st_size / 1e6) if matrix else None
    return {"input": size, "methods": len(methods), "matrix_mb": matrix_mb, "seconds": seconds, "peak_mb": peak}
