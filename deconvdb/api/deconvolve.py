"""Proportions for a user's own samples: a plan of one run, on the same path as any spec."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from deconvdb.api.reading import READING_OPTIONS, Inputs, read_inputs
from deconvdb.api.result import Deconvolution
from deconvdb.catalog.manifest import Location, catalog_folder, named_catalog
from deconvdb.errors import InputError, MethodError, UnsuitableError, nearest, suggestion
from deconvdb.interface.apply import unmet_reference
from deconvdb.interface.params import params_schema
from deconvdb.interface.registry import find_method
from deconvdb.runner.chunks import usable_cores
from deconvdb.runner.unstored import compute_unstored, rows_in
from deconvdb.runner.watcher import Watcher
from deconvdb.spec.cases import Case
from deconvdb.spec.document import SpecError, plain
from deconvdb.spec.methods import Setup, resolve_methods
from deconvdb.spec.model import ReferenceChoice, Scenario
from deconvdb.spec.plan import Plan, plan_runs
from deconvdb.spec.sources import Source

if TYPE_CHECKING:
    import polars as pl

DEFAULT_METHOD = "adapt"


def deconvolve(
    bulk: Any,
    reference: Any = None,
    method: str = DEFAULT_METHOD,
    *,
    markers: Any = None,
    cell_types: Sequence[str] | None = None,
    truth: Any = None,
    intervals: float | None = None,
    seed: int = 0,
    db: Location = None,
    experiment: str | None = None,
    jobs: int | None = None,
    watcher: Watcher | None = None,
    **params: Any,
) -> Deconvolution:
    """Estimate the composition of bulk samples.

    Parameters
    ----------
    bulk, reference
        Paths, Polars or pandas frames, or AnnData. The reference is cells, a signature or a list of markers;
        a reference-free method uses it only to name its components.
    markers
        A list of marker genes, to use as the signature's genes.
    cell_types
        The reference's types to keep. By default all.
    truth
        Known cell shares, to score the result against.
    intervals
        The coverage of intervals to add, such as 0.9.
    db, experiment
        A catalogue to store the run in, and its name there. Nothing is written unless `db` or the
        environment's DECONVDB_DB names one.
    **params
        The method's parameters, and the readers' options: `units`, `layer`, `cell_type_column` and the others.

    Raises InputError for bad input, UnsuitableError if the method cannot work with it, MethodError if it fails.
    """
    options = {name: params.pop(name) for name in READING_OPTIONS if name in params}
    setup, cores, watcher = _set_up(method, params), usable_cores(jobs), watcher or Watcher()
    if reference is None and (reason := unmet_reference(find_method(method).needs, None)):
        raise InputError(f"{method} {reason}. Give a reference, or choose a reference-free method such as linseed.")
    if reference is None and (markers is not None or cell_types is not None or intervals is not None):
        raise InputError("markers, cell_types and intervals need a reference.")
    if intervals is not None and not 0.5 <= intervals <= 0.99:
        raise InputError(f"intervals is a coverage between 0.5 and 0.99, such as 0.9, not {intervals}.")
    if not isinstance(seed := plain(seed), int) or seed < 0:
        raise InputError(f"seed must be a whole number from 0, not {seed!r}.")
    stored = bool(named_catalog(db))
    inputs = read_inputs(bulk, reference, markers, truth, options, hashed=stored)

    choice = ReferenceChoice(
        "reference",
        cell_types=None if cell_types is None else tuple(np.array(cell_types, dtype=str, ndmin=1).tolist()),
        markers=None if markers is None else "markers",
    )
    names = [
        _name(given, inputs.sources[role])
        for role, given in (("bulk", bulk), ("reference", reference))
        if given is not None
    ]
    scenario = Scenario(names[0], bulk="bulk", reference=None if reference is None else choice, intervals=intervals)
    (run,) = plan_runs(Case(scenario, seed, inputs.sources), setup)
    try:
        if stored:
            plan = Plan(experiment or ", ".join([*names, setup.label]), "", _document(inputs, setup), [run])
            tables = _stored(plan, catalog_folder(db), cores, watcher)
        else:
            tables = partial(rows_in, compute_unstored(run, cores, watcher))
    except SpecError as error:
        raise InputError(error.problem) from error

    tables = cache(tables)
    outcome = tables("runs") if len(tables("runs")) else tables("failures").sort("finished_at")
    status, message = outcome["status"][-1], outcome["message"][-1]
    if status != "ok":
        raise UnsuitableError(f"{method}: {message}") if status == "skipped" else MethodError(f"{method}: {message}")
    return Deconvolution.of(setup.label, tables, inputs.samples, inputs.cell_types)


def _set_up(method: str, params: dict[str, Any]) -> Setup:
    if not isinstance(method, str):
        raise InputError("method must be a name. Your own method gets one through an entry point, or runs from a spec.")
    known = params_schema(find_method(method).params)["properties"]
    for name in params.keys() - known.keys():
        hint = suggestion(name, [*known, *READING_OPTIONS]) or nearest(name, known)
        raise InputError(f"{method} has no parameter {name!r}. {hint}")
    try:
        setups = resolve_methods([{"method": method, "params": plain(params)}], Path(), (), False, None)
    except SpecError as error:
        parameter = ".".join(map(str, error.where[2:] if error.where[0] == 0 else error.where))
        raise InputError(f"The parameter {parameter} of {method}: {error.problem}") from error
    if len(setups) > 1:
        raise InputError("A grid of parameters needs a spec: see `deconvdb init`.")
    return setups[0]


def _name(given: Any, source: Source) -> str:
    """What tells one input from another in the catalogue: a file's name and, if elsewhere, its folder."""
    if not isinstance(given, str | os.PathLike):
        return f"{source.kind} {source.content[:8]}"
    path = Path(given).resolve()
    return path.name if path.parent == Path.cwd() else f"{path.parent.name}/{path.name}"


def _document(inputs: Inputs, setup: Setup) -> dict[str, Any]:
    """What stands in the catalogue in place of a spec."""
    datasets = {role: {"kind": source.kind, "sha256": source.content} for role, source in inputs.sources.items()}
    return {"datasets": datasets, "methods": [{"method": setup.choice.method, "params": setup.params}]}


def _stored(plan: Plan, folder: Path, cores: int, watcher: Watcher) -> Callable[[str], "pl.DataFrame"]:
    from deconvdb.catalog.store import Store
    from deconvdb.catalog.writer import stored_rows
    from deconvdb.runner.execute import execute
    from deconvdb.runner.pools import InlinePool

    execute([plan], folder, lambda _: InlinePool(), watcher, cores)
    return partial(stored_rows, Store(folder), run_ids=[plan.runs[0].run_id])
