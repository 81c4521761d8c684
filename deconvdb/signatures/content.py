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
_FEWEST_GENES = 30


def type_factors(bulk: Bulk, reference: Reference, comparison: Comparison, weights: Floats) -> Floats:
    """One factor a type, for the fit `weights` (types x samples) of the comparison's samples."""
    values = bulk.values[:, comparison.samples]
    in_bulk, in_reference = shared_genes(bulk.genes, reference.genes)
    seen = (values > 0).mean(axis=1) > 0.9
    in_bulk, profiles = in_bulk[seen[in_bulk]], reference.profiles.values[in_reference[seen[in_bulk]]]
    stable = stable_genes(profiles)
    values = values * (comparison.observed.sum(axis=0) / values[comparison.in_bulk].sum(axis=0))
    if stable.any():
        levels = np.log(profiles[stable]).mean(axis=0)
        levels -= levels.mean()
        rescaling = _rescaling(values[in_bulk[stable]], weights * np.exp(levels)[:, None], comparison.shift)
        return np.exp(rescaling + _content_change(levels, reliability(reference).depth, comparison.shift))
    if reference.profiles.basis == "rna" and seen.sum() >= _FEWEST_GENES:
        # The reference holds only markers. But equal shares of RNA add equally to the bulk's other genes.
        return np.exp(_rescaling(values[seen], weights, comparison.shift))
    return np.ones(len(weights))


def _rescaling(values: Floats, parts: Floats, shift: float) -> Floats:
    """Log factors that make each sample's `parts` add up to its size in the genes of `values`, by ridge regression."""
    types, samples = parts.shape
    totals = values.sum(axis=0)
    if samples < 3 or not totals.all():
        return np.zeros(types)
    shares = values / totals
    sizes = totals * np.median(shares / shares.mean(axis=1, keepdims=True), axis=0)
    if not sizes.all():
        return np.zeros(types)
    excess = np.log(sizes / parts.sum(axis=0))
    excess -= excess.mean()
    design = parts / parts.sum(axis=0)
    design -= design.mean(axis=1, keepdims=True)
    noise = excess.var()
    for _ in range(3):
        ridge = (noise + samples * _SIZE_RESOLUTION**2) / (_MARKER_SCALE_SD * shift) ** 2
        solver = np.linalg.solve(design @ design.T + ridge * np.eye(types), design)
        factors = solver @ excess
        noise = ((excess - factors @ design) ** 2).sum() / max(samples - 1 - (solver * design).sum(), 1)
    return factors


def _content_change(levels: Floats, depth: Floats, shift: float) -> Floats:
    """The further the bulk is from the reference, the less of the reference's differences in content is believed."""
    believed = levels.var() / (levels.var() + (_CONTENT_SD * shift) ** 2)
    return levels - believed * (levels - depth)
