"""Columns as shares or z-scores, and the correlations that follow from them."""

import numpy as np

from deconvdb.arrays import Floats


def shares_of(coefficients: Floats, axis: int = 0) -> Floats:
    """Non-negative coefficients scaled to sum to 1; zeros stay zeros."""
    return coefficients / np.maximum(coefficients.sum(axis=axis, keepdims=True), np.finfo(float).tiny)


def standardize(values: Floats) -> tuple[Floats, Floats]:
    """Z-scores within each column, and its standard deviation with divisor n. Both are 0 for a constant column."""
    shifted = values - values[:1]
    centred = shifted - shifted.mean(axis=0)
    deviation = np.sqrt(np.einsum("gs,gs->s", centred, centred) / len(values))
    return centred / np.where(deviation > 0, deviation, 1), deviation


def paired_correlations(first: Floats, second: Floats) -> Floats:
    """Pearson's r between the same column of two matrices; NaN where either is constant."""
    (a, deviation_a), (b, deviation_b) = standardize(first), standardize(second)
    return np.where((deviation_a > 0) & (deviation_b > 0), np.einsum("gs,gs->s", a, b) / len(a), np.nan)
