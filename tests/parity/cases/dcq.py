from tests.parity.case import Case
from tests.parity.regression import bulk_and_signature

REAL = ("dcq/GSE107011-ABIS", "dcq/influenza-lung-ImmGen")

CASES = [
    *(Case("dcq", name, bulk_and_signature, expected="exact_optimum.tsv") for name in REAL),
    *(Case("dcq", name, bulk_and_signature, timed=False) for name in REAL),
    *(Case("dcq", name, bulk_and_signature) for name in ("fixture/dcq", "fixture/dcq_exact")),
]
