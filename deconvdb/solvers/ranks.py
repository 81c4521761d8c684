"""Ranks within many rows at once, without the half second that importing `scipy.stats` takes."""

import numpy as np

from deconvdb.arrays import Floats


def average_ranks(values: Floats) -> Floats:
    """Each value's rank along the last axis, from 1. Tied values share the mean of their ranks."""
    rows = values.reshape(-1, values.shape[-1])
    width = rows.shape[1]
    order = (rows.argsort(axis=1) + np.arange(0, rows.size, width)[:, None]).ravel()
    ordered = rows.ravel()[order]
    starts = np.ones(rows.size + 1, dtype=bool)
    starts[1:-1] = ordered[1:] != ordered[:-1]
    starts[::width] = True
    edges = np.flatnonzero(starts)
    ties = edges[1:] - edges[:-1]
    ranks = np.empty(rows.size)
    ranks[order] = (edges[:-1] % width + (ties + 1) / 2).repeat(ties)
    return ranks.reshape(values.shape)
