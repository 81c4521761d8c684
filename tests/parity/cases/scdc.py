"""The original's fault in cell sizes is off by default, so some cases ask for it: see docs/methods/scdc.md."""

from deconvdb.signatures.reference import Reference
from tests.inputs import load_bulk, load_cells, real
from tests.parity.case import Case
from tests.parity.single_cell import bulk_and_cells

BRAIN, ENSEMBLE = "scdc/brain_missing_types", "scdc/pancreas_ensemble"
ORIGINAL = {"count_absent_subjects": True}
UNWEIGHTED = ORIGINAL | {"weight_basis": False}


def two_references(case):
    first, second = (load_cells(real("data") / name) for name in case.record["inputs"]["cells"])
    others = (Reference(second.take(second.subjects == "human2")),)
    return load_bulk(case.path("bulk"), "counts"), Reference(first, others=others)


CASES = [
    Case("scdc", "fixture/scdc", bulk_and_cells),
    Case("scdc", BRAIN, bulk_and_cells, ORIGINAL),
    Case("scdc", BRAIN, bulk_and_cells, {}, "expected_cell_size_over_present_subjects.tsv", timed=False),
    Case("scdc", BRAIN, bulk_and_cells, UNWEIGHTED, "expected_unweighted_basis.tsv", timed=False),
    Case("scdc", ENSEMBLE, two_references, ORIGINAL),
    Case("scdc", ENSEMBLE, two_references, ORIGINAL | {"ensemble": "nnls"}, "expected_nnls_weights.tsv", timed=False),
]
