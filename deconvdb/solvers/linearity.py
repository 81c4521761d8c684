"""The network of mutually linear genes (Zaitsev et al. 2019), summed tile by tile and never stored."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from deconvdb.arrays import Floats

_TILE = 192
# Two genes whose spreads differ by more than this factor have a negative linearity, however well they correlate.
_WIDEST_RATIO = 2.297
# A rank correlation of exactly 0 comes out of a matrix product as rounding error, which is no edge.
_LEAST_WEIGHT = 1e-14


@dataclass(frozen=True)
class Network:
    """Each gene's number of edges and their total weight, and the weights' first three moments about 0."""

    degree: Floats
    power: Floats
    moments: Floats

    def p_values(self) -> Floats:
        """The chance that `degree` weights, drawn from all edges, add up to `power` or more.

        The sum's mean, variance and skewness are exact. Its tail is that of the gamma distribution that has
        them, in Wilson and Hilferty's form.
        """
        mean, square, cube = self.moments
        variance = square - mean**2
        if variance <= 1e-12 * square:
            return np.ones(len(self.degree))
        draws = np.maximum(self.degree, 1)
        score = (self.power - draws * mean) / np.sqrt(draws * variance)
        skewness = (cube - 3 * mean * variance - mean**3) / np.sqrt(draws * variance**3)
        root = np.cbrt(np.maximum(1 + skewness * score / 2, 0))
        return np.where(self.degree > 0, ndtr(-3 * score / (root**2 + root + 1) - skewness / 6), 1.0)


def linearity_network(shares: Floats) -> Network:
    """The network of genes x samples `shares`, whose rows sum to 1 and are not constant."""
    genes, samples = shares.shape
    centred = shares - 1 / samples
    squares = np.vecdot(centred, centred)
    order = np.argsort(squares, kind="stable")
    centred, squares = centred[order], squares[order]
    # A value's place from below minus its place from above is twice its centred average rank.
    below, above = (np.argsort(each, kind="stable").argsort() for each in (shares[order], -shares[order]))
    ranks = (below - above) / np.linalg.norm(below - above, axis=1, keepdims=True)

    # The linearity of two genes is 1 + (minus half their squared distance) x (the sum of their 1 / squares).
    ones = np.ones(genes)
    left, right = np.column_stack([centred, -squares / 2, ones]), np.column_stack([centred, ones, -squares / 2])
    inverse_left, inverse_right = np.column_stack([1 / squares, ones]), np.vstack([ones, 1 / squares])
    reach = np.searchsorted(squares, squares * _WIDEST_RATIO**2, side="right")
    degree, power, higher = np.zeros(genes), np.zeros(genes), np.zeros(2)
    for top in range(0, genes, _TILE):
        rows = slice(top, top + _TILE)
        for first in range(top, reach[rows][-1], _TILE):
            columns = slice(first, first + _TILE)
            weights = left[rows] @ right[columns].T
            weights *= inverse_left[rows] @ inverse_right[:, columns]
            weights += 1
            weights.clip(0, 1, out=weights)
            weights *= ranks[rows] @ ranks[columns].T
            weights.clip(0, 1, out=weights)
            if first == top:
                weights = np.triu(weights, 1)
            for total, tile in ((power, weights), (degree, (weights > _LEAST_WEIGHT).astype(np.float32))):
                total[rows] += tile @ np.ones(tile.shape[1], tile.dtype)
                total[columns] += np.ones(len(tile), tile.dtype) @ tile
            higher += np.vdot(weights, weights), np.vdot(weights * weights, weights)
    back = np.argsort(order)
    return Network(degree[back], power[back], np.r_[power.sum(), 2 * higher] / max(degree.sum(), 1))
