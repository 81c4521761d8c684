"""From a spec to its plan: every run, with the hash that identifies it and the names that show it."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from deconvdb import limits
from deconvdb.errors import InputError, nearest
from deconvdb.interface.apply import unmet_reference
from deconvdb.interface.params import from_json
from deconvdb.interface.registry import method_names
from deconvdb.spec.cases import Case, check_scenario, named_datasets
from deconvdb.spec.document import SpecError, Where, plain, read_document, shown
from deconvdb.spec.grids import Point, count_points, describe, expand
from deconvdb.spec.identity import digest
from deconvdb.spec.methods import Setup, resolve_methods
from deconvdb.spec.model import Scenario
from deconvdb.spec.schema import spec_schema
from deconvdb.spec.sources import Source, dataset_kind, resolve_source
from deconvdb.spec.validation import check_document

SpecLike = str | os.PathLike[str] | Mapping[str, Any]


class Run(NamedTuple):
    run_id: str
    case: Case
    replicate: int
    setup: Setup
    reference_free: bool
    intervals: float | None
    skip: str | None
    """Why the run cannot happen, where that is known without reading any data."""
    upstream: tuple["Run", ...]


@dataclass
class Plan:
    name: str
    description: str
    document: dict[str, Any]
    runs: list[Run] = field(default_factory=list)
    """The runs that the experiment shows. Two of them may share a `run_id`."""
    origin: str = ""
    """The spec's file, for messages."""

    def distinct(self) -> dict[str, Run]:
        """Every run that the plan needs, upstream ones included, by id."""
        upstream = {each.run_id: each for run in self.runs for each in run.upstream}
        return upstream | {run.run_id: run for run in self.runs}

    def placed(self, error: InputError) -> InputError:
        """The error with the name of the spec's file, if it has one."""
        return InputError(f"{self.origin}{error}") if self.origin else error

    def digest(self) -> str:
        """Equal for plans that show the same runs under the same names."""
        return digest(self.document, "".join(run.run_id for run in self.runs))


def plan_spec(spec: SpecLike, allow_code: bool = False, only: str | None = None) -> Plan:
    """Check a spec, given as a file or as a dictionary, hash its inputs, and list its runs. Nothing is written.

    `only` names one method to stand in for all that the spec lists, which are then neither loaded nor checked.
    """
    if isinstance(spec, Mapping):
        return _plan(plain(dict(spec)), Path.cwd(), allow_code, only)
    try:
        plan = _plan(plain(read_document(Path(spec))), Path(spec).absolute().parent, allow_code, only)
    except InputError as error:
        raise InputError(f"{spec}: {error}") from error
    plan.origin = f"{spec}: "
    return plan


def plan_runs(case: Case, setup: Setup, with_intervals: bool = True) -> list[Run]:
    """One run for each replicate."""
    needs = setup.method().needs
    free = needs.reference == "none"
    intervals = case.scenario.intervals if with_intervals and not free else None
    kind: Any = case.sources[case.references[0].dataset].kind if case.references else None
    skip = case.unavailable or unmet_reference(needs, kind)
    upstream = [plan_runs(case, each, with_intervals=False) for each in setup.upstream if not skip]
    stem = f"{case.key(free, intervals is not None)}{setup.key}"
    return [
        Run(
            hashlib.sha256(f"{stem}{at}".encode()).hexdigest()[:32],
            *(case, at + 1, setup, free, intervals, skip),
            tuple([runs[at] for runs in upstream]),
        )
        for at in range(case.scenario.replicates)
    ]


def _plan(document: Any, folder: Path, allow_code: bool, only: str | None) -> Plan:
    check_document(document, spec_schema())
    _check_size(document)

    @cache
    def methods(*where: str | int) -> list[Setup]:
        entries = (document["scenarios"][where[1]] if len(where) > 1 else document).get("methods")
        return resolve_methods([only] if only else entries, folder, where, allow_code, document.get("time_limit"))

    # Every fault that the text alone shows is found before any file is hashed or downloaded.
    points = []
    for at, written in enumerate(document["scenarios"]):
        chosen = methods("scenarios", at, "methods") if written.get("methods") else methods("methods")
        found = list(_points(document, at))
        _check_points(found, chosen)
        points += [(point, chosen) for point in found]

    sources: dict[str, Source] = {}
    plan = Plan(document["name"], document.get("description", ""), document)
    for (scenario, seed, entries, where, point), chosen in points:
        for name, entry in entries.items():
            if digest(entry) not in sources:
                sources[digest(entry)] = resolve_source(entry, folder, ("datasets", name))
        case = Case(scenario, seed, {name: sources[digest(entry)] for name, entry in entries.items()}, where, point)
        for setup in chosen:
            plan.runs += plan_runs(case, setup)
    return plan


