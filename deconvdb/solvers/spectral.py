"""Spectral clustering of genes by their correlation, with the genes x genes affinity made tile by tile."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.spatial.distance import cdist

from deconvdb.arrays import Floats, Index

_TILE = 384
_MOST_PASSES = 30
_RESIDUAL = 1e-3
_STARTS = 10
# Up to this many genes a sample, the affinity takes at most twice the memory of the genes, and is made only once.
_STORED_GENES = 8

Tile = tuple[slice, slice, Floats]


def standardised(values: Floats) -> Floats:
    """Rows whose inner products are Pearson's correlations. A constant row becomes 0."""
    centred = values - values.mean(axis=1, keepdims=True)
    norms, highest = np.sqrt(np.einsum("gs,gs->g", centred, centred)), values.max(axis=1)
    centred /= np.where(norms > 1e-12 * np.abs(highest), norms, np.inf)[:, None]
    return centred


def upper_tiles(left: Floats, right: Floats, transform: Callable[[Floats], Floats]) -> Iterator[Tile]:
    """Rows, columns and values of each tile of `transform` of the symmetric `left` x `right`', with a diagonal of 0."""
    for top in range(0, len(left), _TILE):
        rows = slice(top, top + _TILE)
        for first in range(top, len(left), _TILE):
            columns = slice(first, first + _TILE)
            tile = transform(left[rows] @ right[columns].T)
            if first == top:
                np.fill_diagonal(tile, 0)
            yield rows, columns, tile


def tiled_product(tiles: Iterable[Tile], vectors: Floats) -> Floats:
    """The symmetric matrix of these `upper_tiles`, times `vectors`."""
    product = np.zeros_like(vectors)
    for rows, columns, tile in tiles:
        if rows != columns:
            product[columns] += tile.T @ vectors[rows]
        product[rows] += tile @ vectors[columns]
    return product


def _bell(distances: Floats) -> Floats:
    distances *= -distances
    return np.exp(distances, out=distances)


def _affinity(unit: Floats, width: float) -> Callable[[Floats], Floats]:
    """A function that multiplies genes x vectors by the affinity, in single precision."""
    left = np.ones((len(unit), unit.shape[1] + 1), np.float32)
    left[:, :-1] = unit
    right = left / -width
    right[:, -1] *= -1
    stored = list(upper_tiles(left, right, _bell)) if len(unit) <= _STORED_GENES * unit.shape[1] else None
    return lambda vectors: tiled_product(stored or upper_tiles(left, right, _bell), vectors.astype(np.float32, "C"))


def spectral_embedding(unit: Floats, size: int, width: float, rng: np.random.Generator) -> tuple[Floats, bool]:
    """Genes x `size` leading eigenvectors of the random walk on the affinity exp(-((1 - r) / width)^2), and whether
    they converged. `unit` holds `standardised` genes.

    Making the affinity costs more than multiplying by it, so block Lanczos takes many vectors through each pass.
    """
    genes, block = len(unit), min(len(unit), max(16, 2 * size))
    # The first pass yields the degrees, and improves on a first guess: the genes' principal components.
    probes = np.column_stack([np.ones(genes), 1e-3 * rng.standard_normal((genes, block - 1))])
    probes[:, 1 : 1 + unit.shape[1]] += unit @ np.linalg.eigh(unit.T @ unit)[1][:, :-block:-1]
    affinity = _affinity(unit, width)
    fresh = affinity(probes).astype(np.float64)
    # The floor keeps a gene that resembles no other from getting a huge coordinate out of rounding error.
    scale = 1 / np.sqrt(np.maximum(fresh[:, :1], 1e-6))
    basis = images = np.empty((genes, 0))
    fresh = np.linalg.qr(fresh * scale)[0]
    for _ in range(_MOST_PASSES):
        basis = np.hstack([basis, fresh])
        images = np.hstack([images, scale * affinity(scale * fresh)])
        values, mixes = np.linalg.eigh(basis.T @ images)
        values, mixes = values[: -block - 1 : -1], mixes[:, : -block - 1 : -1]
        vectors = basis @ mixes
        residuals = images @ mixes - vectors * values
        if converged := bool(np.linalg.norm(residuals[:, :size], axis=0).max() < _RESIDUAL):
            break
        fresh = residuals[:, : genes - basis.shape[1]]
        for _ in range(2):
            fresh = np.linalg.qr(fresh - basis @ (basis.T @ fresh))[0]
    return vectors[:, :size] * scale, converged


def _spread_seeds(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: each seed is the best of a few points drawn by squared distance from the earlier ones."""
    picked = [rng.integers(len(points))]
    nearest = cdist(points[picked], points, "sqeuclidean")[0]
    for _ in range(count - 1):
        drawn = np.searchsorted(np.cumsum(nearest), rng.random(2 + int(np.log(count))) * nearest.sum() * (1 - 1e-12))
        trials = np.minimum(nearest, cdist(points[drawn], points, "sqeuclidean"))
        best = trials.sum(axis=1).argmin()
        picked.append(drawn[best])
        nearest = trials[best]
    return points[picked]


def cluster(points: Floats, count: int, rng: np.random.Generator) -> Index:
    """Each row's group by k-means, the best of several starts. Identical rows can leave fewer than `count` groups."""
    points = points / np.sqrt(np.mean(points**2))
    fits = (kmeans(points, _spread_seeds(points, count, rng), check_finite=False)[0] for _ in range(_STARTS))
    return min((vq(points, centres) for centres in fits), key=lambda fit: fit[1] @ fit[1])[0].astype(np.intp)
