"""Every method on a small and a large input, on one core: seconds in the method, and in the whole command."""

from pathlib import Path
from tempfile import TemporaryDirectory

import deconvdb
from benchmarks.commands import DECONVDB, timed
from benchmarks.synthetic import Tissue
from deconvdb.interface.registry import builtin_names

SIZES = {"small": (12, 3, 600), "large": (2_000, 30, 4_000)}
"""Samples, types and reference cells. Both have 20,000 genes."""


def measure() -> list[dict]:
    """The method's time is about what a Python caller with data in memory waits. A skipped method has no figures."""
    rows = {name: {"method": name} for name in builtin_names()}
    for size, (samples, types, cells) in SIZES.items():
        with TemporaryDirectory() as temporary:
            folder, tissue = Path(temporary), Tissue(20_000, types, seed=11)
            tissue.write_atlas(atlas := folder / "atlas.h5ad", cells)
            tissue.write_cohort(bulk := folder / "bulk.parquet", samples)
            for name, row in rows.items():
                options = ("--method", name, "--db", folder / name, "--jobs", 1, "--out", folder / "shares.tsv")
                command = timed(DECONVDB, "deconvolve", bulk, "--reference", atlas, *options, allowed=(0, 1))
                [(seconds,)] = deconvdb.connect(folder / name).sql("SELECT seconds FROM runs").fetchall()
                if seconds is not None:
                    row |= {f"{size}_method_s": round(seconds, 3), f"{size}_command_s": command.seconds}
                    row |= {"large_peak_mb": command.peak_mb} if size == "large" else {}
    return list(rows.values())
