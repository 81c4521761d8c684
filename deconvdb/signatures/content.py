"""The factor for each type that turns coefficients, fitted on markers alone, into shares.

Markers fix the scale of a type poorly: they were chosen for being high in the reference, and a platform may
favour one type's markers. Genes that all types express alike have neither fault.
"""

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.signatures.comparison import Comparison
from deconvdb.signatures.reference import Reference
from deconvdb.signatures.reliability import reliability, stable_genes

# Standard deviations in logs, as multiples of the shift between bulk and reference: of the error in the scale
# that markers give a type, and of the change in a type's RNA content.
_MARKER_SCALE_SD = 0.45
_CONTENT_SD = 0.35
# No difference between samples' sizes that is smaller than this, in logs, is taken as evidence.
_SIZE_RESOLUTION = 0.02
_SEEN_SHARE = 0.9
_LARGEST_RATIO = 20
_STEPS = 8
_CAPPED_QUANTILE = 0.9


def type_factors(bulk: Bulk, reference: Reference, comparison: Comparison, profiles: Floats, weights: Floats) -> Floats:
    """One factor a type, for the corrected `profiles` of the comparison's genes and the `weights` of its samples."""
    values = bulk.values[:, comparison.samples]
    in_bulk, in_reference = shared_genes(bulk.genes, reference.genes)
    seen = (values > 0).mean(axis=1)[in_bulk] > _SEEN_SHARE
    levels = reference.profiles.values[in_reference[seen]]
    stable = stable_genes(levels)
    if not stable.any():
        return _gain_in_mass(comparison.model.profiles, profiles)
    levels = np.log(levels[stable]).mean(axis=0)
    levels -= levels.mean()
    scaling = comparison.observed.sum(axis=0) / values[comparison.in_bulk].sum(axis=0)
    parts = weights * np.exp(levels)[:, None]
    rescaling = _rescaling(values[in_bulk[seen][stable]] * scaling, parts, comparison.shift)
    return np.exp(rescaling + _content_change(levels, reliability(reference).depth, comparison.shift))


def _gain_in_mass(before: Floats, after: Floats) -> Floats:
    """How much each type's own genes rose in the correction, where a table of markers leaves nothing else to go by.

    A fit in logs matches the typical marker, and so understates a type that has lost many of them. A mean of
    ratios, in which the higher genes count for more, does not.
    """
    own = before**1.5 / before.sum(axis=1, keepdims=True)
    return np.average((after / before).clip(1 / _LARGEST_RATIO, _LARGEST_RATIO), axis=0, weights=own)


def _rescaling(values: Floats, parts: Floats, shift: float) -> Floats:
    """Log factors that make each sample's `parts` add up to its size in the genes of `values`, by ridge regression."""
    types, samples = parts.shape
    levels = values.mean(axis=1)
    # A sum, unlike a median, is linear in the types. The highest genes are weighted down so that none decides it.
    sizes = 1 / np.maximum(levels, np.quantile(levels, _CAPPED_QUANTILE)) @ values
    if samples < 3 or not sizes.all():
        return np.zeros(types)
    factors, spent = np.zeros(types), 0.0
    for _ in range(_STEPS):
        scaled = parts * np.exp(factors)[:, None]
        excess = np.log(sizes / scaled.sum(axis=0))
        excess -= excess.mean()
        design = scaled / scaled.sum(axis=0)
        design -= design.mean(axis=1, keepdims=True)
        noise = (excess**2).sum() / max(samples - 1 - spent, 1)
        ridge = (noise + samples * _SIZE_RESOLUTION**2) / (_MARKER_SCALE_SD * shift) ** 2
        solver = np.linalg.solve(design @ design.T + ridge * np.eye(types), design)
        factors += (solver @ (excess + factors @ design) - factors).clip(-0.5, 0.5)
        spent = (solver * design).sum()
    return factors


def _content_change(levels: Floats, depth: Floats, shift: float) -> Floats:
    """The further the bulk is from the reference, the less of the reference's differences in content is believed."""
    believed = levels.var() / (levels.var() + (_CONTENT_SD * shift) ** 2)
    return levels - believed * (levels - depth)
