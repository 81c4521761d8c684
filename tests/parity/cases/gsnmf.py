from tests.parity.case import Case
from tests.parity.reference_free import recorded_bulk, recorded_table


def with_recorded_ties(case):
    """Five of the original's markers tie with a hundred other genes, and rounding error chose them."""
    return {"n_types": 5, "depth": None, "marker_genes": tuple(recorded_table(case, "markers.tsv")["gene"])}


CASES = [
    Case("gsnmf", "gsnmf/brain_medium", recorded_bulk, with_recorded_ties),
    Case("gsnmf", "gsnmf/pbmc_medium", recorded_bulk, {"n_types": 5, "depth": None}),
    Case("gsnmf", "fixture/gsnmf", recorded_bulk, {"n_types": 4, "markers_per_type": 40, "depth": None}),
]
