"""The method that `assess` picks on each cross-study case, against the one that turns out best.

`assess` sees the case's bulk and reference, and never its truth. The data are found as `experiments/accuracy.json`
finds them.
"""

import json
import time
from tempfile import TemporaryDirectory

import pytest

import deconvdb
from deconvdb import resources
from deconvdb.compute.problem import Workshop
from deconvdb.spec.grids import describe
from deconvdb.spec.plan import plan_spec


def measure():
    spec = json.loads((resources.EXPERIMENTS / "accuracy.json").read_text(encoding="utf-8"))
    spec["scenarios"] = [each for each in spec["scenarios"] if each["tags"]["kind"] == "cross_study"]
    cases = [run.case for run in plan_spec(spec | {"methods": ["nnls"]}).runs]
    if reason := next((case.unavailable for case in cases if case.unavailable), None):
        pytest.skip(reason)

    picks, tried = {}, set()
    for case in cases:
        problem, started = Workshop().problem(case, 1), time.perf_counter()
        found = deconvdb.assess(problem.reference.source, problem.matched[0], jobs=1)
        expected = dict(found.methods.select("method", "rmsd").iter_rows())
        picks[case.scenario.name, describe(case.point or {})] = found.method, expected, time.perf_counter() - started
        tried |= expected.keys()

    with TemporaryDirectory() as db:
        deconvdb.run(spec | {"methods": sorted(tried)}, db, jobs=1)
        with deconvdb.connect(db) as connection:
            scores = connection.sql(
                "SELECT scenario, variant, map(list(method), list(rmsd)) FROM ranked_runs GROUP BY ALL"
            )
            actual = {(scenario, variant): errors for scenario, variant, errors in scores.fetchall()}
    return [
        {
            "case": " ".join(case).replace("variation=", "").replace("pancreas_", "").strip(),
            "picked": picked,
            "simulated best": min(expected, key=expected.get),
            "best": min(actual[case], key=actual[case].get),
            "expected RMSD": round(expected[picked], 3),
            "RMSD": round(actual[case][picked], 3),
            "times the best": round(actual[case][picked] / min(actual[case].values()), 2),
            "seconds": round(seconds),
        }
        for case, (picked, expected, seconds) in picks.items()
    ]
