import numpy as np

from tests.parity.case import Case
from tests.parity.regression import bulk_and_signature


def array_target(case):
    return {"quantile_target": tuple(np.loadtxt(case.path("quantile_target"), skiprows=1))}


CASES = [
    Case("abis", "abis/GSE107011-RNAseq", bulk_and_signature, raw=True),
    Case("abis", "abis/GSE64385-microarray", bulk_and_signature, array_target, raw=True),
    Case("abis", "fixture/abis", bulk_and_signature, raw=True),
]
