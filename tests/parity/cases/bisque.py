from tests.parity.case import Case
from tests.parity.single_cell import bulk_and_cells

CASES = [
    Case("bisque", name, bulk_and_cells)
    for name in ("fixture/bisque", "bisque/brain_overlap", "bisque/pancreas_no_overlap")
]
