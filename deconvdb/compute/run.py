"""Compute one run. Whatever happens, the answer is a result: ok, skipped with a reason, or failed with one."""

import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from deconvdb.catalog.rows import Result, Rows, crossed, with_columns
from deconvdb.compute import record
from deconvdb.compute.outcome import outcome
from deconvdb.compute.problem import Problem, Workshop
from deconvdb.data.tables import Bulk, Signature
from deconvdb.errors import DeconvdbError, MethodError, UnsuitableError
from deconvdb.interface.apply import apply_method
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.params import from_json
from deconvdb.scoring.alignment import grouped, rows_of
from deconvdb.scoring.fit import FitCheck, implied_profiles, signature_coverage
from deconvdb.scoring.matching import match_to_markers, match_to_truth
from deconvdb.scoring.scores import null_scores, score
from deconvdb.signatures.reference import Reference
from deconvdb.spec.identity import derived_seed
from deconvdb.spec.methods import Setup
from deconvdb.spec.plan import Run


def compute(
    run: Run,
    workshop: Workshop,
    upstream: Mapping[str, Estimate],
    map_chunks: Any,
    starting: Callable[[], None] = lambda: None,
) -> Result:
    """`upstream` has the stored estimates that the method combines. `starting` is called once its inputs are ready."""
    try:
        if run.skip:
            raise UnsuitableError(run.skip)
        problem = workshop.problem(run.case, run.replicate)
        result = _compute(run, problem, upstream, map_chunks, starting)
    except UnsuitableError as error:
        result = outcome(run, "skipped", str(error))
    except DeconvdbError as error:
        result = outcome(run, "failed", str(error))
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        result = outcome(run, "failed", f"{type(error).__name__}: {error} ({Path(place.filename).name}:{place.lineno})")
    changed = _changed_input(run)
    return outcome(run, "failed", changed) if changed else result


def _changed_input(run: Run) -> str | None:
    """A file that no longer has the content which the run's id stands for."""
    stamps = (*run.setup.stamps, *(stamp for source in run.case.sources.values() for stamp in source.stamps))
    return next((f"{stamp.path.name} changed during the run" for stamp in stamps if stamp.has_changed()), None)


def _compute(
    run: Run, problem: Problem, upstream: Mapping[str, Estimate], map_chunks: Any, starting: Callable[[], None]
) -> Result:
    problem.require_split()
    uses_reference = run.setup.method().needs.reference not in ("none", "given")
    reference = problem.reference if uses_reference else None
    bulk, calibration = problem.matched if uses_reference else problem.unmatched
    context = Context(derived_seed(problem.seed, "method"), calibration, dict(upstream), map_chunks)
    more = {"n_types": _number_of_types(problem)} if run.setup.counts_types else {}

    if changed := _changed_input(run):
        raise MethodError(changed)
    starting()
    started = time.perf_counter()
    estimate = _apply(run.setup, context, more, bulk, reference)
    seconds = time.perf_counter() - started

    if run.reference_free:
        estimate = _name_components(estimate, problem)
    alignment, shares = problem.alignment, estimate.output != "score"
    cell_types, values = alignment.apply(estimate.cell_types, estimate.values, shares)
    reported = Estimate(cell_types, values)
    # Raw values add up within a group of types. A method's own bounds do not.
    for name in ("raw",) if alignment.groups or alignment.rescale else ("raw", "lower", "upper"):
        if (figures := getattr(estimate, name)) is not None:
            setattr(
                reported, name, rows_of(cell_types, *grouped(estimate.cell_types, figures, alignment.groups), np.nan)
            )
    if run.intervals is not None and reference is not None:
        _add_intervals(run, reported, estimate, bulk, reference, problem, context)

    profiles, coverage = _check_fit(estimate, bulk, reference, problem)
    tables = {
        "estimates": [record.estimate_rows(reported, bulk.samples, alignment)],
        "diagnostics": [*record.diagnostic_rows(estimate, bulk.samples), *coverage],
        **record.gene_tables(estimate.genes, profiles if run.replicate == 1 else None),
        **record.detail_tables(estimate, bulk.samples),
    }
    if alignment.truths and not (run.reference_free and run.case.matching == "none"):
        truths = np.array(list(alignment.truths.values()))
        null, estimable = problem.shared.get("null", lambda: (null_scores(truths), np.asarray(bulk.values.any(axis=0))))
        scores = score(rows_of(alignment.cell_types, cell_types, values, 0.0), truths, shares, estimable)
        tables |= record.score_tables(scores, null, bulk.samples, alignment)
    notes = (*bulk.notes, *problem.notes, *getattr(reference and reference.source, "notes", ()), *estimate.notes)
    return outcome(
        run,
        "ok",
        tables=tables,
        notes="\n".join(dict.fromkeys(notes)) or None,
        seconds=seconds,
        output=estimate.output,
        matching=run.case.matching if run.reference_free else None,
        calibrated=bool(estimate.calibrated),
        basis=next(iter(alignment.truths), None),
        samples=len(bulk.samples),
        samples_estimated=len(bulk.samples) - len(estimate.reasons),
    )


