from tests.parity.case import Case
from tests.parity.reference_free import recorded_bulk

CASES = [
    Case("toast", "toast/GSE19830", recorded_bulk, {"n_types": 3}, raw=True),
    Case("toast", "toast/pbmc_medium", recorded_bulk, {"n_types": 5}, raw=True),
    Case("toast", "fixture/toast", recorded_bulk, {"n_types": 4, "features": 160}, raw=True),
]
