"""SCDC's maximal-variance weights, which shrink the genes that vary most between a subject's cells."""

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.signatures.cross_subject import mean_profiles
from deconvdb.signatures.reference import Reference

_LOW, _HIGH = 0.15, 0.85


def variance_scaled_means(reference: Reference) -> Floats:
    """Each type's mean profile over subjects, genes x types, after dividing each gene by its spread between cells."""
    summary = reference.summary
    expressed = summary.sums.max(axis=1) > 0
    squares = reference.cells.group_sums(summary.pair_of_cell, np.square)[expressed]
    sums = summary.sums[expressed]
    variances = np.where(summary.sizes > 1, squares - sums**2 / summary.sizes, 0) / np.maximum(summary.sizes - 1, 1)
    for subject in range(len(summary.subjects)):
        pairs = summary.subject_of_pair == subject
        largest = variances[:, pairs].max(axis=1)
        if (largest > 0).any():
            largest = np.maximum(largest, max(largest[largest > 0].min(), np.quantile(largest, _LOW)))
            sums[:, pairs] /= np.sqrt(np.minimum(largest, np.quantile(largest, _HIGH)))[:, None]
    means = np.zeros((len(expressed), len(summary.cell_types)))
    means[expressed] = mean_profiles(summary, sums)[0]
    return means
