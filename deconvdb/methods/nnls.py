"""Non-negative least squares on the signature genes: the plainest method, and the one to beat."""

from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import NoParams
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nnls import nnls


def estimate(bulk: Bulk, reference: Reference, params: NoParams, context: Context) -> Estimate:
    signature = reference.signature(bulk.genes)
    observed = bulk.values[shared_genes(bulk.genes, signature.genes)[0]]
    solved = context.map_samples(lambda chunk: {"raw": nnls(signature.values, chunk)}, observed)
    return Estimate.shares(signature.cell_types, solved["raw"], genes=signature_genes(signature))


METHOD = Method(
    name="nnls",
    estimate=estimate,
    summary="Non-negative least squares on the signature genes",
    citation="Lawson and Hanson 1974, Solving Least Squares Problems",
)
