from tests.parity.case import Case
from tests.parity.regression import bulk_and_signature

CASES = [
    Case("fardeep", name, bulk_and_signature)
    for name in ("fardeep/GSE107011-ABIS", "fardeep/GSE64385-LM22", "fixture/fardeep")
]
