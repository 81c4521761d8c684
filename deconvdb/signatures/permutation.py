"""Permutation tests of a fit: samples that are no mixture at all, and p-values against their scores."""

import numpy as np

from deconvdb.arrays import Floats


def null_samples(values: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Genes x `count` samples, each drawn without replacement from all entries of genes x samples `values`."""
    pool = values.ravel()
    return np.column_stack([rng.choice(pool, len(values), replace=False) for _ in range(count)])


def p_values(observed: Floats, null: Floats) -> Floats:
    """(1 + null scores at least as large) / (1 + null scores), which is never 0 (Phipson and Smyth 2010).

    A null score of NaN, from a draw that could not be fitted, counts as smaller than any observed score.
    """
    fitted = np.sort(null[~np.isnan(null)])
    larger = len(fitted) - np.searchsorted(fitted, observed)
    return np.where(np.isnan(observed), np.nan, (1 + larger) / (1 + len(null)))
