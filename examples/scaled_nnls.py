"""A method in a Python file: least squares with each gene scaled by a power of its mean level."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from deconvdb import Estimate, Method, param


@dataclass(frozen=True)
class Params:
    power: float = param(0.5, "0 is plain least squares; 1 gives every gene the same say.", minimum=0)


def estimate(bulk, reference, params, context):
    signature = reference.signature(bulk.genes)
    scale = signature.values.mean(axis=1, keepdims=True) ** params.power
    observed = bulk.values[np.isin(bulk.genes, signature.genes)] / scale
    coefficients = [nnls(signature.values / scale, sample)[0] for sample in observed.T]
    return Estimate.shares(signature.cell_types, np.transpose(coefficients))


METHOD = Method("scaled_nnls", estimate, params=Params)
