from tests.inputs import FIXTURE, fixture_bulk, load_bulk, load_signature
from tests.parity.case import Case

ABIS, LM22 = "cibersort/GSE107011-ABIS", "cibersort/GSE64385-LM22-QN"
PLAIN = {"quantile_normalize": False}


def real_inputs(case):
    return load_bulk(case.path("bulk")), load_signature(case.path("signature"))


def fixture_inputs(case):
    return fixture_bulk("per_million"), load_signature(FIXTURE / "signature.tsv")


CASES = [
    Case("cibersort", ABIS, real_inputs, PLAIN),
    Case("cibersort", ABIS, real_inputs, PLAIN, "exact_optimum.tsv", timed=False),
    Case("cibersort", ABIS, real_inputs, expected="quantile_normalised.tsv", timed=False),
    Case("cibersort", LM22, real_inputs),
    Case("cibersort", LM22, real_inputs, expected="exact_optimum.tsv", timed=False),
    Case("cibersort", "fixture/cibersort", fixture_inputs, PLAIN),
    Case("cibersort", "fixture/cibersort_exact", fixture_inputs, PLAIN),
]
