"""A signature from genes that differ between replicates of the types, as described for CIBERSORTx."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.data.cells import Cells
from deconvdb.signatures.reference import Replicates


@dataclass(frozen=True, eq=False)
class Ranking:
    """Each type's marker rows, best first, and the types whose markers passed no test."""

    rows: list[Index]
    untested: Mask


def per_million_scale(cells: Cells) -> Floats:
    """What each cell is multiplied by to sum to a million; 0 for a cell without counts."""
    return 1e6 / np.where(cells.totals > 0, cells.totals, np.inf)


def draw_replicates(cells: Cells, count: int, share: float, floor: float, rng: np.random.Generator) -> Replicates:
    """For each type, `count` means per million of a random `share` of its cells. All cells must have counts.

    A gene whose mean log2(1 + counts per million) in a type is below `floor` is set to 0 there.
    """
    members = [np.flatnonzero(cells.type_index == at) for at in range(len(cells.types))]
    drawn = [rng.choice(each, int(np.ceil(share * len(each))), replace=False) for each in members for _ in range(count)]
    scale, type_index = per_million_scale(cells), np.repeat(np.arange(len(members)), count)
    values = cells.sums(mean_weights(drawn, len(cells)), scale=scale)
    if floor > 0:
        mean_logs = cells.sums(mean_weights(members, len(cells)), np.log1p, scale) / np.log(2)
        values *= (mean_logs >= floor)[:, type_index]
    return Replicates(cells.genes, values, type_index)


def mean_weights(groups: list[Index], cells: int) -> sparse.coo_array:
    """Groups x cells weights that average each group, in which a cell may occur more than once."""
    sizes = np.array([len(group) for group in groups])
    rows = np.repeat(np.arange(len(groups)), sizes)
    return sparse.coo_array((1 / sizes[rows], (rows, np.concatenate(groups))), shape=(len(groups), cells))


def type_means(values: Floats, type_index: Index) -> Floats:
    """Genes x types means of genes x replicates `values`."""
    membership = np.eye(type_index.max() + 1)[type_index]
    return values @ (membership / membership.sum(axis=0))


def rank_markers(values: Floats, type_index: Index, q_value: float) -> Ranking:
    """Each type's genes that are significantly raised over the pooled other replicates, by falling fold change.

    The test is Welch's on log2(1 + x), with Benjamini-Hochberg q-values within each type. A type in which no
    gene passes, as with too few replicates, keeps all its raised genes.
    """
    from scipy.stats import false_discovery_control, ttest_ind_from_stats

    logs = np.log2(1 + values)
    logs -= logs[:, :1].copy()
    total, total_squares = logs.sum(axis=1), np.vecdot(logs, logs)
    rows, untested = [], []
    for at in range(type_index.max() + 1):
        own = logs[:, type_index == at]
        size, others = own.shape[1], logs.shape[1] - own.shape[1]
        own_mean, rest_mean = own.mean(axis=1), (total - own.sum(axis=1)) / others
        passed = np.zeros(len(values), dtype=bool)
        if min(size, others) > 1:
            rest_squares = np.maximum(total_squares - np.vecdot(own, own) - others * rest_mean**2, 0)
            summaries = own_mean, own.std(axis=1, ddof=1), size, rest_mean, np.sqrt(rest_squares / (others - 1)), others
            p_values = ttest_ind_from_stats(*summaries, equal_var=False).pvalue
            passed = false_discovery_control(np.nan_to_num(p_values, nan=1.0)) < q_value
        fold = own_mean - rest_mean
        order = np.argsort(-fold, kind="stable")[: np.count_nonzero(fold > 0)]
        untested.append(not passed[order].any())
        rows.append(order if untested[-1] else order[passed[order]])
    return Ranking(rows, np.array(untested))
