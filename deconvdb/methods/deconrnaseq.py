"""DeconRNASeq: least squares on standardised columns, with shares that are non-negative and sum to 1."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.depth import depth_free
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.standardize import standardize


@dataclass(frozen=True)
class Params:
    standardize: bool = param(
        True, "Turn each sample and signature column into z-scores. Without this the two must share their units"
    )


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    signature = reference.signature(bulk.genes)
    design = standardize(signature.values)[0] if params.standardize else signature.values
    gram = design.T @ design

    def solve(chunk: Floats) -> Solved:
        targets = standardize(chunk)[0] if params.standardize else chunk
        return {
            "raw": nonnegative_quadratic(gram, targets.T @ design, total=1).T,
            "constant": np.ptp(chunk, axis=0) == 0,
        }

    solved = context.map_samples(solve, depth_free(bulk, signature.genes))
    result = Estimate.shares(signature.cell_types, solved["raw"], genes=signature_genes(signature))
    result.reasons |= dict.fromkeys(np.flatnonzero(solved["constant"]).tolist(), "is constant on the signature genes")
    if params.standardize:
        result.output = "rna"
        result.notes.append("Columns were standardised, which inflates the types whose signature genes are high.")
    return result


METHOD = Method(
    name="deconrnaseq",
    estimate=estimate,
    summary="Least squares on standardised columns, with shares that sum to 1",
    params=Params,
    citation="Gong and Szustakowski 2013, Bioinformatics 29:1083",
)
