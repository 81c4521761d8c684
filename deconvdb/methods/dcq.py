"""DCQ: an elastic net, whose shrunken, signed coefficients follow changes in each type between samples."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import InputError
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.depth import depth_free
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.elastic_net import elastic_net
from deconvdb.solvers.standardize import standardize


@dataclass(frozen=True)
class Params:
    alpha: float = param(0.05, "The lasso's part of the penalty; the rest is ridge", exclusiveMinimum=0, maximum=1)
    penalty_ratio: float = param(
        0.2, "The penalty, as a share of the one that makes every coefficient 0", exclusiveMinimum=0, exclusiveMaximum=1
    )
    type_fraction: float = param(1.0, "The share of the cell types in each repeat", exclusiveMinimum=0, maximum=1)
    repeats: int = param(3, "Fits to average when `type_fraction` is below 1", minimum=1, maximum=10_000)
    shares: bool = param(False, "Set negative coefficients to 0 and scale the rest to sum to 1")
    max_iterations: int = param(10_000, "The most gradient steps for a fit", minimum=1, maximum=1_000_000)


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    signature = _signature(bulk, reference)
    design, type_deviation = standardize(signature.values)
    gram = design.T @ design / len(design)
    drawn = _draw_types(len(gram), params, context.rng())
    unscale = 1 / np.where(type_deviation > 0, type_deviation, 1)[:, None]

    def solve(chunk: Floats) -> Solved:
        targets, deviation = standardize(chunk)
        linear = design.T @ targets / len(design)
        total, squares, converged = np.zeros_like(linear), np.zeros_like(linear), np.ones(len(deviation), dtype=bool)
        for types in drawn:
            lasso = params.penalty_ratio * np.abs(linear[types]).max(axis=0)
            ridge = lasso * (1 - params.alpha) / params.alpha
            fit, settled = elastic_net(gram[np.ix_(types, types)], linear[types], lasso, ridge, params.max_iterations)
            fit = fit * deviation * unscale[types]
            total[types] += fit
            squares[types] += fit**2
            converged &= settled
        penalty = params.penalty_ratio * np.abs(linear).max(axis=0) * deviation / params.alpha
        return {"total": total, "squares": squares, "converged": converged, "penalty": penalty}

    solved = context.map_samples(solve, depth_free(bulk, signature.genes))
    fits = drawn.sum(axis=0)[:, None]
    types, raw = signature.cell_types, solved["total"] / fits
    result = Estimate.shares(types, raw, output=signature.basis) if params.shares else Estimate(types, raw, raw=raw)
    result.genes = signature_genes(signature)
    result.diagnostics["converged"] = solved["converged"]
    if len(drawn) == 1:
        result.diagnostics["penalty"] = solved["penalty"]
    else:
        scatter = np.maximum(solved["squares"] - fits * raw**2, 0)
        result.diagnostics["standard_deviation"] = np.sqrt(scatter / np.where(fits > 1, fits - 1, np.nan))
    flat = np.flatnonzero(solved["penalty"] == 0).tolist()
    result.reasons |= dict.fromkeys(flat, "is constant on the signature genes, or correlates with no cell type")
    return result


def _signature(bulk: Bulk, reference: Reference) -> Signature:
    """A signature table may have fewer genes than types, since the penalty makes the fit unique."""
    if reference.is_whole_table:
        return reference.profiles.take_genes(shared_genes(reference.genes, bulk.genes)[0])
    return reference.signature(bulk.genes)


def _draw_types(types: int, params: Params, rng: np.random.Generator) -> Mask:
    """Repeats x types. Each repeat draws at random among the types drawn least so far, so that none is left out."""
    size = max(int(params.type_fraction * types), 1)
    if size == types:
        return np.ones((1, types), dtype=bool)
    if params.repeats * size < types:
        raise InputError(
            f"{params.repeats} repeats of {size} types cannot cover all {types}. "
            f"Raise repeats to {-(-types // size)} or more, or raise type_fraction."
        )
    drawn = np.zeros((params.repeats, types), dtype=bool)
    for repeat in drawn:
        repeat[np.argsort(drawn.sum(axis=0) + rng.random(types))[:size]] = True
    return drawn


METHOD = Method(
    name="dcq",
    estimate=estimate,
    summary="Elastic-net scores that follow each type's change between samples",
    output="score",
    params=Params,
    citation="Altboum et al. 2014, Molecular Systems Biology 10:720",
)
