from tests.parity.case import Case
from tests.parity.regression import bulk_and_signature

REAL = ("deconrnaseq/GSE19830", "deconrnaseq/five-tissues")

CASES = [
    *(Case("deconrnaseq", name, bulk_and_signature) for name in (*REAL, "fixture/deconrnaseq")),
    *(
        Case("deconrnaseq", name, bulk_and_signature, {"standardize": False}, "unscaled.tsv", timed=False)
        for name in REAL
    ),
]
