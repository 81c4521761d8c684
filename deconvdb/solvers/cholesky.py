"""Many small symmetric systems, factorised once and solved as often as needed."""

import numpy as np
from scipy.linalg import lapack

from deconvdb.arrays import Floats

_ROUTINES = {np.float32: (lapack.spotrf, lapack.spotrs), np.float64: (lapack.dpotrf, lapack.dpotrs)}


class Cholesky:
    """Takes problems x K x K matrices, reads their upper triangles and may overwrite them.

    A system that is not definite gets the solution 0. NumPy's batched routines would fail as a whole, and
    cannot reuse a factor.
    """

    def __init__(self, matrices: Floats) -> None:
        factorise, self._solve = _ROUTINES[matrices.dtype.type]
        self._dtype = matrices.dtype
        self._factors = list(np.ascontiguousarray(matrices).mT)
        # Lower triangle, no cleaning, in place. Keywords would cost a quarter of the time.
        self._failed = [at for at, factor in enumerate(self._factors) if factorise(factor, True, False, True)[1]]

    def __call__(self, vectors: Floats) -> Floats:
        """The solutions for problems x K right-hand sides."""
        solutions, solve = vectors.astype(self._dtype, order="C"), self._solve
        for factor, solution in zip(self._factors, solutions, strict=True):
            solve(factor, solution, True, True)
        if self._failed:
            solutions[self._failed] = 0
        return solutions
