"""The reference as a prior that the bulk cohort corrects."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.comparison import MARKERS_PER_TYPE, compare, rescaled
from deconvdb.signatures.content import type_factors
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.signatures.reliability import reliability
from deconvdb.solvers.adaptation import adapt_profiles
from deconvdb.solvers.log_fit import robust_sd

# The fit holds several arrays of genes x types x types. With many types, it takes fewer markers to stay below this.
_MOST_ENTRIES = 20_000_000
_FEWEST_MARKERS = 5
_SAMPLE_STEPS = 50


@dataclass(frozen=True)
class Params:
    markers_per_type: int = param(
        MARKERS_PER_TYPE, "Markers of each type, unless the reference has its own choice.", minimum=1, maximum=10_000
    )
    factors: int = param(
        5, "Patterns, such as donors, in which samples may differ besides composition.", minimum=0, maximum=20
    )
    max_iterations: int = param(60, "Most steps of the joint fit of profiles and proportions.", minimum=1, maximum=1000)


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    types = len(reference.cell_types)
    affordable = _MOST_ENTRIES // types**3
    if affordable < _FEWEST_MARKERS:
        raise UnsuitableError(f"cannot fit {types} cell types at once: merge related types")
    first = compare(bulk, reference, min(params.markers_per_type, affordable))
    known = reliability(reference)
    variance = known.sampling[first.in_reference] + known.donors[first.in_reference] / 2
    adapted = adapt_profiles(
        first.model, variance, first.shift, first.observed, first.weights, params.factors, params.max_iterations
    )
    factors = type_factors(bulk, reference, first, adapted.model.profiles[:, :types], adapted.weights[:types])

    def solve(values: Floats) -> Solved:
        empty = ~values.any(axis=0)
        observed = rescaled(np.where(empty, first.typical, values), first.typical)
        weights, settled = adapted.model.fit(observed, adapted.weights.mean(axis=1), _SAMPLE_STEPS)
        misfit = robust_sd(adapted.model.residuals(observed, weights), axis=0) / np.log(2)
        signal = weights * adapted.model.profiles.sum(axis=0)[:, None]
        return {
            "weights": weights[:types] * ~empty,
            "converged": settled & adapted.converged,
            "misfit": misfit,
            "background": signal[types:].sum(axis=0) / signal.sum(axis=0),
        }

    solved = context.map_samples(solve, bulk.values[first.in_bulk])
    weights = solved.pop("weights") * factors[:, None]
    return Estimate.shares(
        reference.cell_types,
        weights,
        diagnostics={**solved, "iterations": adapted.iterations, "platform_shift": first.platform_shift},
        genes=signature_genes(reference.profiles.take_genes(first.in_reference)),
    )


METHOD = Method(
    name="adapt",
    estimate=estimate,
    summary="Robust fit in logs, with the reference as a prior that the cohort corrects",
    params=Params,
    citation="deconvdb's own method",
    cohort=True,
)
