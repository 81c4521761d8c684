"""CellDistinguisher: an anchor-word topic model, with genes as words and samples as documents."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dtrmm

from deconvdb.arrays import Floats, Index
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError
from deconvdb.interface.components import component_markers, largest, n_types_param, require_rank, required_types
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, component_names
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.solvers.sisal import extreme_points

_ZERO = 1e-6
# This share of the trace, added to the diagonal, lets samples that are mixtures of one another be factorised.
_JITTER = 1e-14
_WORST_CONDITION = 1e12


@dataclass(frozen=True)
class Params:
    n_types: int | None = n_types_param()
    markers_per_type: int = param(5, "Most markers of each component.", minimum=1)
    min_markers: int = param(1, "Markers of each component that are kept whatever their length.", minimum=1)
    min_length: float = param(0.7, "Least length of a marker, as a share of the best one's.", minimum=0, maximum=1)
    outlier_quantile: float = param(
        1.0, "A gene with a value above this quantile of all values is no marker.", exclusiveMinimum=0, maximum=1
    )
    concentration: float = param(
        0.333, "A marker's second-highest value must exceed this share of its highest.", minimum=0, exclusiveMaximum=1
    )
    dilution_quantile: float = param(
        0.75, "This quantile is added to every value, to pull weak genes to the centre.", minimum=0, maximum=1
    )


def _candidates(shares: Floats, params: Params) -> Index:
    second, first = np.partition(shares, -2, axis=1)[:, -2:].T
    kept = second > params.concentration * first if params.concentration else first > 0
    if params.outlier_quantile < 1:
        kept &= first <= np.quantile(shares, params.outlier_quantile)
    return np.flatnonzero(kept)


def _dilution(shares: Floats, quantile: float) -> float:
    positive = shares[shares > 1e-12]
    return float(np.quantile(positive, quantile, method="weibull", overwrite_input=True) - positive.min())


def _points(shares: Floats, quantile: float) -> Floats:
    """Samples x genes coordinates with the geometry of the row-normalised genes x genes co-occurrence matrix.

    `shares` is diluted first, and overwritten.
    """
    shares += _dilution(shares, quantile)
    shares /= shares.sum(axis=0)
    products = shares.T @ shares
    np.fill_diagonal(products, products.diagonal() + _JITTER * products.trace())
    shares /= shares.sum(axis=1, keepdims=True)
    return dtrmm(1, np.linalg.cholesky(products).T, shares.T, overwrite_b=True)


def _lengths(points: Floats, anchors: list[int]) -> Floats:
    """Anchors x genes: how far each gene lies from the affine hull of the other anchors, on this anchor's side."""
    normals, offsets = [], []
    for anchor in anchors:
        origin, *others = (points[:, other] for other in anchors if other != anchor)
        edges = np.column_stack([*others, points[:, anchor]]) - origin[:, None]
        basis, triangle = np.linalg.qr(edges)
        normals.append(basis[:, -1] * np.sign(triangle[-1, -1]))
        offsets.append([normals[-1] @ origin])
    return np.array(normals) @ points - np.array(offsets)


def _markers(lengths: Floats, params: Params) -> list[Index]:
    """Each component's long genes, best first. A gene on several lists stays only where it is the best."""
    ranked = []
    for row in lengths:
        top = largest(row, params.markers_per_type)
        ranked.append(top[(np.arange(len(top)) < params.min_markers) | (row[top] >= params.min_length * row[top[0]])])
    listed = np.bincount(np.concatenate(ranked))
    return [top[(listed[top] == 1) | (top == top[0])] for top in ranked]


def _on_simplex(gram: Floats, linear: Floats) -> Floats:
    """Least squares with sum 1 for each row of `linear`, fixing negative entries at 0 and solving again."""
    problems, size = linear.shape
    if np.linalg.cond(gram) > _WORST_CONDITION:
        raise UnsuitableError(f"the markers of the {size} components are collinear: lower n_types")
    bordered = np.block([[gram / gram.max(), np.ones((size, 1))], [np.ones(size), 0]])
    right = np.column_stack([linear / gram.max(), np.ones(problems)])
    solved, free = np.linalg.solve(bordered, right.T).T, np.ones(right.shape, dtype=bool)
    while len(todo := np.flatnonzero((solved[:, :-1] < -_ZERO).any(axis=1))):
        free[todo, :-1] &= solved[todo, :-1] >= -_ZERO
        systems = np.where(free[todo, :, None] & free[todo, None], bordered, np.eye(size + 1))
        solved[todo] = np.linalg.solve(systems, (right * free)[todo, :, None])[:, :, 0]
    return solved[:, :-1]


def _signature(shares: Floats, anchors: Index, markers: Index) -> Floats:
    """Markers x K: each marker's expression, divided among the anchors in the mixture of them that is nearest to it."""
    corners = shares[anchors] / shares[anchors].sum(axis=1, keepdims=True)
    totals = shares[markers].sum(axis=1, keepdims=True)
    products = shares.T @ (shares @ corners.T)
    gram, linear = corners @ products, shares[markers] / totals @ products
    signature = _on_simplex(gram, linear).clip(0) * totals
    return signature / signature.sum(axis=0)


def estimate(bulk: Bulk, reference: None, params: Params, context: Context) -> Estimate:
    n_types = required_types(params.n_types, bulk)
    shares = np.divide(bulk.values, bulk.values.sum(axis=0), order="C")
    rows = _candidates(shares, params)
    require_rank(shares[rows], n_types)
    points = _points(shares[rows], params.dilution_quantile)
    lengths = _lengths(points, extreme_points(points, n_types))
    ranked = _markers(lengths, params)

    markers = rows[np.concatenate(ranked)]
    signature = _signature(shares, rows[[top[0] for top in ranked]], markers)
    totals = shares[markers].sum(axis=0)
    observed = shares[markers] / np.where(totals > 0, totals, 1)
    raw = _on_simplex(signature.T @ signature, observed.T @ signature).T
    raw[raw < _ZERO] = 0
    left_out = len(bulk.genes) - len(rows)
    return Estimate.shares(
        component_names(n_types),
        raw,
        genes=component_markers(bulk.genes[rows], ranked, lengths),
        reasons=dict.fromkeys(np.flatnonzero(totals == 0).tolist(), "has no expression in any marker gene"),
        notes=[f"{left_out:,} genes are too high, or too concentrated in one sample, to be markers."] * (left_out > 0),
    )


METHOD = Method(
    name="celldistinguisher",
    estimate=estimate,
    summary="Anchor genes of a topic model, then least squares on the markers near them",
    output="rna",
    needs=Needs(reference="none", samples=2),
    params=Params,
    citation="Newberg et al. 2018, PLoS ONE 13:e0193067",
    cohort=True,
)
