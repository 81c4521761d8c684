from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from deconvdb.data.tables import Bulk
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.signatures.cross_subject import cross_subject
from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, fixture_bulk, fixture_cells, load_markers, load_proportions, run_method
from tests.parity.cases.music import CASES
from tests.parity.single_cell import assert_rows_match, exact_mixtures, recorded

BULK, CELLS = fixture_bulk(), fixture_cells()
REFERENCE = Reference(CELLS)
GROUPS = {"C": ("C1", "C2")}


def by_the_formulas(sample, center=False, normalize=False, covariance=False):
    summary, statistics, used = REFERENCE.summary, cross_subject(REFERENCE), sample > 0
    theta = (summary.sums / summary.sums.sum(axis=0)).reshape(-1, 4, 4)[used]
    design, y, sizes = statistics.design.values[used], sample[used] / sample.sum(), statistics.cell_sizes
    if center:
        design, y = design - design.mean(), y - y.mean()
    design, y = (design / design.std(ddof=1), y / y.std(ddof=1)) if normalize else (design, 100 * y)
    q = nnls(design, y)[0]
    fixed = np.array([(q * sizes) @ np.cov(gene) @ (q * sizes) for gene in theta])
    residual, previous = y - design @ q, np.inf
    for _ in range(1001):
        variance = fixed if covariance else theta.var(axis=2, ddof=1) @ (q * sizes) ** 2
        root = (1e-4 + residual**2 + variance) ** -0.5
        q = nnls(design * root[:, None], y * root)[0]
        residual = root * (y - design @ q)
        if np.abs(q / q.sum() - previous).sum() < 0.01:
            break
        previous = q / q.sum()
    return q / q.sum()


@pytest.mark.parametrize("case", CASES[1:], ids=str)
def test_other_outputs_of_the_original(case):
    bulk, cells, _ = case.load()
    reference = Reference(cells)
    found, statistics = run_method("music", bulk, reference).diagnostics, cross_subject(reference)
    assert_rows_match(case.folder / "basis.tsv.gz", cells.genes, statistics.design.values, rtol=1e-6)
    assert_rows_match(case.folder / "cross_subject_variance.tsv.gz", cells.genes, statistics.variances, rtol=1e-6)
    np.testing.assert_array_equal(found["iterations"], recorded(case, "diagnostics.tsv", "iterations"))
    np.testing.assert_allclose(found["r_squared"], recorded(case, "diagnostics.tsv", "r_squared"), atol=1e-8)
    for name, file in (("unweighted_share", "expected_nnls.tsv"), ("share_variance", "variance.tsv")):
        expected = load_proportions(case.folder / file)
        np.testing.assert_allclose(found[name], expected.values[np.argsort(expected.cell_types)], rtol=1e-6, atol=1e-14)


@pytest.mark.parametrize("options", [["center"], ["normalize"], ["center", "normalize"], ["covariance"]], ids=str)
def test_options_follow_the_formulas(options):
    bulk, chosen = BULK.take_samples(np.arange(3)), dict.fromkeys(options, True)
    expected = np.column_stack([by_the_formulas(sample, **chosen) for sample in bulk.values.T])
    np.testing.assert_allclose(run_method("music", bulk, REFERENCE, **chosen).values, expected, atol=1e-8)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000), scale=st.floats(1e-6, 1e6))
def test_one_subject_recovers_exact_mixtures_in_any_units(seed, scale):
    reference = Reference(replace(CELLS, subjects=None))
    bulk, shares = exact_mixtures(reference, seed=seed)
    estimate = run_method("music", replace(bulk, values=bulk.values * scale), reference)
    np.testing.assert_allclose(estimate.values, shares, atol=1e-8)
    assert "two subjects" in estimate.notes[0]


def test_one_sample_gets_what_it_gets_in_a_cohort():
    alone = run_method("music", BULK.take_samples([3]), REFERENCE)
    np.testing.assert_allclose(alone.values[:, 0], run_method("music", BULK, REFERENCE).values[:, 3], atol=1e-10)


@pytest.mark.parametrize("covariance", [False, True])
def test_a_type_of_one_subject_is_kept(covariance):
    cells = CELLS.take((CELLS.cell_types != "B") | (CELLS.subjects == CELLS.subjects[0]))
    estimate = run_method("music", BULK, cells, covariance=covariance)
    assert np.corrcoef(estimate.values[1], load_proportions(FIXTURE / "proportions.tsv").values[1])[0, 1] > 0.9
    assert "'B'" in estimate.notes[0]


def test_tree_guided_mode_recovers_exact_mixtures():
    reference = Reference(replace(CELLS, subjects=None))
    bulk, shares = exact_mixtures(reference)
    markers = load_markers(FIXTURE / "markers.tsv")
    for group_markers in (None, {"C": (*markers.of("C1"), *markers.of("C2"))}):
        estimate = run_method("music", bulk, reference, groups=GROUPS, group_markers=group_markers)
        np.testing.assert_allclose(estimate.values, shares, atol=0.03)


def test_equal_cell_sizes_give_shares_of_rna():
    sized = run_method("music", BULK, REFERENCE, cell_sizes=dict.fromkeys(CELLS.types.tolist(), 5))
    normalized = run_method("music", BULK, Reference(CELLS, normalization="cpm"))
    np.testing.assert_allclose(sized.values, normalized.values, atol=1e-9)
    assert normalized.output == "rna"
    assert np.abs(normalized.values - load_proportions(FIXTURE / "rna_fractions.tsv").values).mean() < 0.04


def test_a_marker_list_restricts_the_genes():
    markers = load_markers(FIXTURE / "markers.tsv")
    assert set(run_method("music", BULK, Reference(CELLS, markers)).genes.genes) == set(markers.genes)


def test_the_iteration_limit_is_reported():
    found = run_method("music", BULK, REFERENCE, tolerance=1e-12, max_iterations=3).diagnostics
    assert not found["converged"].any() and (found["iterations"] == 3).all()


def test_too_few_genes():
    values = BULK.values.copy()
    values[2:, 0] = 0
    assert "only 2" in run_method("music", replace(BULK, values=values), REFERENCE).reasons[0]
    renamed = [*BULK.genes[:20], *(f"other {gene}" for gene in BULK.genes[20:])]
    with pytest.raises(UnsuitableError, match="needs 80 genes"):
        run_method("music", Bulk(renamed, BULK.samples, BULK.values), REFERENCE)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"cell_sizes": {"A": 1}}, "no size for 'B'"),
        ({"cell_sizes": {"A": 0}}, "positive"),
        ({"groups": {"C": ("C1", "c2")}}, "Did you mean 'C2'"),
        ({"groups": {**GROUPS, "D": ("A", "C1")}}, "twice"),
        ({"group_markers": {"C": ("G001",)}}, "not in groups"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(InputError, match=message):
        run_method("music", BULK, REFERENCE, **params)
