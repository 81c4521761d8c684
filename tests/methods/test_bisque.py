from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, per_million
from deconvdb.errors import UnsuitableError
from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, fixture_bulk, fixture_cells, load_markers, run_method
from tests.parity.cases.bisque import CASES
from tests.parity.single_cell import recorded

BULK, CELLS = fixture_bulk(), fixture_cells()
SUBJECTS = np.unique(CELLS.subjects)


@pytest.mark.parametrize("case", CASES[1:], ids=str)
def test_residuals_and_genes_of_the_original(case):
    estimate = case.run()[1]
    residuals = np.delete(estimate.diagnostics["residual_norm"], list(estimate.reasons))
    np.testing.assert_allclose(residuals, recorded(case, "diagnostics.tsv", "residual_norm"), rtol=1e-7)
    assert len(estimate.genes.genes) == case.record["size"]["genes_used"]


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_overlap_recovers_exact_mixtures_and_gives_its_samples_a_reason(seed):
    scaled = per_million(CELLS.matrix().toarray().T)
    profiles = np.column_stack([scaled[:, CELLS.cell_types == name].mean(axis=1) for name in CELLS.types])
    known = np.array([[np.mean(CELLS.cell_types[CELLS.subjects == s] == t) for s in SUBJECTS] for t in CELLS.types])
    shares = np.random.default_rng(seed).dirichlet(np.ones(4), 2).T
    background = np.random.default_rng(seed).uniform(0, 5000, (len(profiles), 1))
    bulk = Bulk(CELLS.genes, [*SUBJECTS, "x", "y"], profiles @ np.hstack([known, shares]) + background)
    estimate = run_method("bisque", bulk, CELLS)
    assert sorted(estimate.reasons) == [0, 1, 2, 3] and "trains" in estimate.reasons[0]
    np.testing.assert_allclose(estimate.values[:, 4:], shares, atol=1e-7)


def test_choice_of_mode():
    named = replace(BULK, samples=[SUBJECTS[0], *BULK.samples[1:]])
    assert list(run_method("bisque", named, CELLS).reasons) == [0]
    plain = run_method("bisque", BULK, CELLS)
    np.testing.assert_allclose(run_method("bisque", named, CELLS, overlap=False).values, plain.values, atol=1e-9)
    assert "reference's subjects" in plain.notes[0]
    with pytest.raises(UnsuitableError, match="0 of 16"):
        run_method("bisque", BULK, CELLS, overlap=True)


def test_a_cell_without_counts_in_the_markers_is_left_out():
    markers, counts = load_markers(FIXTURE / "markers.tsv"), CELLS.matrix().toarray()
    counts[0, np.isin(CELLS.genes, markers.genes)] = 0
    cells = Cells.of(counts, CELLS.genes, CELLS.names, CELLS.cell_types, CELLS.subjects)
    estimate = run_method("bisque", BULK, Reference(cells, markers))
    without = run_method("bisque", BULK, Reference(CELLS.take(np.arange(1, len(CELLS))), markers))
    np.testing.assert_allclose(estimate.values, without.values, atol=1e-9)
    assert "left out" in estimate.notes[0]


def test_scaling_over_all_genes_matters_only_with_fewer_genes():
    for markers, same in ((None, True), (load_markers(FIXTURE / "markers.tsv"), False)):
        one, other = (run_method("bisque", BULK, Reference(CELLS, markers), scale_all_genes=f) for f in (True, False))
        assert np.allclose(one.values, other.values) == same


def test_what_is_declined():
    with pytest.raises(UnsuitableError, match="at least 2 samples"):
        run_method("bisque", BULK.take_samples([0]), CELLS)
    with pytest.raises(UnsuitableError, match="purified"):
        run_method("bisque", BULK, replace(CELLS, purified=True))
    one_of_each = np.unique(Reference(CELLS).summary.pair_of_cell, return_index=True)[1]
    with pytest.raises(UnsuitableError, match="same composition"):
        run_method("bisque", BULK, CELLS.take(one_of_each))
