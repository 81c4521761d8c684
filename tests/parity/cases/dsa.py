from tests.inputs import FIXTURE, load_markers
from tests.parity.case import Case
from tests.parity.regression import mixed_bulk


def bulk_and_markers(case):
    return mixed_bulk(case), load_markers(case.path("markers") if case.is_real else FIXTURE / "markers.tsv")


CASES = [Case("dsa", name, bulk_and_markers, raw=True) for name in ("dsa/GSE19830", "dsa/five-tissues", "fixture/dsa")]
