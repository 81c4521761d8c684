from deconvdb.signatures.reference import Reference
from tests.inputs import load_bulk, load_cells, load_markers
from tests.parity.case import Case

NAMES = ["bseqsc/brain_missing_types", "bseqsc/pancreas_published_markers"]


def inputs(case):
    markers = load_markers(case.folder / "markers.tsv")
    cells = load_cells(case.path("cells"), markers.cell_types)
    return load_bulk(case.path("bulk"), "counts"), Reference(cells, markers)


CASES = [Case("bseqsc", name, inputs) for name in NAMES] + [
    Case("bseqsc", name, inputs, {"quantile_normalize": False}, "expected_no_quantile_normalisation.tsv", timed=False)
    for name in NAMES
]
