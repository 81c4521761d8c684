"""Dampened weighted least squares. Tsoucas et al. 2019, Nat Commun 10:2975.

A gene's weight is the inverse square of its fitted value, counted from 1 for the highest gene and capped at
2^(exponent - 1).
"""

from collections.abc import Iterator

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.normal import WeightedGrams

LARGEST_EXPONENT = 40
"""Beyond this the cap only touches genes that are fitted below a millionth of the highest."""

_STEP = 0.2
_SUBSETS = 100
_ALIASED = 1e-13


def half_subsets(design: Floats) -> Mask:
    """Fixed halves of the genes, subsets x genes. They follow the rows' values, not their order or names."""
    genes = len(design)
    subsets = np.empty((_SUBSETS, genes), dtype=bool)
    half = np.broadcast_to(np.arange(genes) < genes // 2, subsets.shape)
    subsets[:, np.lexsort(design.T)] = np.random.default_rng(0).permuted(half, axis=1)
    return subsets


def exponent_scores(design: Floats, targets: Floats, starts: Floats, subsets: Mask) -> Iterator[Floats]:
    """For each sample and each exponent from 1, how much the shares vary between unconstrained fits of `subsets`."""
    size = design.shape[1]
    # Column by column, the lower triangle of the normal matrix with the right-hand side as a last row.
    columns, rows = (index[:-1] for index in np.triu_indices(size + 1))
    products = design.take(columns, axis=1) * design.take(np.minimum(rows, size - 1), axis=1)
    chosen = subsets.T.astype(float)
    for target, start in zip(targets.T, starts.T, strict=True):
        products[:, rows == size] = design * target[:, None]
        solutions = _solve_packed(_capped_systems(products, chosen, design @ start), size)
        sums = solutions.sum(axis=0)
        yield (solutions / np.where(sums != 0, sums, 1)).var(axis=2, ddof=1).mean(axis=0)


def _capped_systems(products: Floats, chosen: Floats, fitted: Floats) -> Floats:
    """Weighted sums of genes x entries `products` over genes x subsets `chosen`, as entries x exponents x subsets.

    A gene of level l is capped by the exponents up to l, so two sums for each level serve every exponent.
    """
    weights = _weights(fitted, 2.0**LARGEST_EXPONENT)
    levels = np.ceil(np.log2(weights)).astype(np.intp)
    count = levels[fitted > 0].max(initial=1)
    order = np.argsort(levels, kind="stable")
    members = np.split(order, np.searchsorted(levels[order], np.arange(1, count + 1)))
    systems = np.empty((count, products.shape[1], chosen.shape[1]))
    total = np.zeros(systems.shape[1:])
    for exponent in range(count, 0, -1):
        total += products[members[exponent]].T @ chosen[members[exponent]]
        np.multiply(total, 2.0 ** (exponent - 1), out=systems[exponent - 1])
    total[:] = 0
    for level, genes in enumerate(members[:-1]):
        total += products[genes].T @ (chosen[genes] * weights[genes, None])
        systems[level] += total
    return systems.swapaxes(0, 1)


def _solve_packed(systems: Floats, size: int) -> Floats:
    """Cholesky's method along the first axis, for all systems at once. An aliased unknown is 0."""
    factor = np.empty((size, size + 1, *systems.shape[1:]))
    for k, entries in enumerate(np.split(systems, np.cumsum(np.arange(size + 1, 2, -1)))):
        column = entries - np.einsum("ji...,j...->i...", factor[:k, k:], factor[:k, k])
        inverse_root = np.where(column[0] > _ALIASED * entries[0], column[0], np.inf) ** -0.5
        np.multiply(column, inverse_root, out=factor[k, k:])
        factor[k, k] = inverse_root
    solutions = factor[:, size]
    for k in reversed(range(size)):
        solutions[k] -= np.einsum("i...,i...->...", factor[k, k + 1 : size], solutions[k + 1 :])
        solutions[k] *= factor[k, k]
    return solutions


def dampened(
    design: Floats,
    targets: Floats,
    start: Floats,
    exponents: Index,
    tolerance: float,
    relative: bool,
    max_iterations: int,
) -> tuple[Floats, Index, Mask]:
    """The coefficients (types x samples), and each sample's rounds and whether it converged.

    A sample stops when its coefficients change by at most `tolerance` in total: as a share of their sum if
    `relative`, and otherwise in their own units.
    """
    grams, solution = WeightedGrams(design), start.T.copy()
    iterations, converged = np.zeros(len(solution), dtype=np.intp), np.zeros(len(solution), dtype=bool)
    todo, observed, caps = np.arange(len(solution)), np.ascontiguousarray(targets.T), 2.0 ** (exponents[:, None] - 1)
    positive = solution > 0
    for iteration in range(1, max_iterations + 1):
        current = solution[todo]
        weights = _weights(current @ design.T, caps)
        refitted = nonnegative_quadratic(grams(weights), (weights * observed) @ design, positive)
        change, positive = _STEP * (refitted - current), refitted > 0
        solution[todo], iterations[todo] = current + change, iteration
        done = np.abs(change).sum(axis=1) <= tolerance * (current.sum(axis=1) if relative else 1)
        if done.any():
            converged[todo[done]] = True
            todo, observed, caps, positive = (each[~done] for each in (todo, observed, caps, positive))
        if not len(todo):
            break
    return solution.T, iterations, converged


def _weights(fitted: Floats, cap: Floats | float) -> Floats:
    """The capped weights of fitted values whose last axis runs over genes."""
    highest = fitted.max(axis=-1, keepdims=True)
    inverse = fitted / np.where(highest > 0, highest, 1)
    inverse *= inverse
    return np.divide(1, np.maximum(inverse, 1 / cap, out=inverse), out=inverse)
