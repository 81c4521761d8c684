"""Normal matrices of many weighted least-squares problems on one design, from one matrix product."""

import numpy as np

from deconvdb.arrays import Floats


class WeightedGrams:
    """X' diag(w) X for many w, as the weights times the precomputed products of X's column pairs."""

    def __init__(self, design: Floats) -> None:
        columns = design.shape[1]
        first, second = np.triu_indices(columns)
        by_column = np.ascontiguousarray(design.T)
        self._products = (by_column[first] * by_column[second]).T
        self._pair = np.empty((columns, columns), dtype=np.intp)
        self._pair[first, second] = self._pair[second, first] = np.arange(len(first))

    def __call__(self, weights: Floats) -> Floats:
        """Problems x K x K, for problems x rows `weights`."""
        return (weights @ self._products).take(self._pair, axis=1)
