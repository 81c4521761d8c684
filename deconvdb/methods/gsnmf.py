"""GS-NMF: markers by spectral clustering, then a factorisation that their geometry guides."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError
from deconvdb.interface.components import component_markers, n_types_param, require_rank, required_types
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, component_names
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.solvers.guided_nmf import Penalty, factorise, rescaled
from deconvdb.solvers.spectral import cluster, spectral_embedding, standardised, tiled_product, upper_tiles

_WIDTH = 0.25
_LEAST_CORRELATION = 0.8


@dataclass(frozen=True)
class Params:
    n_types: int | None = n_types_param()
    markers_per_type: int = param(100, "Most marker genes of each component.", minimum=1, maximum=1000)
    marker_genes: tuple[str, ...] | None = param(None, "If given, only these genes can become markers.")
    depth: float | None = param(
        1e6, "Each sample is scaled to this total. With null the values are used as they are.", minimum=1, maximum=1e12
    )
    solvability: float = param(0.1, "Weight of the pull of each marker towards its own component.", minimum=0)
    manifold: float = param(0.0, "Weight of the pull between the profiles of correlated markers.", minimum=0)
    max_iterations: int = param(999, "Number of ADMM iterations; all of them are run.", minimum=1, maximum=100_000)
    rescale: bool = param(True, "Divide each component by the total of its marker profile, as the original does.")


def usable_genes(values: Floats) -> Index:
    """Rows without a zero that are not constant, and whose norm is within a factor of 10 of the mean."""
    norms = np.sqrt(np.einsum("gs,gs->g", values, values)) * values.all(axis=1)
    varying = np.ptp(values, axis=1) > 1e-9 * norms
    return np.flatnonzero(varying & (norms > 0.1 * norms.mean()) & (norms < 10 * norms.mean()))


def _ranked(values: Floats) -> tuple[Index, Floats]:
    """A group's genes, best first, and the score of each: the sum of its strong correlations within the group."""
    unit = standardised(values)
    scores = 1 + tiled_product(upper_tiles(unit, unit, lambda r: r * (r >= _LEAST_CORRELATION)), np.ones(len(unit)))
    return np.lexsort((-unit @ unit.sum(axis=0), -scores.round(9))), scores


def estimate(bulk: Bulk, reference: None, params: Params, context: Context) -> Estimate:
    n_types, rng = required_types(params.n_types, bulk), context.rng()
    values = bulk.values if params.depth is None else bulk.values * (params.depth / bulk.values.sum(axis=0))
    rows = usable_genes(values)
    values = values[rows]
    require_rank(values, n_types)
    unit = standardised(values / values.sum(axis=0))
    embedding, embedded = spectral_embedding(unit, n_types, _WIDTH, rng)
    groups = cluster(embedding, n_types, rng)
    if groups.max() + 1 < n_types:
        raise UnsuitableError(f"the genes fall into only {groups.max() + 1} groups: lower n_types from {n_types}")

    allowed = (
        np.full(len(rows), True) if params.marker_genes is None else np.isin(bulk.genes[rows], params.marker_genes)
    )
    ranked, scores = [], np.empty(len(rows))
    # Components are numbered by their first gene, so that their order does not depend on the seed.
    for group in dict.fromkeys(groups.tolist()):
        members = np.flatnonzero(groups == group)
        order, scores[members] = _ranked(values[members])
        ranked.append(members[order][allowed[members[order]]][: params.markers_per_type])
    markers, sizes = np.concatenate(ranked), [len(each) for each in ranked]
    if not all(sizes):
        raise UnsuitableError(f"{sizes.count(0)} of the {n_types} groups of genes have none of marker_genes: add more")
    manifold = None
    if params.manifold:
        manifold = params.manifold * np.exp(-(((1 - unit[markers] @ unit[markers].T) / _WIDTH) ** 2))
    penalty = Penalty(np.repeat(np.eye(n_types), sizes, axis=0), params.solvability, manifold)
    factors = factorise(values[markers], penalty, params.max_iterations)

    notes = [f"{len(rows):,} of {len(bulk.genes):,} genes have no zero and a moderate level, and were clustered."]
    if min(sizes) < params.markers_per_type:
        notes.append(f"The smallest group of genes gives only {min(sizes)} of {params.markers_per_type} markers.")
    return Estimate.shares(
        component_names(n_types),
        rescaled(factors.profiles, factors.proportions) if params.rescale else factors.proportions,
        genes=component_markers(bulk.genes[rows], ranked, np.broadcast_to(scores, (n_types, len(rows)))),
        diagnostics={"converged": embedded and factors.converged, "last_change": factors.last_change},
        notes=notes,
    )


METHOD = Method(
    name="gsnmf",
    estimate=estimate,
    summary="Non-negative factorisation guided by spectrally clustered marker genes",
    output="rna",
    needs=Needs(reference="none", samples=3),
    params=Params,
    citation="Chen, Li and Wang 2022, Foundations of Data Science 4:441",
    cohort=True,
)
