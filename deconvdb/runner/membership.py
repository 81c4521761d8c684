"""A plan as the rows that name its runs in the catalogue."""

import json
from typing import Any

import numpy as np

from deconvdb.catalog.rows import Coded, Rows, coded
from deconvdb.interface.params import to_json
from deconvdb.spec.cases import Case
from deconvdb.spec.grids import describe
from deconvdb.spec.methods import Setup
from deconvdb.spec.plan import Plan

_NOT_SETTINGS = ("name", "description", "methods", "replicates", "baseline", "tags", "published")


def membership_tables(plan: Plan) -> dict[str, Rows]:
    upstream = sorted({each.run_id for run in plan.runs for each in run.upstream})
    return {
        "revisions": Rows(1, {"description": plan.description, "spec": _json(plan.document)}),
        "members": _members(plan),
        **({"upstream": Rows(len(upstream), {"run_id": coded(upstream)})} if upstream else {}),
    }


def _members(plan: Plan) -> Rows:
    positions: dict[tuple[Case, Setup], int] = {}
    codes = np.array([positions.setdefault((run.case, run.setup), len(positions)) for run in plan.runs])
    by_case = {case: _case_columns(case) for case in {case for case, _ in positions}}
    rows = [by_case[case] | _method_columns(case, setup) for case, setup in positions]
    columns: dict[str, Any] = {name: Coded([row[name] for row in rows], codes) for name in rows[0]}
    for name in ("run_id", "replicate", "reference_free"):
        columns[name] = coded([getattr(run, name) for run in plan.runs])
    return Rows(len(codes), columns)


def _case_columns(case: Case) -> dict[str, Any]:
    scenario = case.scenario
    return {
        "scenario": scenario.name,
        "variant": describe(case.point or {}),
        "variation": _variation(case),
        "baseline": scenario.baseline,
        "grid": _json(case.point or {}),
        "tags": _json(scenario.tags or {}),
        "settings": _json({key: value for key, value in to_json(scenario).items() if key not in _NOT_SETTINGS}),
    }


def _method_columns(case: Case, setup: Setup) -> dict[str, Any]:
    point = {"variation": _variation(case), **(case.point or {})}
    published = {
        figure.metric: figure.value
        for figure in case.scenario.published
        if figure.method in (setup.choice.method, setup.label)
        and all(point.get(axis) == value for axis, value in (figure.when or {}).items())
    }
    return {
        "method": setup.choice.method,
        "label": setup.label,
        "params": _json(setup.params),
        "published": _json(published) if published else None,
    }


def _variation(case: Case) -> str | None:
    """A simulation's own, or the tag of mixtures that were simulated elsewhere."""
    scenario = case.scenario
    return scenario.simulate.variation if scenario.simulate else (scenario.tags or {}).get("variation")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
