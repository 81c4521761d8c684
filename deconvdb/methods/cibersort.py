"""CIBERSORT: linear nu-support-vector regression of each standardised sample on the standardised signature."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import UnsuitableError
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.permutation import null_samples, p_values
from deconvdb.signatures.quantile import quantile_normalize
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nusvr import NuSVR
from deconvdb.solvers.standardize import paired_correlations, standardize

NUS = np.array([0.25, 0.5, 0.75])
# A fit without a larger weight is flat, and two fits whose errors differ by less are tied.
_FLAT, _TIED = 1e-6, 1e-8


@dataclass(frozen=True)
class Params:
    quantile_normalize: bool = param(
        True, "Give all samples one distribution first. The authors advise against it for RNA-seq."
    )
    permutations: int = param(0, "Random samples behind each p-value; 0 for none.", minimum=0, maximum=100_000)
    absolute: bool = param(False, "Return scores that can be compared between samples, in place of shares.")
    absolute_method: Literal["sig_score", "no_sumto1"] = param(
        "sig_score",
        "`sig_score` scales shares by the sample's median signature gene over the median of the whole bulk; "
        "`no_sumto1` keeps the regression weights as they are.",
    )


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    signature = reference.signature(bulk.genes)
    rows = shared_genes(bulk.genes, signature.genes)[0]
    observed = quantile_normalize(bulk.values, rows) if params.quantile_normalize else bulk.values[rows]
    fit = partial(_best_fit, *_standardised(signature))
    solved = context.map_samples(fit, observed)

    weights = solved.pop("weights")
    result = Estimate.shares(signature.cell_types, weights, genes=signature_genes(signature))
    result.diagnostics.update(solved, genes_used=len(rows))
    for sample in np.flatnonzero(np.ptp(observed, axis=0) == 0).tolist():
        result.reasons[sample] = "has the same value in every signature gene"
    if params.permutations:
        null = context.map_samples(fit, null_samples(observed, params.permutations, context.rng()))
        result.diagnostics["p_value"] = p_values(solved["correlation"], null["correlation"])
    if params.absolute:
        if params.absolute_method == "sig_score":
            weights = result.values * np.median(observed, axis=0) / max(1.0, _overall_median(bulk, params))
        result.values, result.output = weights, "score"
        result.diagnostics["absolute_score"] = weights.sum(axis=0)
    return result


def _standardised(signature: Signature) -> tuple[Floats, NuSVR]:
    """The signature with one mean and one standard deviation for all its entries, and the solver for it."""
    values = signature.values
    if not np.ptp(values, axis=0).any():
        raise UnsuitableError("the signature has the same value in every gene that the bulk shares")
    design = (values - values.mean()) / values.std(ddof=1)
    return design, NuSVR(design)


def _best_fit(design: Floats, solver: NuSVR, observed: Floats) -> Solved:
    """For each sample, the non-negative weights of the nu whose shares rebuild it best, and how well they do."""
    genes, samples = observed.shape
    targets = standardize(observed)[0] * np.sqrt((genes - 1) / genes)
    weights, converged = solver.fit(targets, NUS)
    weights = np.maximum(weights, 0) * (weights.max(axis=2, keepdims=True) > _FLAT)
    totals = weights.sum(axis=2, keepdims=True)
    shares = weights / np.where(totals > 0, totals, np.nan)

    rebuilt = (shares.reshape(-1, design.shape[1]) @ design.T).reshape(samples, len(NUS), genes)
    errors = rebuilt - targets.T[:, None]
    rmse = np.sqrt(np.vecdot(errors, errors) / genes)
    best = (rmse <= np.fmin.reduce(rmse, axis=1, keepdims=True) + _TIED).argmax(axis=1)
    chosen = np.arange(samples), best
    return {
        "weights": weights[chosen].T,
        "nu": np.where(np.isnan(rmse[chosen]), np.nan, NUS[best]),
        "rmse": rmse[chosen],
        "correlation": paired_correlations(rebuilt[chosen].T, targets),
        "converged": converged.all(axis=1),
    }


def _overall_median(bulk: Bulk, params: Params) -> float:
    values = quantile_normalize(bulk.values) if params.quantile_normalize else bulk.values.copy()
    return float(np.median(values, overwrite_input=True))


def depends_on_cohort(params: Params) -> bool:
    return params.quantile_normalize or (params.absolute and params.absolute_method == "sig_score")


METHOD = Method(
    name="cibersort",
    estimate=estimate,
    summary="Linear nu-support-vector regression on a signature",
    params=Params,
    citation="Newman et al. 2015, Nature Methods 12:453, doi:10.1038/nmeth.3337",
    cohort=depends_on_cohort,
)
