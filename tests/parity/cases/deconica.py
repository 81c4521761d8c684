from tests.parity.case import Case
from tests.parity.reference_free import recorded_bulk

CASES = [
    Case("deconica", "deconica/GSE19830", recorded_bulk, {"n_types": 3, "markers_per_type": 10}),
    Case("deconica", "deconica/GSE64385", recorded_bulk, {"n_types": 6, "markers_per_type": 10}),
]
