"""DeconICA: independent components of log expression, scored by the mean of their top genes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk
from deconvdb.errors import UnsuitableError
from deconvdb.interface.components import at_equal_depth, component_markers, largest, n_types_param, required_types
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, component_names
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.solvers.ica import independent_sources

_EXPLAINED = 0.9
_LARGE_COHORT, _LARGE_COHORT_COMPONENTS = 120, 100


@dataclass(frozen=True)
class Params:
    n_types: int | None = n_types_param(
        "By default, as many principal components as explain 90% of the variance, or 100 from 120 samples on."
    )
    markers_per_type: int = param(30, "Number of top genes whose mean is a component's score.", minimum=1)
    scale: Literal["linear", "log"] = param("linear", "Whether scores are means of linear or of log2 expression.")
    shares: bool = param(True, "Divide each sample's scores by their sum. Otherwise the scores are returned.")
    max_iterations: int = param(1000, "Most iterations of FastICA.", minimum=1, maximum=100_000)


def _whitened(values: Floats, n_types: int | None) -> Floats:
    """Components x genes: the leading principal components of log expression, with unit variance over the genes."""
    logs = np.log1p(values)
    genes, samples = logs.shape
    floor = 1e-14 * np.linalg.norm(logs) ** 2
    logs -= logs.mean(axis=1, keepdims=True)
    means = logs.mean(axis=0)
    logs -= means
    scatter = logs.T @ logs
    squares, axes = (each[..., ::-1] for each in np.linalg.eigh(scatter))
    rank = int((squares > floor).sum())
    if rank < (n_types or 2):
        raise UnsuitableError(
            f"the samples differ in only {rank} directions, too few for {n_types or 2} components: "
            "lower n_types, or add samples of other compositions"
        )
    if n_types is None and samples >= _LARGE_COHORT:
        n_types = min(_LARGE_COHORT_COMPONENTS, rank)
    elif n_types is None:
        explained = np.cumsum(np.linalg.eigvalsh(scatter + genes * np.outer(means, means))[::-1])
        n_types = min(max(int((explained <= _EXPLAINED * explained[-1]).sum()) + 1, 2), rank)
    return (axes[:, :n_types] * np.sqrt(genes / squares[:n_types])).T @ logs.T


def oriented(sources: Floats) -> Floats:
    """Components x genes, each with the sign that puts its fuller tail on the positive side."""
    tail = np.where((sources.min(axis=1) < -3) & (sources.max(axis=1) > 3), 3, 2)[:, None]
    balance = (sources > tail).sum(axis=1) - (sources < -tail).sum(axis=1)
    skew = np.vecdot(sources * sources, sources)
    return sources * np.where(np.where(balance == 0, skew, balance) < 0, -1, 1)[:, None]


def estimate(bulk: Bulk, reference: None, params: Params, context: Context) -> Estimate:
    required_types(params.n_types or 2, bulk, spare=1)
    values, notes = at_equal_depth(bulk)
    sources, converged = independent_sources(_whitened(values, params.n_types), context.rng(), params.max_iterations)
    if params.n_types is None:
        notes.append(
            f"Over-decomposed into {len(sources)} components, not all of them cell types. Set n_types to choose."
        )
    sources = oriented(sources)
    ranked = [largest(source, params.markers_per_type) for source in sources]
    levels = values[np.array(ranked)]
    scores = (levels if params.scale == "linear" else np.log2(levels + 1)).mean(axis=1)
    names, genes = component_names(len(sources)), component_markers(bulk.genes, ranked, sources)
    diagnostics = {"converged": converged, "n_types": len(sources)}
    if params.shares:
        return Estimate.shares(names, scores, genes=genes, diagnostics=diagnostics, notes=notes)
    return Estimate(names, scores, output="score", genes=genes, diagnostics=diagnostics, notes=notes)


METHOD = Method(
    name="deconica",
    estimate=estimate,
    summary="Independent components of log expression, scored by their top genes",
    output="rna",
    needs=Needs(reference="none", samples=3),
    params=Params,
    citation="Czerwinska 2018, DeconICA: Deconvolution of transcriptome through Immune Component Analysis",
    cohort=True,
)
