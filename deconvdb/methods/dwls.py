"""DWLS: least squares weighted towards weakly expressed markers, on a signature from a hurdle test."""

import re
from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import InputError, listing
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.condition import best_conditioned
from deconvdb.signatures.hurdle import raised_genes
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.dampened import LARGEST_EXPONENT, dampened, exponent_scores, half_subsets
from deconvdb.solvers.nnls import nnls

_MARKERS_PER_TYPE = range(50, 201)
_MICRO_RNA = re.compile(r"(MIR|Mir)(\d|LET|let)")


@dataclass(frozen=True)
class Params:
    dampening: int | dict[str, int] | None = param(
        None,
        "The exponent j that caps weights at 2^(j - 1): one for all samples, or one for each sample name. "
        "By default each sample's is cross-validated.",
        minimum=1,
        maximum=LARGEST_EXPONENT,
    )
    tolerance: float = param(1e-5, "Stop when the coefficients change by at most this in total.", exclusiveMinimum=0)
    relative_tolerance: bool = param(
        True, "Measure that change against the coefficients' sum. The original does not, and stops at 0.01."
    )
    max_iterations: int = param(1000, "The most reweighting rounds.", minimum=1, maximum=100_000)
    log2_fold_change: float = param(0.5, "A marker's least log2 fold change over the other cells.", minimum=0)
    false_discovery_rate: float = param(0.01, "The cut-off of the marker test.", exclusiveMinimum=0, maximum=1)


def _tested_signature(reference: Reference, log2_fold_change: float, false_discovery_rate: float) -> Signature:
    """The mean cell of each type on its best significant markers, whichever genes a bulk has."""
    means, raised = raised_genes(reference, log2_fold_change)
    genes, rankings, untested = reference.genes, [], []
    for cell_type, candidates in zip(reference.cell_types, raised, strict=True):
        rows = candidates.significant(false_discovery_rate)
        rows = rows[[not _MICRO_RNA.match(gene) for gene in genes[rows].tolist()]]
        if not len(rows):
            rows = np.searchsorted(genes, reference.markers(genes).of(cell_type))
            untested.append(cell_type)
        rankings.append(rows)
    rows = best_conditioned(means, rankings, _MARKERS_PER_TYPE).rows
    notes = (f"No gene passed the marker test for {listing(untested)}: markers by expression ratio stand in.",)
    return Signature(
        genes[rows], reference.cell_types, means[rows], reference.profiles.basis, notes=notes if untested else ()
    )


def _signature(reference: Reference, genes: Names, params: Params) -> tuple[Signature, list[str]]:
    if reference.kind != "cells" or reference.marker_choice is not None or reference.cells.purified:
        return reference.signature(genes), []
    cutoffs = params.log2_fold_change, params.false_discovery_rate
    built = reference.memo(("dwls", cutoffs), lambda: _tested_signature(reference, *cutoffs))
    return Reference(built).signature(genes), list(built.notes)


def _given_exponents(dampening: int | dict[str, int] | None, samples: Names) -> Index:
    """Each sample's exponent, or 0 where it is to be chosen."""
    if not isinstance(dampening, dict):
        return np.full(len(samples), dampening or 0)
    if missing := [sample for sample in samples.tolist() if not 1 <= dampening.get(sample, 0) <= LARGEST_EXPONENT]:
        raise InputError(f"dampening needs an exponent from 1 to {LARGEST_EXPONENT} for {listing(missing)}.")
    return np.array([dampening[sample] for sample in samples])


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    given = _given_exponents(params.dampening, bulk.samples)
    signature, notes = _signature(reference, bulk.genes, params)
    design, subsets = signature.values, half_subsets(signature.values)
    rows = shared_genes(bulk.genes, signature.genes)[0]

    def solve(values: Floats, exponents: Index) -> Solved:
        observed = values[rows]
        start = nnls(design, observed)
        if params.dampening is None:
            exponents = np.array([each.argmin() + 1 for each in exponent_scores(design, observed, start, subsets)])
        raw, iterations, converged = dampened(
            design, observed, start, exponents, params.tolerance, params.relative_tolerance, params.max_iterations
        )
        return {"raw": raw, "dampening": exponents, "iterations": iterations, "converged": converged}

    solved = context.map_samples(solve, bulk.values, given)
    raw = solved.pop("raw")
    return Estimate.shares(signature.cell_types, raw, diagnostics=solved, genes=signature_genes(signature), notes=notes)


METHOD = Method(
    name="dwls",
    estimate=estimate,
    summary="Dampened weighted least squares, which lifts weakly expressed markers",
    params=Params,
    citation="Tsoucas, Dong, Chen, Zhu, Guo and Yuan 2019, Nat Commun 10:2975, doi:10.1038/s41467-019-10802-z",
)
