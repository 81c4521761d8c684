from tests.parity.case import Case
from tests.parity.reference_free import recorded_bulk

EXAMPLES = {"markers_per_type": 100, "min_length": 0.5, "outlier_quantile": 0.999}

CASES = [
    Case("celldistinguisher", "celldistinguisher/GSE19830", recorded_bulk, {"n_types": 3, **EXAMPLES}, raw=True),
    Case("celldistinguisher", "celldistinguisher/GSE64385", recorded_bulk, {"n_types": 6, **EXAMPLES}, raw=True),
    Case("celldistinguisher", "fixture/celldistinguisher", recorded_bulk, {"n_types": 4}, raw=True),
]
