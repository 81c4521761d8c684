"""Apply a run's method to its problem, name what it found, and put intervals around it."""

from contextlib import suppress
from functools import partial
from typing import Any

from deconvdb.arrays import Floats
from deconvdb.compute.problem import Problem
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError
from deconvdb.interface.apply import apply_method
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.params import from_json
from deconvdb.scoring.matching import match_to_markers, match_to_truth
from deconvdb.signatures.reference import Reference
from deconvdb.spec.methods import Setup


def apply_setup(setup: Setup, problem: Problem, context: Context, bulk: Bulk, reference: Reference | None) -> Estimate:
    method = setup.method()
    values = setup.params | ({"n_types": _number_of_types(problem)} if setup.counts_types else {})
    params: Any = from_json(method.params, {} if setup.choice.command else values)
    return apply_method(method, bulk, reference, params, context)


def name_components(estimate: Estimate, problem: Problem) -> Estimate:
    if problem.case.matching == "truth":
        return match_to_truth(estimate, next(iter(problem.truths.values())))
    if problem.case.matching == "reference":
        bulk = problem.matched[0]
        return match_to_markers(estimate, bulk, problem.reference.markers(bulk.genes))
    return estimate


def bounds(setup: Setup, problem: Problem, estimate: Estimate, level: float, seed: int) -> tuple[Floats, Floats]:
    """Lower and upper bounds of the types as they are stored. Raises UnsuitableError if there can be none."""
    from deconvdb.uncertainty.intervals import intervals

    def estimator(setup: Setup, mixtures: Bulk, reference: Reference) -> Estimate:
        parts = {}
        for each in setup.upstream:
            with suppress(UnsuitableError):
                parts[each.choice.method] = estimator(each, mixtures, reference)
        return apply_setup(setup, problem, Context(seed, upstream=parts), mixtures, reference)

    if estimate.output == "score" or estimate.calibrated:
        raise UnsuitableError("they are made only for shares, and without calibration samples")
    bulk, group = problem.matched[0], problem.alignment.apply
    return intervals(partial(estimator, setup), bulk, problem.reference, estimate, level, seed, group)


def _number_of_types(problem: Problem) -> int | None:
    for truth in problem.truths.values():
        return len(truth.cell_types)
    return len(problem.reference.cell_types) if problem.case.references else None
