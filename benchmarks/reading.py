"""Time and memory of reading 20,000 genes, and the time over that of a bare Polars read.

Each figure comes from a fresh process, so that its peak memory is its own.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from deconvdb.data.read import read_bulk, read_cells

GENES = 20_000
_ROWS_AT_ONCE = 1_000


def write_table(path: Path, samples: int, whole: bool) -> None:
    """Counts, or values of three decimals, with the genes out of order."""
    rng = np.random.default_rng(1)
    with path.open("wb") as file:
        for genes in rng.permutation(GENES).reshape(-1, _ROWS_AT_ONCE):
            values = rng.lognormal(3, 2, (len(genes), 1)) * rng.gamma(4, 0.25, (len(genes), samples))
            frame = pl.DataFrame(values.astype(int) if whole else values.round(3), [f"s{n}" for n in range(samples)])
            frame.insert_column(0, pl.Series("gene", [f"G{n}" for n in genes]))
            frame.write_csv(file, separator="\t", include_header=file.tell() == 0)


def write_atlas(path: Path, cells: int, layout: str) -> None:
    """An .h5ad of 10% density, written a strip at a time."""
    import anndata
    import h5py
    import pandas as pd

    rng = np.random.default_rng(1)
    obs = pd.DataFrame({"cell_type": rng.choice(list("ABCDEFGH"), cells)}, index=[f"c{n}" for n in range(cells)])
    anndata.AnnData(obs=obs, var=pd.DataFrame(index=[f"G{n}" for n in range(GENES)])).write_h5ad(path)
    length, width = (cells, GENES) if layout == "csr" else (GENES, cells)
    strip = sparse.random_array((100, width), density=0.1, format="csr", dtype=np.float32, rng=rng)
    with h5py.File(path, "a") as file:
        group = file.create_group("X")
        group.attrs.update({"encoding-type": f"{layout}_matrix", "encoding-version": "0.1.0", "shape": (cells, GENES)})
        group["indptr"] = np.append(0, np.tile(np.diff(strip.indptr), length // 100).cumsum())
        for key, values in (("data", np.ceil(1 / strip.data**0.5).clip(1, 5000)), ("indices", strip.indices)):
            stored = group.create_dataset(key, (length // 100 * strip.nnz,), values.dtype)
            for start in range(0, len(stored), strip.nnz):
                stored[start : start + strip.nnz] = values


def bare_read(path: Path) -> None:
    pl.read_csv(path, separator="\t")


def summarise_atlas(path: Path) -> None:
    cells = read_cells(path)
    cells.group_sums(cells.type_index)


def _cost(action: Callable[..., Any], arguments: tuple[Any, ...], repeats: int) -> dict[str, float]:
    costs, peak = [], 0
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        action(*arguments)
        costs.append((time.process_time() - cpu, time.perf_counter() - wall))
        peak = peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    cpu, wall = np.min(costs, axis=0).round(2).tolist()
    return {"cpu_s": cpu, "wall_s": wall, "peak_mb": round(peak * (1 if sys.platform == "darwin" else 1024) / 1e6)}


def apart(action: Callable[..., Any], *arguments: Any, repeats: int = 1) -> dict[str, float]:
    """The least time of `action`, and the peak memory of its first call, in a process of its own."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_cost, action, arguments, repeats).result()


def measure() -> list[dict[str, Any]]:
    results: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "bulk.tsv"
        for samples, whole in ((2_000, True), (2_000, False), (10_000, True)):
            apart(write_table, path, samples, whole)
            ours, bare = (apart(read, path, repeats=3 if samples < 5_000 else 1) for read in (read_bulk, bare_read))
            results.append(
                {
                    "input": f"TSV of {'counts' if whole else 'decimals'}, {samples:,} samples",
                    **ours,
                    "matrix_mb": GENES * samples * 8 // 10**6,
                    "cpu_ratio": round(ours["cpu_s"] / bare["cpu_s"], 2),
                    "wall_ratio": round(ours["wall_s"] / bare["wall_s"], 2),
                }
            )
        path, cells = Path(folder) / "atlas.h5ad", 200_000
        for layout in ("csr", "csc"):
            apart(write_atlas, path, cells, layout)
            name = f"{layout.upper()} .h5ad, {cells:,} cells, summed by type"
            results.append({"input": name, **apart(summarise_atlas, path), "matrix_mb": path.stat().st_size // 10**6})
    return results
