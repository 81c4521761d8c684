"""The original draws its dampening exponent from random subsets, so exact agreement takes the recorded one.

The other cases choose their own, and must stay within what reordering the genes does to the original.
"""

import numpy as np

from deconvdb.data.tables import Signature
from tests.inputs import FIXTURE, fixture_bulk, load_bulk, load_signature, table
from tests.parity.case import Case
from tests.parity.single_cell import first_samples_and_cells

ISC, PANCREAS = "dwls/isc_given_signature", "dwls/pancreas_mast_signature"


def given_signature(case):
    if case.name == ISC:
        return load_bulk(case.path("bulk")), load_signature(case.path("signature"))
    if case.name == "fixture/dwls_given_signature":
        return fixture_bulk("per_million"), load_signature(FIXTURE / "signature.tsv")
    bulk, cells = first_samples_and_cells(case)
    if case.is_real:
        return bulk, load_signature(case.folder / "signature.tsv")
    cells = cells.take_genes(np.isin(cells.genes, case.record["details"]["signature_genes"]))
    return bulk, Signature(cells.genes, cells.types, cells.group_sums(cells.type_index) / np.bincount(cells.type_index))


def as_recorded(case):
    if case.is_real:
        samples, _, values = table(case.folder / "dampening.tsv")
        exponents = values[:, 0]
    else:
        samples, exponents = fixture_bulk().samples, case.record["details"]["j"]
    dampening = {str(sample): int(j) for sample, j in zip(samples, exponents, strict=True)}
    return {"dampening": dampening, "tolerance": 0.01, "relative_tolerance": False}


EXACT = [
    Case("dwls", ISC, given_signature, as_recorded, timed=False),
    Case("dwls", PANCREAS, given_signature, as_recorded, timed=False),
    Case("dwls", "fixture/dwls", given_signature, as_recorded, tolerance_key="max_abs_with_same_j"),
    Case("dwls", "fixture/dwls_given_signature", given_signature, as_recorded, tolerance_key="max_abs_with_same_j"),
]
CASES = [
    *EXACT,
    Case("dwls", PANCREAS, first_samples_and_cells, tolerance_key="measured_permuted_genes_own_j"),
    Case("dwls", "fixture/dwls", first_samples_and_cells),
    Case("dwls", "fixture/dwls_given_signature", given_signature),
]
