"""dtangle: shares from how far each type's markers lie below their level in pure samples, on a log scale."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.tables import Bulk, Markers, per_million, shared_genes
from deconvdb.errors import InputError, UnsuitableError, listing
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.depth import depth_free
from deconvdb.signatures.reference import Reference, Replicates

Ranking = Literal["ratio", "diff", "regression", "p_value", "p_value_original"]

_GAMMA = {
    "microarray-probe": 0.45225643953058792,
    "microarray-gene": 0.69999782479031669,
    "rna-seq": 0.94339016910671658,
}
_DEFAULT_SHARE = 0.1
_FEW_MARKERS = 3
# The default pseudocount is 1, but at most this share of the mean level, so that small units do not drown in it.
_PSEUDOCOUNT_SHARE = 0.1


@dataclass(frozen=True)
class Params:
    gamma: float | Literal["microarray-probe", "microarray-gene", "rna-seq"] = param(
        1.0, "The slope of measured against true log expression, or the platform that sets it", exclusiveMinimum=0
    )
    marker_method: Ranking = param("ratio", "How markers are ranked, unless the reference comes with its own")
    markers_per_type: float | dict[str, float] | None = param(
        None,
        "A count, or below 1 a share of the type's candidates; one for all types or one for each. By default a "
        "tenth of the candidates, or all of the reference's own markers",
        exclusiveMinimum=0,
    )
    summary: Literal["mean", "median"] = param("mean", "How pure samples, and then markers, are averaged")
    pseudocount: float | None = param(
        None, "Added before the logarithm. By default 1, or a tenth of the mean level if that is less", minimum=0
    )


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    types, replicates = reference.cell_types, _pure_samples(reference, params.marker_method)
    rows = shared_genes(replicates.genes, bulk.genes)[0]
    genes, linear = replicates.genes[rows], replicates.values.T.take(rows, axis=1)
    logs = _log2(linear, _pseudocount(params, linear.mean()), "reference")
    pure = [logs[replicates.type_index == each] for each in range(len(types))]

    candidates = (
        _rank(pure, params.marker_method) if reference.marker_choice is None else _listed(reference, bulk, genes)
    )
    counts = _marker_counts(params, reference, [len(each) for each in candidates], len(genes))
    chosen = [each[:count] for each, count in zip(candidates, counts, strict=True)]
    average = np.mean if params.summary == "mean" else np.median
    baseline = np.concatenate([average(samples[:, own], axis=0) for samples, own in zip(pure, chosen, strict=True)])
    markers = Markers(genes[np.concatenate(chosen)], np.repeat(types, counts), baseline)
    used, place = np.unique(np.concatenate(chosen), return_inverse=True)
    gamma = _GAMMA[params.gamma] if isinstance(params.gamma, str) else params.gamma
    content = reference.profiles.values.sum(axis=0)[:, None] if _has_single_cells(reference) else 1

    def solve(chunk: Floats, pseudocounts: Floats) -> Solved:
        excess = _log2(chunk, pseudocounts, "bulk")[place] - baseline[:, None]
        levels = np.array([average(own, axis=0) for own in np.split(excess, np.cumsum(counts)[:-1])])
        amounts = np.exp2((levels - levels.max(axis=0)) / gamma) / content
        return {"shares": amounts / amounts.sum(axis=0), "silent": ~chunk.any(axis=0)}

    totals = np.full(len(bulk.samples), 1e6) if bulk.units == "counts" else bulk.values.sum(axis=0)
    solved = context.map_samples(solve, depth_free(bulk, genes[used]), _pseudocount(params, totals / len(bulk.genes)))
    result = Estimate(types, solved["shares"], genes=markers)
    result.reasons = dict.fromkeys(np.flatnonzero(solved["silent"]).tolist(), "has no expression in any marker gene")
    result.diagnostics["gamma"] = gamma
    if (few := counts < _FEW_MARKERS).any():
        result.notes.append(f"The shares of {listing(types[few])} rest on fewer than {_FEW_MARKERS} markers each.")
    return result


def _has_single_cells(reference: Reference) -> bool:
    return reference.kind == "cells" and not reference.cells.purified


def _pure_samples(reference: Reference, ranking: Ranking) -> Replicates:
    """Single cells are pooled unless the ranking needs replicates: a donor's few cells bias a mean of logarithms."""
    if _has_single_cells(reference) and not ranking.startswith("p_value"):
        return Replicates(reference.genes, per_million(reference.profiles.values), np.arange(len(reference.cell_types)))
    return reference.replicates


