import numpy as np

from tests.parity.case import Case
from tests.parity.reference_free import recorded_bulk


def strongest_genes(case):
    bulk, _ = recorded_bulk(case)
    return bulk.take_genes(np.argsort(-bulk.values.sum(axis=1))[:1000]), None


CASES = [
    Case("cdseq", "cdseq/GSE11058", recorded_bulk, {"n_types": 4, "dilution_factor": 200}),
    Case("cdseq", "cdseq/GSE19830_top1000", strongest_genes, {"n_types": 3, "dilution_factor": 1000}),
    Case("cdseq", "fixture/cdseq", recorded_bulk, {"n_types": 4}),
]
