"""The one row that says how a run ended, and what it was computed from."""

import json
from functools import cache
from importlib.metadata import version
from typing import Any

import deconvdb
from deconvdb.catalog.rows import Result, Rows, now
from deconvdb.spec.identity import derived_seed, digest, stage_version
from deconvdb.spec.plan import Run


def outcome(
    run: Run, status: str, message: str | None = None, tables: dict[str, list[Rows]] | None = None, **columns: Any
) -> Result:
    case = run.case
    inputs = {"cells" if case.scenario.simulate else "bulk": case.origin.content}
    if case.references:
        inputs["reference"] = case.sources[case.references[0].dataset].content
    row = {
        "status": status,
        "message": message,
        "seed": derived_seed(case.seed, run.replicate),
        "mixtures_id": digest(case.mixtures_key, run.replicate),
        "inputs": json.dumps(inputs),
        "versions": _versions(run.setup.version),
        "finished_at": now(),
    }
    table = "failures" if status == "failed" else "runs"
    return Result(run.run_id, status, {table: [Rows(1, row | columns)], **(tables or {})})


@cache
def _libraries() -> dict[str, str]:
    return {"deconvdb": deconvdb.__version__, "numpy": version("numpy"), "scipy": version("scipy")}


@cache
def _versions(method: str) -> str:
    stages = {stage: stage_version(stage) for stage in ("reader", "simulator", "signature", "scoring")}
    return json.dumps({**_libraries(), **stages, "method": method})
