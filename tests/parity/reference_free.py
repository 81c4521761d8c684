"""The inputs of the reference-free methods' cases, and ways to compare their unnamed components."""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from deconvdb.data.tables import Bulk
from tests.inputs import fixture_bulk, load_bulk

_PURE_TISSUES = 9


def recorded_bulk(case):
    """The bulk that the original was given, and no reference."""
    if not case.is_real:
        return fixture_bulk(case.record["bulk_scale"]), None
    bulk = load_bulk(case.path("expression"))
    if "GSE19830" in case.name:
        bulk = bulk.take_samples(np.arange(_PURE_TISSUES, len(bulk.samples)))
    return bulk, None


def recorded_table(case, name):
    return pl.read_csv(case.folder / name, separator="\t")


def matched(values, expected):
    """The rows of `values`, in the order in which they are nearest to those of `expected`."""
    return values[linear_sum_assignment(((expected[:, None] - values[None]) ** 2).sum(axis=2))[1]]


def marker_overlap(case, estimate):
    """Over the original's components, the lowest Jaccard index of its markers with the most similar list of ours."""
    ours = [set(estimate.genes.of(name)) for name in estimate.cell_types]
    theirs = [set(part["gene"]) for part in recorded_table(case, "markers.tsv").partition_by("component")]
    return min(max(len(one & other) / len(one | other) for one in ours) for other in theirs)


def synthetic_mixtures(n_types=3, samples=24, genes=600, seed=0):
    """Deep counts of mixtures, their RNA shares, and each type's markers: a tenth of the genes, 30 times higher."""
    rng = np.random.default_rng(seed)
    profiles = rng.lognormal(0, 0.5, (genes, 1)) * rng.lognormal(0, 0.1, (genes, n_types))
    marked = np.arange(genes // 10 * n_types).reshape(n_types, -1)
    profiles[marked, np.arange(n_types)[:, None]] *= 30
    shares = rng.dirichlet(np.ones(n_types), samples).T
    counts = rng.poisson(profiles / profiles.sum(axis=0) @ shares * 2e5)
    names = np.array([f"g{gene:05}" for gene in range(genes)])
    return Bulk(names, [f"s{sample:04}" for sample in range(samples)], counts, "counts"), shares, names[marked]
