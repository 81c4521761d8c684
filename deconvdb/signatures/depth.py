"""Bulk values without sequencing depth, for the methods whose result would otherwise follow it."""

from deconvdb.arrays import Floats, Names
from deconvdb.data.tables import Bulk, shared_genes


def depth_free(bulk: Bulk, genes: Names) -> Floats:
    """The rows of `genes`, which are sorted. Counts become counts per million; other units stay as they are."""
    values = bulk.values[shared_genes(bulk.genes, genes)[0]]
    if bulk.units == "counts":
        values *= 1e6 / bulk.values.sum(axis=0).clip(min=1)
    return values
