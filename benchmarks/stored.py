"""A catalogue of 100,000 runs as `run` leaves it: each canned query against the same SQL on one file a table."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import deconvdb
from benchmarks.commands import timed_run
from deconvdb.catalog.queries import canned
from deconvdb.catalog.store import Store
from deconvdb.catalog.upkeep import compact

METHODS = ["nnls", "dtangle", "deconrnaseq", "dsa", "epic"]


def spec(name: str, replicates: int) -> dict:
    simulate = {"cells": "tissue", "samples": 10, "cells_per_sample": 50, "variation": {"grid": ["small", "large"]}}
    reference = {"dataset": "tissue", "markers": {"per_type": {"grid": [5, 10, 15, 20, 25]}}}
    return {
        "name": name,
        "datasets": {"tissue": {"kind": "synthetic", "genes": 200, "cell_types": 4, "donors": 4, "cells_per_type": 8}},
        "scenarios": [{"name": "mixed", "simulate": simulate, "reference": reference, "replicates": replicates}],
        "methods": METHODS,
    }


def measure() -> list[dict]:
    with TemporaryDirectory() as temporary:
        db, single = Path(temporary) / "db", Path(temporary) / "single"
        rows = [{"what": "run: 100,000 new runs", "seconds": timed_run(spec("all", 2000), db).seconds}]
        rows.append(
            {"what": "run: the same spec again", "seconds": timed_run(spec("all", 2000), db, repeats=3).seconds}
        )
        rows.append({"what": "run: 500 of them again", "seconds": timed_run(spec("some", 10), db, repeats=3).seconds})
        compact(Store(shutil.copytree(db, single)))
        for name, query in canned().items():
            ours, floor = _seconds(db, query.sql), _seconds(single, query.sql)
            rows.append({"what": name, "seconds": ours, "one_file_s": floor, "ratio": round(ours / floor, 2)})
    return rows


def _seconds(db: Path, sql: str) -> float:
    """From opening the catalogue to the last row, the best of three."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        deconvdb.connect(db).sql(sql).fetchall()
        times.append(time.perf_counter() - start)
    return round(min(times), 3)
