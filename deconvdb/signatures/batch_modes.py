"""CIBERSORTx's corrections for a bulk and a reference from different platforms. Matrices are genes x samples."""

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.cells import Cells
from deconvdb.signatures.combat import combat
from deconvdb.signatures.differential import mean_weights, per_million_scale

_CELLS_PER_MIXTURE = 1000
_MIXTURES, _MIXTURES_PER_TYPE = 100, 5


def harmonise(observed: Floats, depths: Floats, artificial: Floats) -> tuple[Floats, Floats, bool]:
    """Observed and artificial mixtures after ComBat on log2(1 + x), each in its own units, and whether it converged.

    The observed samples are first divided by their `depths` and brought to the level of the artificial ones,
    so that their units do not matter.
    """
    scale = artificial.mean() / (observed / depths).mean() / depths
    logs = np.log2(1 + observed * scale), np.log2(1 + artificial)
    adjustments = combat(*logs)
    first, second = (np.maximum(np.exp2(adjust(batch)) - 1, 0) for adjust, batch in zip(adjustments, logs, strict=True))
    return first / scale, second, all(adjust.converged for adjust in adjustments)


def artificial_mixtures(cells: Cells, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Means per million of random cells, and their types x mixtures shares, which scatter around those of `cells`."""
    sizes = np.bincount(cells.type_index)
    count = max(_MIXTURES, _MIXTURES_PER_TYPE * len(sizes))
    wanted = np.maximum(rng.normal(sizes, 2 * sizes, (count, len(sizes))), 0)
    wanted[~wanted.any(axis=1)] = sizes
    drawn = rng.multinomial(_CELLS_PER_MIXTURE, wanted / wanted.sum(axis=1, keepdims=True))
    # Cells are sorted by type, so each type is a range of positions.
    ends = np.cumsum(sizes)
    picks = [rng.integers(np.repeat(ends - sizes, each), np.repeat(ends, each)) for each in drawn]
    return cells.sums(mean_weights(picks, len(cells)), scale=per_million_scale(cells)), drawn.T / _CELLS_PER_MIXTURE
