"""The network of mutually linear genes (Zaitsev et al. 2019), summed tile by tile and never stored."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from deconvdb.arrays import Floats
from deconvdb.solvers.ranks import average_ranks

_TILE = 192
# Two genes whose spreads differ by more than this factor have a negative linearity, however well they correlate.
_WIDEST_RATIO = 2.297
# A rank correlation of exactly 0 comes out of a matrix product as rounding error, which is no edge.
_LEAST_WEIGHT = 1e-14
# In clean data most edges are strong, and a gene need not beat them to be linear: the null's mean stops here.
_STRONG_WEIGHT = 0.5


@dataclass(frozen=True)
class Network:
    """Each gene's number of edges and their total weight, and the weights' first three moments about 0."""

    degree: Floats
    power: Floats
    moments: Floats

    def p_values(self) -> Floats:
        """The chance that `degree` weights, drawn from all edges, add up to `power` or more.

        The tail is that of the gamma distribution with the sum's mean, variance and skewness, in Wilson and
        Hilferty's form.
        """
        mean, square, cube = self.moments
        variance = max(square - mean**2, 1e-8)
        draws = np.maximum(self.degree, 1)
        score = (self.power - draws * min(mean, _STRONG_WEIGHT)) / np.sqrt(draws * variance)
        skewness = (cube - 3 * mean * variance - mean**3) / np.sqrt(draws * variance**3)
        root = np.cbrt(np.maximum(1 + skewness * score / 2, 0))
        return np.where(self.degree > 0, ndtr(-3 * score / (root**2 + root + 1) - skewness / 6), 1.0)


def _unit_ranks(values: Floats) -> Floats:
    """Rows whose inner products are Spearman's correlations."""
    ranks = average_ranks(values) - (values.shape[1] + 1) / 2
    return ranks / np.linalg.norm(ranks, axis=1, keepdims=True)


def linearity_network(shares: Floats) -> Network:
    """The network of genes x samples `shares`, whose rows sum to 1 and are not constant."""
    genes, samples = shares.shape
    squares = samples * shares.var(axis=1)
    order = np.argsort(squares, kind="stable")
    squares, ranks = squares[order], np.empty(shares.shape)
    for top in range(0, genes, _TILE):
        ranks[top : top + _TILE] = _unit_ranks(shares[order[top : top + _TILE]])

    # The linearity of two genes is 1 + (minus half their squared distance) x (the sum of their 1 / squares).
    ones = np.ones(genes)
    right = np.column_stack([shares[order] - 1 / samples, ones, -squares / 2])
    inverse_left, inverse_right = np.column_stack([1 / squares, ones]), np.vstack([ones, 1 / squares])
    reach = np.searchsorted(squares, squares * _WIDEST_RATIO**2, side="right")
    degree, power, higher = np.zeros(genes), np.zeros(genes), np.zeros(2)
    for top in range(0, genes, _TILE):
        rows = slice(top, top + _TILE)
        left = right[rows][:, [*range(samples), -1, -2]]
        for first in range(top, reach[rows][-1], _TILE):
            columns = slice(first, first + _TILE)
            weights = left @ right[columns].T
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
