"""ABIS: Huber regression on a signature whose columns are scaled for each type's mRNA content."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data.tables import Bulk, Proportions, Signature
from deconvdb.errors import UnsuitableError, listing
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.depth import depth_free
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.quantile import map_to_target
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.irls import HuberRegression

# Columns of unit length are collinear when a combination of them is shorter than this.
_COLLINEAR = 1e-7


@dataclass(frozen=True)
class Params:
    quantile_target: tuple[float, ...] | None = param(
        None, "For arrays: the distribution that each sample's signature genes are mapped onto", minItems=2
    )
    raw: bool = param(False, "Report the coefficients as they are, which may be negative and need not sum to 1")
    max_iterations: int = param(100, "The most reweighting passes for a sample", minimum=1, maximum=100_000)
    tolerance: float = param(1e-4, "Stop when the residuals move by this share of their length", exclusiveMinimum=0)


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    signature = reference.signature(bulk.genes)
    _require_independent(signature)
    regression = HuberRegression(signature.values, params.max_iterations, params.tolerance)

    def solve(chunk: Floats) -> Solved:
        target = params.quantile_target
        return regression(chunk if target is None else map_to_target(chunk, np.array(target, dtype=float)))

    solved = context.map_samples(solve, depth_free(bulk, signature.genes))
    raw, types = solved.pop("coefficients"), signature.cell_types
    notes = []
    factors = None
    if calibration := context.calibration:
        known = depth_free(calibration.bulk, signature.genes)
        usable = known.any(axis=0)
        truth = calibration.truth.of_samples(calibration.bulk.samples[usable])
        factors, note = _scaling_factors(types, solve(known[:, usable])["coefficients"], truth)
        raw = raw if factors is None else raw / factors[:, None]
        notes.append(note)

    result = Estimate(types, raw, raw=raw) if params.raw else Estimate.shares(types, raw)
    result.genes = signature_genes(signature)
    result.diagnostics.update(solved)
    result.notes += notes
    if factors is not None:
        result.calibrated, result.output, result.type_diagnostics = True, "cell", {"mrna_scaling": factors}
    return result


def _scaling_factors(types: Names, coefficients: Floats, truth: Proportions) -> tuple[Floats | None, str]:
    """The factor for each signature column that brings its coefficients nearest the truth, and a note on them.

    Scaling a column only divides its coefficient, so the best factor has a closed form.
    """
    by_type = dict(zip(truth.cell_types, truth.values, strict=True))
    shares = np.array([by_type.get(name, np.full(len(truth.samples), np.nan)) for name in types])
    measured = np.where(np.isnan(shares), 0, coefficients)
    agreement = np.vecdot(measured, np.nan_to_num(shares))
    learnt = agreement > 0
    if not learnt.any():
        return None, "No mRNA scaling was learnt: the calibration samples give a share for none of the types."
    factors = np.vecdot(measured, measured) / np.where(learnt, agreement, 1)
    factors[~learnt] = np.median(factors[learnt])
    note = f"mRNA scaling factors were learnt from {len(truth.samples)} calibration samples."
    if not learnt.all():
        note += f" They determine none for {listing(types[~learnt])}, which got the median factor."
    return factors, note


def _require_independent(signature: Signature) -> None:
    lengths = np.linalg.norm(signature.values, axis=0)
    unit = signature.values / np.where(lengths > 0, lengths, 1)
    _, singular, directions = np.linalg.svd(unit, full_matrices=False)
    involved = (np.abs(directions[singular < _COLLINEAR]) > np.sqrt(_COLLINEAR)).any(axis=0)
    if involved.any():
        raise UnsuitableError(
            f"the signature columns of {listing(signature.cell_types[involved])} are collinear or empty on the "
            "genes of the bulk: merge or remove those types"
        )


METHOD = Method(
    name="abis",
    estimate=estimate,
    summary="Robust regression on a signature scaled for mRNA content, which calibration samples can supply",
    params=Params,
    citation="Monaco et al. 2019, Cell Reports 26:1627",
)