def _apply(setup: Setup, context: Context, more: dict[str, Any], bulk: Bulk, reference: Reference | None) -> Estimate:
    method = setup.method()
    params: Any = from_json(method.params, {} if setup.choice.command else setup.params | more)
    return apply_method(method, bulk, reference, params, context)


def _number_of_types(problem: Problem) -> int | None:
    for truth in problem.truths.values():
        return len(truth.cell_types)
    return len(problem.reference.cell_types) if problem.case.references else None


def _name_components(estimate: Estimate, problem: Problem) -> Estimate:
    if problem.case.matching == "truth":
        return match_to_truth(estimate, next(iter(problem.truths.values())))
    if problem.case.matching == "reference":
        bulk = problem.matched[0]
        return match_to_markers(estimate, bulk, problem.reference.markers(bulk.genes))
    return estimate


def _check_fit(
    estimate: Estimate, bulk: Bulk, reference: Reference | None, problem: Problem
) -> tuple[Signature | None, list[Rows]]:
    """Add each sample's fit to the diagnostics. Returns the profiles behind it, and the signature's coverage."""
    if reference is None or reference.kind == "markers":
        genes = bulk.genes if estimate.genes is None else estimate.genes.genes
        check = FitCheck.of(bulk, implied_profiles(bulk, estimate), genes)
    else:
        whole = reference.is_whole_table
        check = problem.shared.get(
            "fit",
            lambda: FitCheck.of(bulk, reference.profiles, bulk.genes if whole else reference.markers(bulk.genes).genes),
        )
    estimate.diagnostics = check(estimate) | estimate.diagnostics
    if reference is None:
        return check.profiles, []
    coverage = problem.shared.get("coverage", lambda: signature_coverage(reference, bulk.genes))
    return check.profiles, [
        with_columns(crossed(cell_type=reference.cell_types), name="signature_coverage", value=coverage)
    ]


def _add_intervals(
    run: Run,
    reported: Estimate,
    estimate: Estimate,
    bulk: Bulk,
    reference: Reference,
    problem: Problem,
    context: Context,
) -> None:
    from deconvdb.uncertainty.intervals import intervals

    def estimator(setup: Setup, mixtures: Bulk, source: Reference) -> Estimate:
        parts = {}
        for each in setup.upstream:
            with suppress(UnsuitableError):
                parts[each.choice.method] = estimator(each, mixtures, source)
        return _apply(setup, Context(context.seed, upstream=parts), {}, mixtures, source)

    try:
        if estimate.output == "score" or estimate.calibrated:
            raise UnsuitableError("they are simulated for shares that no calibration samples have shaped")
        reported.lower, reported.upper = intervals(
            partial(estimator, run.setup),
            bulk,
            reference,
            estimate,
            run.intervals,
            context.seed,
            problem.alignment.apply,
        )
    except UnsuitableError as error:
        estimate.notes.append(f"There are no intervals: {error}.")
