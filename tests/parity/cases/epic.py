from dataclasses import replace

import numpy as np

from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, load_markers, load_signature
from tests.parity.case import Case
from tests.parity.regression import bulk_and_signature, mixed_bulk

EXACT = {"expected": "exact_optimum.tsv", "tolerance_key": "max_abs_against_exact_optimum", "raw": True}
TISSUE_MRNA = {"Liver": 2, "Brain": 1, "unknown": 0.4, "default": 0.5}


class EpicCase(Case):
    """The original calls the unknown share "otherCells"."""

    def difference(self, bulk, estimate):
        names = np.where(estimate.cell_types == "unknown", "otherCells", estimate.cell_types)
        return super().difference(bulk, replace(estimate, cell_types=names))


def bulk_and_profiles(case):
    if case.is_real:
        profiles, spread, markers = (case.path(role) for role in ("reference", "variability", "signature_genes"))
    else:
        profiles, spread, markers = (FIXTURE / name for name in case.record["inputs"][1:])
    signature = replace(load_signature(profiles), spread=load_signature(spread).values)
    return mixed_bulk(case), Reference(signature, load_markers(markers))


CASES = [
    EpicCase("epic", "epic/GSE107011-ABIS", bulk_and_signature, {"rescale": False}, **EXACT),
    EpicCase("epic", "epic/GSE19830", bulk_and_profiles, {"mrna_per_cell": TISSUE_MRNA}, **EXACT),
    EpicCase("epic", "fixture/epic_exact", bulk_and_profiles, raw=True),
]
