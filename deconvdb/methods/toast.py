"""TOAST: a constrained factorisation, repeated on the genes that differ most between its components."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from deconvdb.arrays import Floats, Index
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError
from deconvdb.interface.components import largest, n_types_param, profile_markers, require_rank, required_types
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, component_names
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.solvers.orthant import shared_unit_box
from deconvdb.solvers.pivoting import reduced_nonnegative

_MANY_GENES = 2000
_SETTLED = 0.01
_BLOCK_VALUES = 500_000


@dataclass(frozen=True)
class Params:
    n_types: int | None = n_types_param()
    features: int = param(1000, "About how many genes each factorisation uses.", minimum=2)
    rounds: int = param(30, "Rounds of gene selection after the first factorisation.", minimum=0, maximum=1000)
    max_iterations: int = param(10, "Alternations in each factorisation; all are run.", minimum=1, maximum=10_000)
    clip_negative: bool = param(False, "Set negative profile estimates to 0 when genes are ranked.")
    markers_per_type: int = param(100, "Most marker genes reported for each component.", minimum=1)


def starting_features(values: Floats, count: int) -> Index:
    """The second `count` rows by variance of log expression, or the first where there are few genes."""
    skipped = count if len(values) >= max(_MANY_GENES, 2 * count) else 0
    variances = [np.log1p(block).var(axis=1) for block in np.array_split(values, 1 + values.size // _BLOCK_VALUES)]
    return largest(np.concatenate(variances), skipped + count)[skipped:]


def _group_means(values: Floats, count: int) -> Floats:
    """Genes x groups: the means of the samples' complete-linkage groups, in order of their first sample."""
    squares, samples = values.T @ values, values.shape[1]
    own = squares.diagonal().copy()
    squares *= -2
    squares += own[:, None] + own
    merges = linkage(np.maximum(squareform(squares, checks=False), 0), "complete")
    groups = {sample: [sample] for sample in range(samples)}
    for node, (first, second) in enumerate(merges[: samples - count, :2].astype(int).tolist(), samples):
        groups[node] = groups.pop(first) + groups.pop(second)
    return np.column_stack([values[:, group].mean(axis=1) for group in sorted(groups.values(), key=min)])


def factorise(values: Floats, n_types: int, iterations: int) -> tuple[Floats, float]:
    """Samples x K proportions of sum at most 1, on profiles within [0, 1], and their largest last change."""
    profiles = _group_means(values, n_types)
    # A component without expression takes up what is left of each sample's sum of 1.
    padded = np.zeros((len(values), n_types + 1))
    shares: Floats = np.ones((values.shape[1], n_types + 1))
    for iteration in range(iterations):
        if iteration:
            fitted = shares[:, :-1]
            profiles = shared_unit_box(fitted.T @ fitted, values @ fitted, profiles > 0)
        padded[:, :-1], earlier = profiles, shares
        shares = reduced_nonnegative(padded.T @ padded, values.T @ padded, shares > 0, total=1)
    return shares[:, :-1], float(np.abs(shares - earlier).max())


def _regress(values: Floats, squares: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Least squares of every gene on the proportions: K x genes coefficients, and residual sums of squares."""
    coefficients = np.linalg.pinv(shares) @ values.T
    explained = np.einsum("kg,kg->g", shares.T @ shares @ coefficients, coefficients)
    return coefficients, np.maximum(squares - explained, 1e-14 * squares)


def _distinct_features(coefficients: Floats, residuals: Floats, params: Params) -> Index:
    """The union of each component's genes of largest |t| against the mean of the other components."""
    size = len(coefficients)
    coefficients = np.maximum(coefficients, 0) if params.clip_negative else coefficients
    # Factors that all genes share are left out of t, since they change no rank.
    statistics = np.abs(coefficients - coefficients.mean(axis=0)) / np.sqrt(np.where(residuals > 0, residuals, 1))
    count = max(int(params.features / size * 1.2), 1)
    return np.unique([largest(row, count) for row in statistics])


def estimate(bulk: Bulk, reference: None, params: Params, context: Context) -> Estimate:
    n_types = required_types(params.n_types, bulk, spare=1)
    if params.features < n_types:
        raise UnsuitableError(f"features={params.features} is fewer than n_types={n_types}: raise it")
    values = np.divide(bulk.values, bulk.values.sum(axis=0), order="C")
    values /= values.max()
    require_rank(values, n_types)
    squares = np.vecdot(values, values)

    features, seen = starting_features(values, params.features), set()
    errors: list[float] = []
    # A round depends on its genes alone, so once a set of them recurs there is nothing more to find.
    while len(errors) <= params.rounds and features.tobytes() not in seen:
        seen.add(features.tobytes())
        shares, change = factorise(values[features], n_types, params.max_iterations)
        coefficients, residuals = _regress(values, squares, shares)
        errors.append(np.sqrt(residuals.sum() / values.size))
        if np.argmin(errors) == len(errors) - 1:
            best = shares, change, features, coefficients
        features = _distinct_features(coefficients, residuals, params)

    shares, change, features, coefficients = best
    return Estimate.shares(
        component_names(n_types),
        shares.T,
        genes=profile_markers(bulk.genes[features], coefficients.T[features].clip(0), params.markers_per_type),
        diagnostics={
            "converged": change < _SETTLED,
            "last_change": change,
            "best_round": int(np.argmin(errors)),
            "fit_error": min(errors),
        },
    )


METHOD = Method(
    name="toast",
    estimate=estimate,
    summary="Constrained factorisation with iterative selection of genes",
    output="rna",
    needs=Needs(reference="none", samples=3),
    params=Params,
    citation="Li and Wu 2019, Genome Biology 20:190",
    cohort=True,
)
