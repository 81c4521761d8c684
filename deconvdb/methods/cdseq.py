"""CDSeq: latent Dirichlet allocation, with samples as documents, genes as words and cell types as topics."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk, per_million
from deconvdb.interface.components import n_types_param, profile_markers, require_rank, required_types
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, Expression, component_names
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.solvers.sisal import extreme_points
from deconvdb.solvers.topics import sweeps

# A chain has settled if its shares move by less than both of these: in one sweep, and in a quarter of the sweeps.
_SETTLED_RATE, _SETTLED = 6e-5, 0.02


@dataclass(frozen=True)
class Params:
    n_types: int | None = n_types_param()
    alpha: float = param(5.0, "Dirichlet prior of each sample's proportions.", exclusiveMinimum=0, maximum=1e9)
    beta: float = param(0.5, "Dirichlet prior of each type's profile.", exclusiveMinimum=0, maximum=1e9)
    max_iterations: int = param(1400, "Sweeps of the sampler; all are run.", minimum=4, maximum=1_000_000)
    dilution_factor: float | None = param(
        None, "Divide the values by this and round them up, as the original does. It saves no time.", minimum=1
    )
    markers_per_type: int = param(100, "Most marker genes reported for each component.", minimum=1)


def _reads(bulk: Bulk, dilution_factor: float | None) -> tuple[Floats, list[str]]:
    if dilution_factor is not None:
        return np.ceil(bulk.values / dilution_factor), []
    if bulk.units == "counts":
        return bulk.values, []
    return per_million(bulk.values), ["The values are not read counts, so each sample stands for a million reads."]


def _starting_totals(reads: Floats, n_types: int) -> Floats:
    """Genes x K: each type begins with an equal part of the reads, in the shape of one of the most unlike samples."""
    points = reads / reads.sum(axis=0)
    mean = points.mean(axis=1, keepdims=True)
    points -= mean
    points /= np.sqrt(mean)
    unlike = reads[:, extreme_points(points, n_types)]
    return unlike / unlike.sum(axis=0) * reads.sum() / n_types


def estimate(bulk: Bulk, reference: None, params: Params, context: Context) -> Estimate:
    n_types = required_types(params.n_types, bulk)
    reads, notes = _reads(bulk, params.dilution_factor)
    seen = reads.any(axis=1)
    genes, reads = bulk.genes[seen], reads[seen]
    require_rank(reads, n_types)
    chain = sweeps(reads, _starting_totals(reads, n_types), params.alpha, params.beta, context.rng())

    quarter = params.max_iterations // 4
    by_gene, by_sample = np.zeros((2, len(reads), n_types)), np.zeros((2, n_types, reads.shape[1]))
    for sweep, totals in enumerate(islice(chain, params.max_iterations - 2 * quarter, params.max_iterations)):
        by_gene[sweep // quarter] += totals[0]
        by_sample[sweep // quarter] += totals[1]
    earlier, proportions = by_sample / by_sample.sum(axis=1, keepdims=True)
    profiles, drift = per_million(by_gene[-1]), float(np.abs(proportions - earlier).max())
    return Estimate(
        component_names(n_types),
        proportions,
        genes=profile_markers(genes, profiles, params.markers_per_type),
        expression=[Expression(genes, profiles)],
        diagnostics={"converged": drift < min(_SETTLED, _SETTLED_RATE * quarter), "last_change": drift},
        notes=notes,
    )


METHOD = Method(
    name="cdseq",
    estimate=estimate,
    summary="Latent Dirichlet allocation of reads to cell types",
    output="rna",
    needs=Needs(reference="none", samples=2),
    params=Params,
    citation="Kang et al. 2019, PLoS Computational Biology 15:e1007510",
    cohort=True,
)
