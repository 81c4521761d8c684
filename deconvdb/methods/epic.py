"""EPIC: weighted least squares whose shares may sum to less than 1, the rest being cells of unknown type."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import InputError, listing, nearest
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.depth import depth_free
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.standardize import paired_correlations

UNKNOWN = "unknown"

_WEIGHT_CAP = 100
_LEAST_TOTAL_WITHOUT_UNKNOWN = 0.99
# A bulk has the units of a signature if the signature explains this much of its median sample.
_SAME_UNITS = (0.2, 2.0)


@dataclass(frozen=True)
class Params:
    rescale: bool | None = param(
        None,
        "Scale samples and profiles to a million over their shared genes. By default, only if the reference has "
        "more than the signature genes",
    )
    unknown: bool = param(True, "Report what the reference does not explain as the type `unknown`")
    constrain_sum: bool = param(True, "Keep the known types' shares from summing to more than 1")
    mrna_per_cell: dict[str, float] | None = param(
        None,
        "Relative mRNA per cell by type, which turns RNA shares into cell shares; `default` covers the types not "
        "named. By default it is taken from single cells, and a signature table is not corrected",
    )


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    signature, profiles = reference.signature(bulk.genes), reference.profiles
    weights = _weights(reference, signature)
    in_bulk, in_profiles = shared_genes(bulk.genes, profiles.genes)
    rescale = len(in_bulk) > len(signature.genes) if params.rescale is None else params.rescale
    design, content, notes = signature.values, None, []
    if rescale:
        totals = _per_million_divisors(profiles.values, in_profiles)
        design, content = design / totals, totals if profiles.basis == "cell" else None
        observed = bulk.values[shared_genes(bulk.genes, signature.genes)[0]]
        observed /= _per_million_divisors(bulk.values, in_bulk)
    else:
        observed = depth_free(bulk, signature.genes)

    weighted = design * weights[:, None]
    gram, linear = weighted.T @ design, weighted.T @ observed
    free = context.map_samples(lambda chunk: {"free": nonnegative_quadratic(gram, chunk.T).T}, linear)["free"]
    if params.rescale is None and not rescale:
        factors, note = _unit_factors(free.sum(axis=0))
        observed, linear, free = observed * factors, linear * factors, free * factors
        notes.append(note)

    def solve(chunk: Floats, linear: Floats, free: Floats) -> Solved:
        shares = _within_bounds(gram, linear, free, params) if params.constrain_sum else free
        fitted = design @ shares
        error = np.sqrt(weights @ (fitted - chunk) ** 2 / len(chunk))
        return {"shares": shares, "weighted_rmse": error, "correlation": paired_correlations(fitted, chunk)}

    solved = context.map_samples(solve, observed, linear, free)
    types, rna = signature.cell_types, solved.pop("shares")
    if params.unknown:
        types, rna = _with_unknown(types, rna, params.constrain_sum)
        if len(types) == len(signature.cell_types):
            notes.append(f"The unexplained share was added to the reference's own type {UNKNOWN!r}.")
    if params.mrna_per_cell is not None:
        content = _given_content(params.mrna_per_cell, signature.cell_types, len(types))
    elif content is not None:
        content = np.append(content, content.mean())[: len(types)]

    result = Estimate.shares(types, rna if content is None else rna / content[:, None])
    result.raw, result.genes = rna, signature_genes(signature)
    result.diagnostics.update(solved, raw_total=rna.sum(axis=0))
    result.notes += notes
    if content is not None:
        result.output, result.type_diagnostics = "cell", {"mrna_per_cell": content}
    return result


def _per_million_divisors(values: Floats, rows: Index) -> Floats:
    """What each column is divided by to sum to a million over `rows`. They are not copied."""
    totals = np.bincount(rows, minlength=len(values)).astype(float) @ values
    return np.where(totals > 0, totals / 1e6, 1)


def _weights(reference: Reference, signature: Signature) -> Floats:
    """Each gene's level over its standard deviation, summed over the types and capped."""
    level, spread = signature.values, signature.spread
    if reference.kind == "cells":
        pure = reference.replicates
        values = pure.values[shared_genes(pure.genes, signature.genes)[0]]
        member = np.eye(len(signature.cell_types))[pure.type_index]
        replicates = member.sum(axis=0)
        level = values @ member / replicates
        spread = np.sqrt((values - level[:, pure.type_index]) ** 2 @ member / np.maximum(replicates - 1, 1))
    if spread is None or not (measured := (spread > 0) & (level > 0)).any():
        return np.ones(len(level))
    steadiness = level / np.where(measured, spread, 1)
    # A spread of 0 comes from a single replicate or from rounding, and is no evidence of a steady gene.
    steadiness[~measured & (level > 0)] = np.median(steadiness[measured])
    weights = steadiness.sum(axis=1)
    return np.minimum(weights, _WEIGHT_CAP * np.median(weights[weights > 0]))


def _unit_factors(explained: Floats) -> tuple[Floats, str]:
    """Factors that bring samples to the units of a bare signature, given the sum of each one's coefficients."""
    typical = np.median(explained)
    opening = "The reference has only signature genes, so the unknown share rests on bulk and signature sharing units."
    if _SAME_UNITS[0] <= typical <= _SAME_UNITS[1]:
        return np.ones(len(explained)), f"{opening} They were taken to, as the median sample fits at {typical:.2g}."
    return 1 / np.where(explained > 0, explained, 1), (
        f"{opening} The median sample fits at {typical:.2g} times the signature, so they were taken to differ and "
        "the unknown share is 0. If they are the same, set rescale to false."
    )


def _within_bounds(gram: Floats, linear: Floats, free: Floats, params: Params) -> Floats:
    """The optimum whose sum is within bounds. Where the free one breaks a bound, it lies on that bound."""
    shares, total = free.copy(), free.sum(axis=0)
    least = 0 if params.unknown else _LEAST_TOTAL_WITHOUT_UNKNOWN
    for bound, broken in ((1, total > 1), (least, total < least)):
        if broken.any():
            shares[:, broken] = nonnegative_quadratic(gram, linear.T[broken], free.T[broken] > 0, total=bound).T
    return shares


def _with_unknown(types: Names, shares: Floats, bounded: bool) -> tuple[Names, Floats]:
    rest = 1 - shares.sum(axis=0)
    if UNKNOWN not in types:
        types, shares = np.append(types, UNKNOWN), np.vstack([shares, np.zeros_like(rest)])
    shares[types == UNKNOWN] += np.maximum(rest, 0) if bounded else rest
    return types, shares


def _given_content(given: dict[str, float], known: Names, count: int) -> Floats:
    """The mRNA per cell of the `known` types, and then of the unknown cells if `count` has room for them."""
    valid = [*known.tolist(), UNKNOWN, "default"]
    for name, value in given.items():
        if name not in valid:
            raise InputError(f"mrna_per_cell names {name!r}, which is no type of the reference. {nearest(name, valid)}")
        if not value > 0:
            raise InputError(f"mrna_per_cell gives {value} for {name!r}. Give a number above 0.")
    if "default" not in given and (absent := [name for name in known if name not in given]):
        raise InputError(f"mrna_per_cell has no value for {listing(absent)}. Add them, or a value for 'default'.")
    content = np.array([given.get(name, given.get("default")) for name in known], dtype=float)
    return np.append(content, given.get(UNKNOWN, given.get("default", content.mean())))[:count]


METHOD = Method(
    name="epic",
    estimate=estimate,
    summary="Weighted least squares with a share for cells that the reference lacks",
    params=Params,
    citation="Racle et al. 2017, eLife 6:e26476",
)
