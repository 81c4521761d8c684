"""Compute one run. Whatever happens, the answer is a result: ok, skipped with a reason, or failed with one."""

import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from deconvdb.catalog.rows import Result, Rows, crossed, to_frame, with_columns
from deconvdb.compute import record
from deconvdb.compute.estimation import apply_setup, bounds, name_components
from deconvdb.compute.outcome import outcome
from deconvdb.compute.problem import Problem, Workshop
from deconvdb.data.tables import Bulk, Signature
from deconvdb.errors import DeconvdbError, MethodError, UnsuitableError, listing
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.scoring.alignment import Alignment, grouped, rows_of
from deconvdb.scoring.fit import FitCheck, implied_profiles, signature_coverage
from deconvdb.scoring.names import misnamed
from deconvdb.scoring.scores import null_scores, score
from deconvdb.signatures.reference import Reference
from deconvdb.spec.identity import derived_seed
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

    if changed := _changed_input(run):
        raise MethodError(changed)
    starting()
    started = time.perf_counter()
    estimate = apply_setup(run.setup, problem, context, bulk, reference)
    seconds = time.perf_counter() - started

    if run.reference_free:
        estimate = name_components(estimate, problem)
    is_unnamed = run.reference_free and run.case.matching == "none"
    alignment = Alignment.of({}) if is_unnamed else problem.alignment
    if alignment.truths:
        _check_names(run, estimate, alignment)
    reported = _reported(estimate, alignment)
    if run.intervals is not None and reference is not None:
        try:
            reported.lower, reported.upper = bounds(run.setup, problem, estimate, run.intervals, context.seed)
        except UnsuitableError as error:
            estimate.notes.append(f"There are no intervals: {error}.")

    profiles, coverage = _check_fit(estimate, bulk, reference, problem)
    tables = {
        "estimates": [record.estimate_rows(reported, bulk.samples, alignment)],
        "diagnostics": [*record.diagnostic_rows(estimate, bulk.samples), *coverage],
        **record.gene_tables(estimate.genes, profiles if run.replicate == 1 else None),
        **record.detail_tables(estimate, bulk.samples),
    }
    if alignment.truths:
        truths = np.array(list(alignment.truths.values()))
        null, estimable = problem.shared.get("null", lambda: (null_scores(truths), np.asarray(bulk.values.any(axis=0))))
        scored = rows_of(alignment.cell_types, reported.cell_types, reported.values, 0.0)
        scores = score(scored, truths, estimate.output != "score", estimable)
        tables |= record.score_tables(scores, null, bulk.samples, alignment)
    if run.setup.is_outside:
        # Rows that cannot be stored must fail here, and not in the commit that they share with other runs.
        for table, parts in tables.items():
            to_frame(table, parts)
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


def _reported(estimate: Estimate, alignment: Alignment) -> Estimate:
    """The estimate in the types that are stored and scored."""
    reported = Estimate(*alignment.apply(estimate.cell_types, estimate.values, estimate.output != "score"))
    # Raw values add up within a group of types. A method's own bounds do not.
    for name in ("raw",) if alignment.groups or alignment.rescale else ("raw", "lower", "upper"):
        if (figures := getattr(estimate, name)) is not None:
            sums = grouped(estimate.cell_types, figures, alignment.groups)
            setattr(reported, name, rows_of(reported.cell_types, *sums, np.nan))
    return reported


def _check_names(run: Run, estimate: Estimate, alignment: Alignment) -> None:
    """Say which true types count as 0, unless it is plain that they do so only through their names."""
    true_types = alignment.cell_types.tolist()
    estimated = grouped(estimate.cell_types, estimate.values[:, :0], alignment.groups)[0].tolist()
    if run.setup.is_outside and not run.reference_free and (problem := misnamed(true_types, estimated)):
        raise MethodError(problem)
    if absent := [name for name in true_types if name not in estimated]:
        estimate.notes.append(f"These true types are not estimated, and are scored as 0: {listing(absent)}.")


def _check_fit(
    estimate: Estimate, bulk: Bulk, reference: Reference | None, problem: Problem
) -> tuple[Signature | None, list[Rows]]:
    """Add each sample's fit to the diagnostics. Returns the profiles behind it, and the signature's coverage."""
    if reference is None or reference.kind == "markers":
        genes = bulk.genes if estimate.genes is None else estimate.genes.genes
        check = FitCheck.of(bulk, implied_profiles(bulk, estimate), genes)
    else:
        check = problem.shared.get("fit", lambda: FitCheck.against(bulk, reference))
    estimate.diagnostics = check(estimate) | estimate.diagnostics
    if reference is None:
        return check.profiles, []
    coverage = problem.shared.get("coverage", lambda: signature_coverage(reference, bulk.genes))
    return check.profiles, [
        with_columns(crossed(cell_type=reference.cell_types), name="signature_coverage", value=coverage)
    ]