def _pseudocount(params: Params, mean_level: Floats) -> Floats:
    if params.pseudocount is not None:
        return np.full(np.shape(mean_level), params.pseudocount)
    return np.where(mean_level > 0, np.minimum(_PSEUDOCOUNT_SHARE * mean_level, 1), 1)


def _log2(values: Floats, pseudocount: Floats, source: str) -> Floats:
    shifted = values + pseudocount
    if not shifted.all():
        raise InputError(f"pseudocount is 0, and the {source} has zeros, which have no logarithm. Set it above 0.")
    return np.log2(shifted, out=shifted)


def _rank(pure: list[Floats], ranking: Ranking) -> list[Index]:
    """Each type's candidate genes, best first, from the log values of its pure samples x genes."""
    if ranking.startswith("p_value") and min(map(len, pure)) < 2:
        ranking = "diff"
    scores = _scores(pure, ranking)
    best = scores == scores.max(axis=0)
    keys = [_scores(pure, "diff"), scores] if ranking.startswith("p_value") else [scores]
    candidates = [np.flatnonzero(own) for own in best & (best.sum(axis=0) == 1)]
    return [own[np.lexsort([-key[each, own] for key in keys])] for each, own in enumerate(candidates)]


def _scores(pure: list[Floats], ranking: Ranking) -> Floats:
    """Types x genes."""
    if ranking == "ratio":
        levels = np.array([np.exp2(samples).mean(axis=0) for samples in pure])
        return levels / np.maximum(levels.sum(axis=0) - levels, np.finfo(float).eps * levels)
    if ranking == "diff":
        medians = np.array([np.median(samples, axis=0) for samples in pure])
        return medians - np.sort(medians, axis=0)[-2]
    sizes, means = np.array([len(samples) for samples in pure]), np.array([samples.mean(axis=0) for samples in pure])
    if ranking == "regression":
        return means - (sizes @ means - sizes[:, None] * means) / (sizes.sum() - sizes[:, None])

    from scipy.special import stdtr

    spread = np.array([samples.var(axis=0, ddof=1) for samples in pure])
    spread = np.sqrt(spread) if ranking == "p_value_original" else spread
    top, genes = np.argsort(means, axis=0)[-2:], np.arange(means.shape[1])
    freedom = sizes[top].sum(axis=0) - 2
    pooled = ((sizes[top] - 1) * spread[top, genes]).sum(axis=0) / freedom
    gap = means[top[1], genes] - means[top[0], genes]
    error = np.maximum(np.sqrt(pooled * (1 / sizes[top]).sum(axis=0)), np.finfo(float).eps)
    scores = np.zeros_like(means)
    scores[top[1], genes] = np.where(gap > 0, stdtr(freedom, gap / error), 0)
    return scores


def _listed(reference: Reference, bulk: Bulk, genes: Names) -> list[Index]:
    markers = reference.markers(bulk.genes)
    return [np.searchsorted(genes, markers.of(name)) for name in reference.cell_types]


def _marker_counts(params: Params, reference: Reference, candidates: list[int], genes: int) -> Index:
    types, available, asked = reference.cell_types, np.array(candidates), params.markers_per_type
    if not available.all():
        raise UnsuitableError(f"no gene of the bulk marks {listing(types[available == 0])}: merge or remove the type")
    if asked is None and reference.marker_choice is not None:
        return available
    if asked is None:
        counts = np.minimum(_DEFAULT_SHARE * available, genes // len(types))
    else:
        wanted = _by_type(asked, types) if isinstance(asked, dict) else np.full(len(types), float(asked))
        counts = np.where(wanted < 1, wanted * available, wanted)
    return np.clip(counts, 1, available).astype(np.intp)


def _by_type(asked: dict[str, float], types: Names) -> Floats:
    for name in types.tolist():
        if not asked.get(name, 0) > 0:
            raise InputError(f"markers_per_type needs a number above 0 for {name!r}. Give one for every type.")
    return np.array([asked[name] for name in types], dtype=float)


METHOD = Method(
    name="dtangle",
    estimate=estimate,
    summary="Shares from the log expression of markers against pure samples",
    params=Params,
    citation="Hunt et al. 2019, Bioinformatics 35:2093",
)
