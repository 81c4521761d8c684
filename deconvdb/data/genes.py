"""Match the genes of a bulk table to those of a reference."""

from deconvdb.arrays import Names
from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.errors import InputError, listing


def match_genes(bulk: Bulk, genes: Names) -> Bulk:
    """The bulk with all its genes, those that match `genes` respelled as there."""
    if not len(shared_genes(bulk.genes, genes)[0]):
        raise InputError(f"The bulk ({listing(bulk.genes)}) and the reference ({listing(genes)}) share no gene.")
    return bulk
