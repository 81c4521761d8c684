from tests.parity.case import Case
from tests.parity.single_cell import bulk_and_cells

CASES = [
    Case("music", name, bulk_and_cells)
    for name in ("fixture/music", "music/brain_missing_types", "music/pancreas_cross_platform")
]
