"""Name the components of a reference-free method, one to one, after the truth's or a reference's types."""

from dataclasses import replace

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data.tables import Bulk, Markers, Proportions, shared_genes
from deconvdb.interface.estimate import Estimate
from deconvdb.scoring.metrics import Pairs, pearson


def match_to_truth(estimate: Estimate, truth: Proportions) -> Estimate:
    """The assignment with the largest sum of Pearson r across samples, as in the papers. It flatters a method."""
    return _assign(estimate, truth.cell_types, _correlations(estimate.values, truth.values))


def match_to_markers(estimate: Estimate, bulk: Bulk, markers: Markers) -> Estimate:
    """The assignment by the mean r between a component's share and the relative level of a type's markers."""
    cell_types = np.unique(markers.cell_types)
    totals = bulk.values.sum(axis=0)
    similarity = np.zeros((len(estimate.cell_types), len(cell_types)))
    for at, cell_type in enumerate(cell_types):
        rows = shared_genes(bulk.genes, np.unique(markers.of(cell_type)))[0]
        levels = bulk.values[rows] / np.where(totals > 0, totals, np.nan)
        similarity[:, at] = _correlations(estimate.values, levels).mean(axis=1)
    return _assign(estimate, cell_types, similarity)


def _correlations(components: Floats, targets: Floats) -> Floats:
    return np.nan_to_num([pearson(Pairs(component, targets)) for component in components])


def _assign(estimate: Estimate, cell_types: Names, similarity: Floats) -> Estimate:
    """A component that is left over keeps its name."""
    from scipy.optimize import linear_sum_assignment

    components, chosen = linear_sum_assignment(similarity, maximize=True)
    new_name = dict(zip(estimate.cell_types[components].tolist(), cell_types[chosen].tolist(), strict=True))

    def renamed(names: Names) -> Names:
        return np.array([new_name.get(n, f"unmatched {n}" if n in cell_types else n) for n in names.tolist()], str)

    quality = np.full(len(similarity), np.nan)
    quality[components] = similarity[components, chosen]
    return replace(
        estimate,
        cell_types=renamed(estimate.cell_types),
        genes=estimate.genes and replace(estimate.genes, cell_types=renamed(estimate.genes.cell_types)),
        type_diagnostics=estimate.type_diagnostics | {"match_r": quality},
    )