class _Point(NamedTuple):
    scenario: Scenario
    seed: int
    datasets: dict[str, Any]
    where: Where
    axes: Point


def _points(document: dict[str, Any], at: int) -> Iterator[_Point]:
    """One scenario at each point of its grids, of those of the seed, and of those of the datasets that it names."""
    where, datasets = ("scenarios", at), document["datasets"]
    names = [scenario["name"] for scenario in document["scenarios"]]
    if names.index(names[at]) < at:
        raise SpecError((*where, "name"), f"{shown(names[at])} is the name of an earlier scenario.")
    for settings, point in expand(_own_settings(document, at)):
        seed = int(settings.pop("seed"))
        try:
            scenario = from_json(Scenario, settings | {"published": document["scenarios"][at].get("published", [])})
        except InputError as error:
            raise SpecError(where, str(error)) from error
        check_scenario(scenario, where)
        if scenario.baseline is not None and scenario.baseline not in names:
            problem = f"there is no scenario {shown(scenario.baseline)}. {nearest(scenario.baseline, names)}"
            raise SpecError((*where, "baseline"), problem)
        named = list(named_datasets(scenario))
        for place, name, _ in named:
            if name not in datasets:
                raise SpecError((*where, *place), f"there is no dataset {shown(name)}. {nearest(name, datasets)}")
        for entries, data_point in expand({name: datasets[name] for _, name, _ in named}):
            for place, name, kinds in named:
                if (kind := dataset_kind(entries[name], ("datasets", name))) not in kinds:
                    raise SpecError((*where, *place), f"{shown(name)} is {kind}, and this needs {' or '.join(kinds)}.")
            yield _Point(scenario, seed, entries, where, point | data_point)


def _check_points(points: list[_Point], methods: list[Setup]) -> None:
    """The rules between one scenario's grid points, its methods and its published figures."""
    first = points[0]
    for variant, count in Counter(describe(point.axes) for point in points).items():
        if count > 1:
            raise SpecError(first.where, f"its grids give {shown(variant)} more than once.")
    several = first.scenario.simulate is not None and (
        first.scenario.replicates > 1 or len({repr((p.scenario.simulate, p.seed)) for p in points}) > 1
    )
    for setup in methods:
        if several and setup.choice.estimates is not None:
            problem = (
                f"{shown(setup.choice.estimates)} answers one set of mixtures, and this scenario simulates several."
            )
            raise SpecError(first.where, f"{problem} Give each file a scenario with one replicate and no grid.")
    names = {name for setup in methods for name in (setup.label, setup.choice.method)} | set(method_names())
    for at, figure in enumerate(first.scenario.published):
        where = (*first.where, "published", at)
        if figure.method not in names:
            raise SpecError(
                (*where, "method"), f"there is no method {shown(figure.method)}. {nearest(figure.method, names)}"
            )
        for axis in (figure.when or {}).keys() - (axes := {"variation", *first.axes}):
            raise SpecError((*where, "when", axis), f"there is no grid {shown(axis)}. {nearest(axis, axes)}")


def _own_settings(document: dict[str, Any], at: int) -> dict[str, Any]:
    """What a scenario's grids multiply: not its methods or published figures, but the spec's seed."""
    settings = {key: value for key, value in document["scenarios"][at].items() if key not in ("methods", "published")}
    return settings | {"seed": document.get("seed", 0)}


def _check_size(document: dict[str, Any]) -> None:
    """Count the runs without listing them. Grids in datasets are counted for every scenario."""
    runs = 0
    for at, scenario in enumerate(document["scenarios"]):
        entries = scenario.get("methods") or document.get("methods")
        if not entries:
            raise SpecError((), 'the key "methods" is missing.')
        methods = len(method_names()) if entries == "all" else sum(map(count_points, entries))
        replicates = sum(each for each, _ in expand(scenario.get("replicates", 1), ("replicates",)))
        points = count_points(_own_settings(document, at) | {"replicates": 1}) * count_points(document["datasets"])
        runs += points * methods * int(replicates)
    if runs > limits.RUNS:
        count = f"{runs:,}" if runs < 10**15 else "over 10^15"
        raise SpecError(("scenarios",), f"the grids multiply to {count} runs, and the limit is {limits.RUNS:,}.")
