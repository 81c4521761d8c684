import numpy as np
import pytest

from deconvdb.data.cells import Cells
from deconvdb.errors import UnsuitableError
from deconvdb.methods.bseqsc import basis
from deconvdb.signatures.reference import Reference
from tests.inputs import (
    FIXTURE,
    fixture_bulk,
    fixture_cells,
    load_markers,
    load_proportions,
    load_signature,
    run_method,
)
from tests.parity.cases.bseqsc import CASES


@pytest.mark.parametrize("case", [case for case in CASES if case.timed], ids=str)
def test_basis_is_the_originals(case):
    expected = load_signature(case.folder / "basis.tsv")
    ours = basis(case.load()[1], rescale_cells=True)
    columns = np.searchsorted(ours.cell_types, expected.cell_types)
    ours = ours.values[np.isin(ours.genes, expected.genes)][:, columns]
    np.testing.assert_allclose(ours, expected.values, rtol=case.record["tolerance"]["basis_relative"])


@pytest.mark.parametrize(("rescale", "first_subject"), [(True, [12.5, 7.5]), (False, [8, 12])])
def test_subjects_weigh_the_same_and_an_empty_cell_is_ignored(rescale, first_subject):
    counts = np.array([[8.0, 0], [8, 24], [0, 0], [2, 2], [1, 1]])
    cells = Cells.of(counts, ["g", "h"], list("abcde"), list("XXXXY"), list("11121"))
    np.testing.assert_allclose(basis(Reference(cells), rescale).values[:, 0], (np.array(first_subject) + 2) / 2)


def test_returns_shares_of_cells_rather_than_of_rna():
    estimate = run_method("bseqsc", fixture_bulk(), fixture_cells(), quantile_normalize=False)
    cells, rna = (load_proportions(FIXTURE / name).values for name in ("proportions.tsv", "rna_fractions.tsv"))
    assert estimate.output == "cell"
    assert np.abs(estimate.values - cells).mean() < np.abs(estimate.values - rna).mean()


def test_says_which_types_and_markers_were_left_out():
    bulk, markers = fixture_bulk(), load_markers(FIXTURE / "markers.tsv")
    markers = markers.take(markers.cell_types != "B")
    estimate = run_method(
        "bseqsc", bulk.take_genes(bulk.genes != markers.genes[0]), Reference(fixture_cells(), markers)
    )
    assert estimate.cell_types.tolist() == ["A", "C1", "C2"]
    assert all(any(f"'{name}'" in note for note in estimate.notes) for name in ("B", markers.genes[0]))
    with pytest.raises(UnsuitableError, match="at least 2 types"):
        run_method("bseqsc", bulk, Reference(fixture_cells(), markers.take(markers.cell_types == "A")))
