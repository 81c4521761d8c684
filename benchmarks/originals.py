"""Agreement with the original programs, and CPU time against the time recorded for them."""

import json
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

import deconvdb
from tests.inputs import real, run_method
from tests.parity.case import Case, all_cases

TARGETS = {"music": 10, "dwls": 50, "bayesprism": 50} | dict.fromkeys(
    ("cibersort", "fardeep", "linseed", "gsnmf", "epic", "scdc", "toast"), 20
)
OTHER_TARGET = 2
NOISE_SECONDS = 0.2
REPEATS = 3


def measure() -> list[dict]:
    """One row a timed real case."""
    real("parity")
    return [
        {"method": case.method, "case": case.name.partition("/")[2]}
        | _speed(case)
        | {"difference": f"{case.difference(*case.run()):.1e}", "tolerance": f"{case.tolerance:.0e}"}
        for case in all_cases()
        if case.is_real and case.timed
    ]


def save() -> None:
    """Put each method's largest difference over all its cases where `deconvdb methods` reads it."""
    agreement = {}
    for case in all_cases():
        agreement[case.method] = max(float(f"{case.difference(*case.run()):.1e}"), agreement.get(case.method, 0))
    Path(deconvdb.__file__).with_name("agreement.json").write_text(json.dumps(agreement, indent=1) + "\n")


def _speed(case: Case) -> dict:
    """Each repeat starts from freshly read inputs, so nothing that a reference keeps is reused."""
    times = []
    for _ in range(REPEATS):
        bulk, reference, params = case.load()
        with threadpool_limits(1):
            start = time.process_time()
            run_method(case.method, bulk, reference, **params)
            times.append(time.process_time() - start)
    recorded = case.record["cpu_seconds"]
    if isinstance(recorded, dict):
        recorded = (recorded["reference"] or 0) + recorded["solve"]
    counts = recorded >= NOISE_SECONDS
    return {
        "original_s": round(recorded, 3),
        "ours_s": round(min(times), 4),
        "ratio": round(recorded / min(times)) if counts else None,
        "target": TARGETS.get(case.method, OTHER_TARGET) if counts else None,
    }
