"""Grids of cheap runs through `deconvdb run`: the share of time outside simulation and methods, and two cores."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import deconvdb
from benchmarks.commands import timed_run
from deconvdb.runner.process import worker_environment
from deconvdb.simulate.mixtures import simulate
from deconvdb.simulate.settings import Simulation, SyntheticTissue
from deconvdb.simulate.split import split
from deconvdb.simulate.tissue import synthetic_tissue

FOUR = ["nnls", "music", "cibersort", "fardeep"]
GRIDS = [(["nnls"], 200), (["nnls"], 2000), (FOUR, 2000), (FOUR, 4000)]
SIMULATIONS = 500


def measure() -> list[dict]:
    """The quick start's tissue and mixtures. Simulation is timed apart, in a process like a worker."""
    rows, simulation = [], _simulation_seconds()
    for methods, runs in GRIDS:
        replicates = runs // len(methods)
        scenario = {"name": "mixed", "simulate": {"cells": "tissue"}, "replicates": replicates}
        spec = {
            "name": "grid",
            "datasets": {"tissue": {"kind": "synthetic"}},
            "scenarios": [scenario],
            "methods": methods,
        }
        with TemporaryDirectory() as folder:
            one, two = (timed_run(spec, Path(folder) / f"db{jobs}", "--jobs", jobs) for jobs in (1, 2))
            [(in_methods,)] = deconvdb.connect(Path(folder) / "db1").sql("SELECT sum(seconds) FROM runs").fetchall()
        rows.append(
            {
                "methods": " ".join(methods),
                "runs": runs,
                "one_core_s": one.seconds,
                "overhead_percent": round(100 * (1 - (in_methods + replicates * simulation) / one.seconds)),
                "two_cores_s": two.seconds,
                "speed_up": round(one.seconds / two.seconds, 2),
                "peak_mb": two.peak_mb,
            }
        )
    return rows


def _simulation_seconds() -> float:
    command = [sys.executable, "-m", "benchmarks.grids"]
    return float(subprocess.check_output(command, env=worker_environment()))


if __name__ == "__main__":
    cells, settings, start = synthetic_tissue(SyntheticTissue()), Simulation("tissue"), time.perf_counter()
    for seed in range(SIMULATIONS):
        simulate(split(cells, settings, seed).mixed, settings, seed)
    print((time.perf_counter() - start) / SIMULATIONS)
