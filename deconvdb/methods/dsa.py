"""DSA: shares from marker genes alone, scaled so that they come nearest to summing to 1 in every sample."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError, listing
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, Expression
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.signatures.depth import depth_free
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nnls import nnls

# Above this condition number the types' marker levels differ between samples by less than measurement noise.
_WORST_CONDITION = 250


@dataclass(frozen=True)
class Params:
    expression: Literal["none", "least_squares", "nonnegative"] = param(
        "none", "Also estimate every gene's level in each type, by this regression on the shares"
    )


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    types, markers = reference.cell_types, reference.markers(bulk.genes)
    if len(bulk.samples) < len(types):
        raise UnsuitableError(f"needs a sample for each of {len(types)} cell types, and has {len(bulk.samples)}")
    genes, row = np.unique(markers.genes, return_inverse=True)
    member = np.zeros((len(types), len(genes)))
    member[np.searchsorted(types, markers.cell_types), row] = 1
    levels = member @ depth_free(bulk, genes)
    lengths = np.linalg.norm(levels, axis=1, keepdims=True)
    if not lengths.all():
        raise UnsuitableError(f"no marker of {listing(types[lengths[:, 0] == 0])} is expressed in the bulk")

    levels /= lengths
    scales, _, _, singular = np.linalg.lstsq(levels.T, np.ones(len(bulk.samples)))
    if singular[0] > _WORST_CONDITION * singular[-1]:
        raise UnsuitableError("needs samples that differ in composition, and the types' markers rise and fall together")
    raw = scales[:, None] * levels
    result = Estimate.shares(types, raw, genes=markers)
    result.diagnostics["condition_number"] = singular[0] / singular[-1]
    result.diagnostics["residual_sum_of_squares"] = ((1 - raw.sum(axis=0)) ** 2).sum()
    if (scales <= 0).any():
        result.notes.append(
            f"The samples do not determine the level of {listing(types[scales <= 0])}: it came out negative, and "
            "the share is 0 in every sample."
        )
    if params.expression != "none":
        result.expression.append(_expression(bulk, raw, nonnegative=params.expression == "nonnegative"))
    return result


def _expression(bulk: Bulk, shares: Floats, nonnegative: bool) -> Expression:
    values = depth_free(bulk, bulk.genes)
    profiles = nnls(shares.T, values.T).T if nonnegative else values @ np.linalg.pinv(shares)
    return Expression(bulk.genes, profiles, np.where(profiles < 0, "negative", ""))


METHOD = Method(
    name="dsa",
    estimate=estimate,
    summary="Shares from the mean level of each type's markers across a cohort",
    output="rna",
    needs=Needs(reference="markers", samples=2),
    params=Params,
    citation="Zhong et al. 2013, BMC Bioinformatics 14:89",
    cohort=True,
)
