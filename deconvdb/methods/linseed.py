"""Linseed: genes that are linear in one another fill a simplex, whose corners are the cell types."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy.optimize import linear_sum_assignment

from deconvdb.arrays import Floats, Index
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError, listing
from deconvdb.interface.components import (
    at_equal_depth,
    component_markers,
    largest,
    n_types_param,
    require_rank,
    required_types,
)
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, component_names
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.solvers.linearity import linearity_network
from deconvdb.solvers.nnls import nnls
from deconvdb.solvers.orthant import shared_nonnegative
from deconvdb.solvers.sisal import extreme_points, project, sisal

_TAUS = 2.0 ** -np.arange(21)
# A smaller tau only shrinks the simplex further, so the series ends once this share of the genes lies outside.
_MOST_OUTSIDE = 0.5
_MOST_CYCLES = 20
_MOST_ESTIMATED_TYPES = 30


@dataclass(frozen=True)
class Params:
    n_types: int | None = n_types_param("By default, read from the singular values of the selected genes.")
    top_genes: int = param(10_000, "Number of most highly expressed genes that enter the network.", minimum=10)
    p_threshold: float = param(
        0.001, "A gene is kept if its mutual linearity has a p-value below this.", exclusiveMinimum=0, maximum=1
    )
    markers_per_type: int = param(100, "Number of genes nearest to each corner that are its markers.", minimum=1)
    corners: Literal["simplex", "markers"] = param(
        "simplex",
        "Take the proportions from the corners of the `simplex`, or from the mean of each corner's `markers`.",
    )


def network_genes(values: Floats, count: int) -> Index:
    """The rows of highest mean log expression, without constant rows and repeats of an earlier row."""
    varying = np.flatnonzero(np.ptp(values, axis=1) > 1e-9 * values.max(axis=1))
    if not len(varying):
        raise UnsuitableError("no gene varies between the samples")
    top = varying[largest(np.log1p(values).sum(axis=1)[varying], count)]
    first: dict[bytes, int] = {}
    for row in top.tolist():
        first.setdefault(values[row].tobytes(), row)
    return np.array(list(first.values()))


def types_from_singular_values(shares: Floats) -> int:
    """The number of singular values, 2 at least, that stand before the largest relative drop."""
    singular = np.linalg.svd(shares, compute_uv=False)
    # The last values of a matrix of noise fall away steeply too, so they are not looked at.
    most = min(3 * len(singular) // 4, _MOST_ESTIMATED_TYPES)
    if most <= 2:
        return 2
    logs = np.log(np.maximum(singular[1 : most + 1], 1e-9 * singular[0]))
    return int(np.diff(logs).argmin()) + 2


def _candidates(basis: Floats, points: Floats) -> tuple[Floats, bool]:
    """Non-negative corners for falling values of tau, as taus x K x samples, all in the order of the first."""
    centre = basis @ points.mean(axis=1)
    start = points[:, extreme_points(points, len(points))]
    found: list[Floats] = []
    converged = True
    for tau in _TAUS:
        projected, descended = sisal(points, start, tau)
        converged &= descended
        corners = (basis @ projected).T
        inward = centre - corners
        shift = np.divide(-corners, inward, out=np.zeros(corners.shape), where=corners < -1e-12)
        shift = shift.max(axis=1, keepdims=True)
        corners = np.maximum(corners + (shift + 1e-5 * shift.any()) * inward, 0)
        if found:
            directions = inward / np.linalg.norm(inward, axis=1, keepdims=True)
            first = (centre - found[0]) / np.linalg.norm(centre - found[0], axis=1, keepdims=True)
            corners = corners[linear_sum_assignment(first @ directions.T, maximize=True)[1]]
        found.append(corners)
        if (np.linalg.solve(projected, points).min(axis=0) < 0).mean() > _MOST_OUTSIDE:
            break
    return np.array(found), converged


def _proportions(corners: Floats) -> Floats:
    """K x samples corners, each scaled so that together they come as near as they can to 1 in every sample."""
    return corners * nnls(corners.T, np.ones((corners.shape[1], 1)))


def _search(candidates: Floats, shares: Floats) -> tuple[Floats, float, bool]:
    """The candidate for each corner that lets the genes be fitted best, the fit's error, and whether it settled."""
    taus, size, _ = candidates.shape
    products, total = candidates @ shares.T, np.vdot(shares, shares)

    @cache
    def squared_error(choice: Sequence[int]) -> float:
        corners = candidates[choice, range(size)]
        used = _proportions(corners).any(axis=1)
        gram, linear = corners[used] @ corners[used].T, products[choice, range(size)][used].T
        return float(total - np.vdot(shared_nonnegative(gram, linear, np.ones(linear.shape, dtype=bool)), linear))

    choice = (0,) * size
    for _ in range(_MOST_CYCLES):
        before = choice
        for slot in range(size):
            best = min(((*choice[:slot], tau, *choice[slot + 1 :]) for tau in range(taus)), key=squared_error)
            if squared_error(best) < squared_error(choice) - 1e-12 * total:
                choice = best
        if choice == before:
            break
    return candidates[choice, range(size)], max(squared_error(choice), 0) ** 0.5, choice == before


def estimate(bulk: Bulk, reference: None, params: Params, context: Context) -> Estimate:
    least = required_types(params.n_types or 2, bulk)
    shares, notes = at_equal_depth(bulk)
    rows = network_genes(shares, params.top_genes)
    shares = shares[rows]
    shares /= shares.sum(axis=1, keepdims=True)
    kept = linearity_network(shares).p_values() < params.p_threshold
    if kept.sum() < least:
        raise UnsuitableError(
            f"only {kept.sum()} of {len(rows):,} genes are mutually linear at p_threshold={params.p_threshold}: "
            "raise it, or add samples of other compositions"
        )
    genes, shares = bulk.genes[rows[kept]], shares[kept]
    n_types = params.n_types or types_from_singular_values(shares)
    if params.n_types is None:
        notes.append(f"The singular values point to {n_types} cell types. Set n_types to choose another number.")
    require_rank(shares, n_types)

    basis, points = project(shares.T, n_types)
    candidates, descended = _candidates(basis, points)
    corners, error, settled = _search(candidates, shares)
    distances = np.linalg.norm(points.T - (corners @ basis)[:, None], axis=2)
    nearest = [largest(-row, params.markers_per_type) for row in distances]
    if len(genes) < n_types * params.markers_per_type:
        # With so few genes, each corner's list would reach into the others'.
        owner = distances.argmin(axis=0)
        nearest = [top[(owner[top] == corner) | (top == top[0])] for corner, top in enumerate(nearest)]
    if params.corners == "markers":
        corners = np.array([shares[markers].mean(axis=0) for markers in nearest])
    raw, names = _proportions(corners), component_names(n_types)
    if len(absent := names[~raw.any(axis=1)]):
        notes.append(f"No sample has a share of {listing(absent)}: n_types may be too high.")
    return Estimate.shares(
        names,
        raw,
        genes=component_markers(genes, nearest, distances),
        diagnostics={
            "converged": descended and settled,
            "n_types": n_types,
            "selected_genes": len(genes),
            "fit_error": error,
        },
        notes=notes,
    )


METHOD = Method(
    name="linseed",
    estimate=estimate,
    summary="Corners of the simplex that mutually linear genes fill",
    output="rna",
    needs=Needs(reference="none", samples=3),
    params=Params,
    citation="Zaitsev et al. 2019, Nature Communications 10:2209",
    cohort=True,
)
