"""Parallel FastICA with the log-cosh contrast (Hyvärinen and Oja 2000)."""

import numpy as np

from deconvdb.arrays import Floats

_TOLERANCE = 1e-9


def _orthogonal(matrix: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def independent_sources(white: Floats, rng: np.random.Generator, max_iterations: int) -> tuple[Floats, bool]:
    """The rotation of whitened K x observations data that makes its rows independent, and whether it converged."""
    size, count = white.shape
    unmixing = _orthogonal(rng.standard_normal((size, size)))
    for _ in range(max_iterations):
        contrast = unmixing @ white
        np.tanh(contrast, out=contrast)
        slope = count - np.vecdot(contrast, contrast)
        earlier, unmixing = unmixing, _orthogonal(contrast @ white.T - slope[:, None] * unmixing)
        if np.abs(np.abs(np.vecdot(unmixing, earlier)) - 1).max() <= _TOLERANCE:
            return unmixing @ white, True
    return unmixing @ white, False
