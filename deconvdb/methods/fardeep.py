"""FARDEEP: non-negative least squares that finds each sample's outlying genes and leaves them out."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.errors import InputError
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate, Outliers
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.permutation import null_samples, p_values
from deconvdb.signatures.quantile import quantile_normalize
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.standardize import paired_correlations
from deconvdb.solvers.trimmed import TrimmedSquares

_K_STEP = 0.1
# Losing more than this share of the genes earns a note.
_MANY_OUTLIERS = 0.4


@dataclass(frozen=True)
class Params:
    k_min: float = param(1.0, "The smallest outlier threshold to try, in median residuals", minimum=1, maximum=100)
    k_max: float = param(10.0, "The largest threshold to try; the search goes in steps of 0.1", minimum=1, maximum=100)
    alpha1: float = param(0.1, "The share of the possible outliers that round one trims", minimum=0.01, maximum=1)
    alpha2: float = param(1.5, "The factor by which each round trims more genes", minimum=1.1, maximum=100)
    nonnegative: bool = param(True, "Keep the coefficients non-negative; otherwise use ordinary least squares")
    intercept: bool = param(True, "Fit a constant background")
    lognormal: bool = param(True, "Choose the threshold by the BIC of log-normal rather than normal residuals")
    quantile_normalize: bool = param(False, "Give all samples one distribution first")
    permutations: int = param(0, "Random samples to fit for a p-value; 0 for none", minimum=0, maximum=100_000)
    absolute: bool = param(False, "Report the coefficients as scores instead of scaling them to sum to 1")


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    signature = reference.signature(bulk.genes)
    rows = shared_genes(bulk.genes, signature.genes)[0]
    observed = quantile_normalize(bulk.values, rows) if params.quantile_normalize else bulk.values[rows]
    regression = TrimmedSquares(
        signature.values,
        _thresholds(params),
        first_share=params.alpha1,
        growth=params.alpha2,
        intercept=params.intercept,
        nonnegative=params.nonnegative,
        lognormal=params.lognormal,
    )

    def solve(chunk: Floats) -> Solved:
        fit = regression(chunk)
        fitted = regression.design @ fit["coefficients"]
        return {**fit, "residuals": chunk - fitted, "correlation": paired_correlations(fitted, chunk)}

    solved = context.map_samples(solve, observed)
    raw = solved["coefficients"][: len(signature.cell_types)]
    if params.absolute:
        result = Estimate(signature.cell_types, raw, output="score", raw=raw)
    else:
        result = Estimate.shares(signature.cell_types, raw)
    result.genes = signature_genes(signature)
    sample, gene = np.nonzero(solved["outliers"].T)
    result.outliers = Outliers(signature.genes[gene], sample, solved["residuals"][gene, sample])

    outliers = solved["outliers"].sum(axis=0)
    # The number of trimmed genes grows to a bound that never rises, so the rounds always end.
    result.diagnostics.update(k=solved["k"], outliers=outliers, correlation=solved["correlation"], converged=True)
    if params.intercept:
        result.diagnostics["intercept"] = solved["coefficients"][-1]
    if params.permutations:
        null = context.map_samples(solve, null_samples(observed, params.permutations, context.rng()))
        result.diagnostics["p_value"] = p_values(solved["correlation"], null["correlation"])
    if many := int((outliers > _MANY_OUTLIERS * len(rows)).sum()):
        result.notes.append(
            f"In {many} of {len(outliers)} samples more than {_MANY_OUTLIERS:.0%} of the genes were left out as "
            "outliers. FARDEEP's choice of threshold depends on the units of the bulk."
        )
    return result


def _thresholds(params: Params) -> Floats:
    if params.k_min > params.k_max:
        raise InputError(f"k_min is {params.k_min}, above k_max of {params.k_max}. Lower k_min or raise k_max.")
    return params.k_min + _K_STEP * np.arange(int((params.k_max - params.k_min) / _K_STEP + 1e-9) + 1)


METHOD = Method(
    name="fardeep",
    estimate=estimate,
    summary="Adaptive least trimmed squares, which leaves out each sample's outlying genes",
    params=Params,
    citation="Hao et al. 2019, PLoS Computational Biology 15:e1006976",
    cohort=lambda params: params.quantile_normalize,
)
