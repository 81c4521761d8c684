from tests.parity.case import Case
from tests.parity.reference_free import recorded_bulk

CASES = [
    Case("linseed", "linseed/GSE19830", recorded_bulk, {"n_types": 3, "p_threshold": 0.01}, raw=True),
    Case("linseed", "linseed/GSE64385", recorded_bulk, {"n_types": 6, "p_threshold": 0.01}, raw=True),
]
