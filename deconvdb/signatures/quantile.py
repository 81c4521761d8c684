"""Give every sample one distribution of values, by rank. Matrices are genes x samples."""

from collections.abc import Iterator

import numpy as np

from deconvdb.arrays import Floats, Index
from deconvdb.solvers.ranks import average_ranks

_BLOCK_VALUES = 250_000


def map_to_target(values: Floats, target: Floats) -> Floats:
    """Each column with the distribution of `target`, which may have any length and is interpolated linearly."""
    mapped = np.empty(values.shape)
    target, step = np.sort(target), (len(target) - 1) / max(len(values) - 1, 1)
    for samples, block in _blocks(values):
        mapped[:, samples] = _at((average_ranks(block).T - 1) * step, target)
    return mapped


def quantile_normalize(values: Floats, rows: Index | slice = slice(None)) -> Floats:
    """Each column with the mean distribution of all columns. Every gene counts, but only `rows` are returned."""
    wanted = values[rows]
    positions, target = np.empty(wanted.shape), np.zeros(len(values))
    for samples, block in _blocks(values):
        block.sort(axis=1)
        target += block.sum(axis=0)
        for at, ordered in enumerate(block, samples.start):
            positions[:, at] = _positions(wanted[:, at], ordered)
    for samples, block in _blocks(positions):
        positions[:, samples] = _at(block, target / values.shape[1]).T
    return positions


def _blocks(values: Floats) -> Iterator[tuple[slice, Floats]]:
    """Copies of a few columns at a time, as samples x genes."""
    width = max(8, _BLOCK_VALUES // max(len(values), 1))
    for start in range(0, values.shape[1], width):
        samples = slice(start, start + width)
        yield samples, np.array(values[:, samples].T, dtype=np.float64, order="C")


def _positions(values: Floats, ordered: Floats) -> Floats:
    """The mean position, from 0, at which each value stands in `ordered`."""
    order = np.argsort(values)
    ascending, positions = values[order], np.empty(len(values))
    positions[order] = (ordered.searchsorted(ascending, "left") + ordered.searchsorted(ascending, "right") - 1) / 2
    return positions


def _at(positions: Floats, target: Floats) -> Floats:
    below = positions.astype(np.intp)
    return target[below] + (positions - below) * np.diff(target, append=target[-1])[below]
