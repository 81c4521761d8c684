"""SCDC: variance-weighted least squares on each single-cell reference, and a weighted mean over references."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk, Signature
from deconvdb.errors import UnsuitableError, listing
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.signatures.cross_subject import common_genes, cross_subject
from deconvdb.signatures.ensemble import Rule, ensemble_weights
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.signatures.within_subject import variance_scaled_means
from deconvdb.solvers.nnls import nnls
from deconvdb.solvers.standardize import shares_of
from deconvdb.solvers.variance_weighted import variance_weighted

# The references' weights come from evenly spaced samples that hold at most this many values.
_ENSEMBLE_VALUES = 2_000_000


@dataclass(frozen=True)
class Params:
    nu: float | None = param(
        None, "Added to each gene's variance. By default 1e-4, or 1e-10 for a lone subject.", exclusiveMinimum=0
    )
    tolerance: float = param(1e-3, "Stop when the shares change by less than this in total.", exclusiveMinimum=0)
    max_iterations: int | None = param(
        None, "The most rounds. By default 1000, or 2000 for a lone subject or an ensemble.", minimum=1, maximum=100_000
    )
    cell_sizes: dict[str, float] | None = param(None, "RNA content of each type. By default, its cells' mean total.")
    weight_basis: bool = param(
        True, "Divide the reference, but not the bulk, by each gene's spread between cells. Off is often more accurate."
    )
    count_absent_subjects: bool = param(
        False, "Count a subject that lacks a type as a cell size of 0, as the original does."
    )
    ensemble: Rule = param("lad", "How several references are weighted.")


@dataclass(frozen=True, eq=False)
class _Fit:
    design: Signature
    coefficients: Floats
    diagnostics: Solved
    notes: list[str]


def _fit(bulk: Bulk, reference: Reference, params: Params, context: Context, alone: bool) -> _Fit:
    statistics = cross_subject(reference, params.cell_sizes)
    rows, columns = common_genes(bulk, reference)
    subjects = len(reference.summary.subjects)
    if params.count_absent_subjects and params.cell_sizes is None:
        statistics = replace(statistics, cell_sizes=statistics.cell_sizes * statistics.subjects / subjects)
    if params.weight_basis:
        means = reference.memo("variance-scaled means", lambda: variance_scaled_means(reference))
        statistics = replace(statistics, means=means)
    statistics = statistics.take(columns)
    design, variances = statistics.design, statistics.design_variances
    one_subject = subjects == 1
    nu = params.nu or (1e-10 if one_subject and alone else 1e-4)
    rounds = params.max_iterations or (1000 if alone and not one_subject else 2000)

    def solve(values: Floats) -> Solved:
        targets = shares_of(values[rows]) * (1 if one_subject else 100)
        start = nnls(design.values, targets)
        fit = variance_weighted(design.values, variances, targets, start, nu, params.tolerance, rounds)
        return {"coefficients": fit.coefficients, "iterations": fit.iterations, "converged": fit.converged}

    solved = context.map_samples(solve, bulk.values)
    return _Fit(design, solved.pop("coefficients"), solved, statistics.notes)


def _combine(bulk: Bulk, fits: list[_Fit], rule: Rule) -> Estimate:
    if len({fit.design.basis for fit in fits}) > 1:
        raise UnsuitableError("some references give shares of cells and others shares of RNA: set cell_sizes")
    genes = reduce(np.intersect1d, (fit.design.genes for fit in fits))
    step = 1 + len(genes) * len(bulk.samples) // _ENSEMBLE_VALUES
    fitted = [f.design.values[np.searchsorted(f.design.genes, genes)] @ f.coefficients[:, ::step] for f in fits]
    weights, converged = ensemble_weights(bulk.values[np.searchsorted(bulk.genes, genes), ::step], fitted, rule)

    types = np.unique(np.concatenate([fit.design.cell_types for fit in fits]))
    shares = np.zeros((len(types), len(bulk.samples)))
    diagnostics = {"converged": converged & np.all([fit.diagnostics["converged"] for fit in fits], axis=0)}
    diagnostics["iterations"] = sum(fit.diagnostics["iterations"] for fit in fits)
    notes = [f"The references' weights were fitted on one sample in {step}."] if step > 1 else []
    for number, (fit, weight) in enumerate(zip(fits, weights, strict=True), start=1):
        shares[np.searchsorted(types, fit.design.cell_types)] += weight * shares_of(fit.coefficients)
        diagnostics[f"reference_weight:{number}"] = weight
        notes += [f"Reference {number}: {note}" for note in fit.notes]
        if len(lacking := np.setdiff1d(types, fit.design.cell_types)):
            notes.append(f"Reference {number} lacks {listing(lacking)}, and counts as an estimate of 0 there.")
    return Estimate.shares(types, shares, diagnostics=diagnostics, notes=notes)


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    references = [reference, *reference.others]
    fits = [_fit(bulk, each, params, context, alone=len(references) == 1) for each in references]
    first = fits[0]
    if reference.others:
        result = _combine(bulk, fits, params.ensemble)
    else:
        result = Estimate.shares(
            reference.cell_types, first.coefficients, diagnostics=first.diagnostics, notes=first.notes
        )
    return replace(result, output=first.design.basis, genes=signature_genes(first.design))


METHOD = Method(
    name="scdc",
    estimate=estimate,
    summary="Variance-weighted NNLS, with an ensemble over several single-cell references",
    needs=Needs(reference="cells"),
    params=Params,
    citation="Dong, Thennavan, Urrutia, Li, Perou, Zou and Jiang 2021, Brief Bioinform 22:416, doi:10.1093/bib/bbz166",
    cohort=True,
)
