"""Peak memory and CPU time of the methods that compare every gene with every other."""

import json
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from deconvdb.data.tables import Bulk
from deconvdb.interface.apply import apply_method
from deconvdb.interface.context import Context
from deconvdb.interface.registry import find_method

RESULTS = Path(__file__).parent / "results" / "memory.json"
GENES, SAMPLES, TYPES = 20_000, 100, 5
LIMIT_MB = 1000
# Linseed would keep only half of the genes by default.
PARAMS: dict[str, dict] = {"linseed": {"top_genes": GENES}, "gsnmf": {}}


def _mixtures() -> Bulk:
    """Counts that are deep and even enough for nearly every gene to pass the methods' filters."""
    rng = np.random.default_rng(0)
    profiles = rng.lognormal(6, 1, (GENES, TYPES))
    counts = rng.poisson(profiles @ rng.dirichlet(np.ones(TYPES), SAMPLES).T)
    return Bulk(np.arange(GENES).astype(str), np.arange(SAMPLES).astype(str), counts.astype(float), "counts")


def _run(name: str) -> dict:
    bulk, method = _mixtures(), find_method(name)
    with threadpool_limits(1):
        start = time.process_time()
        apply_method(method, bulk, None, method.params(n_types=TYPES, **PARAMS[name]), Context(seed=1))
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        "method": name,
        "genes": GENES,
        "samples": SAMPLES,
        "cpu_seconds": round(seconds, 2),
        "peak_mb": round(peak / 1e6),
        "limit_mb": LIMIT_MB,
    }


def measure() -> list[dict]:
    """One row a method, each from a fresh process. The peak includes the interpreter and the input."""
    # A child of the fork server, unlike a spawned one, does not inherit the peak of a large caller.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        return list(pool.map(_run, PARAMS))


def main() -> None:
    rows = measure()
    for line in (list(rows[0]), *(list(row.values()) for row in rows)):
        print("".join(f"{cell:>13}" for cell in line))
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps(rows, indent=2) + "\n")
    if any(row["peak_mb"] > LIMIT_MB for row in rows):
        sys.exit(f"A method needed more than {LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
