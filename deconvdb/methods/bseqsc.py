"""BSeq-SC: CIBERSORT on a basis of marker genes in counts a cell, so that its shares are shares of cells."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk, Markers, Signature, shared_genes
from deconvdb.errors import UnsuitableError, listing
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.methods import cibersort
from deconvdb.signatures.reference import Reference


@dataclass(frozen=True)
class Params(cibersort.Params):
    rescale_cells: bool = param(True, "Give each cell the mean total count of its subject and type.")


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    markers = reference.markers(bulk.genes)
    marked = np.isin(reference.cell_types, markers.cell_types)
    if marked.sum() < 2:
        raise UnsuitableError(f"needs markers of at least 2 types among the bulk's genes, and has {marked.sum()}")
    profiles = reference.memo(("bseqsc", params.rescale_cells), lambda: basis(reference, params.rescale_cells))
    signature = profiles.take_genes(shared_genes(profiles.genes, np.unique(markers.genes))[0]).take_types(marked)

    result = cibersort.estimate(bulk, Reference(signature), params, context)
    result.genes, result.output = markers, result.output or signature.basis
    if not marked.all():
        result.notes.append(f"Left out for want of markers: {listing(reference.cell_types[~marked])}.")
    listed = reference.marker_choice
    if isinstance(listed, Markers) and len(missing := np.setdiff1d(listed.genes, markers.genes)):
        result.notes.append(f"Markers that the bulk or the reference lacks were left out: {listing(missing)}.")
    return result


def basis(reference: Reference, rescale_cells: bool) -> Signature:
    """Every gene's count in a cell of each type: the mean over subjects of the mean over their cells."""
    cells, summary = reference.cells, reference.summary
    pair, counted = summary.pair_of_cell, cells.totals > 0
    sizes = np.bincount(pair, counted)
    means: Floats = summary.sums / np.maximum(sizes, 1)
    if rescale_cells:
        weights = (means.sum(axis=0) / np.maximum(sizes, 1))[pair] / np.where(counted, cells.totals, np.inf)
        means = cells.sums(sparse.coo_array((weights, (pair, np.arange(len(cells))))))
    values = summary.by_type(means) / np.maximum(summary.by_type(np.sign(sizes)), 1)
    return Signature(cells.genes, cells.types, values, "rna" if cells.purified else "cell")


METHOD = Method(
    name="bseqsc",
    estimate=estimate,
    summary="CIBERSORT on marker genes in counts a cell, averaged over subjects",
    output="cell",
    needs=Needs(reference="cells"),
    params=Params,
    citation="Baron et al. 2016, Cell Systems 3:346, doi:10.1016/j.cels.2016.08.011",
    cohort=cibersort.depends_on_cohort,
)
