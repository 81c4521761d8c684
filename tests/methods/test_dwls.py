from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deconvdb.data.tables import Bulk, Signature
from deconvdb.errors import InputError
from deconvdb.signatures.hurdle import raised_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.dampened import exponent_scores, half_subsets
from deconvdb.solvers.nnls import nnls
from tests.inputs import FIXTURE, fixture_bulk, fixture_cells, fixture_record, load_signature, run_method, table
from tests.parity.cases.dwls import EXACT
from tests.parity.single_cell import exact_mixtures, first_samples_and_cells, recorded

BULK, CELLS = fixture_bulk("per_million").take_samples(np.arange(4)), fixture_cells()
SIGNATURE = load_signature(FIXTURE / "signature.tsv")
INTESTINE, PANCREAS = EXACT[:2]


def half_drawn_by_r(seed, genes):
    """The mask of R's `set.seed(seed); sample(genes, genes %/% 2)`."""
    state = [seed]
    for _ in range(51 + 624):
        state.append((69069 * state[-1] + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(state[52:], np.uint32), "pos": 624}}
    pool, chosen = list(range(genes)), np.zeros(genes, dtype=bool)
    while len(pool) > genes - genes // 2:
        at = (twister.random_raw() >> 16) % (1 << (len(pool) - 1).bit_length())
        if at < len(pool):
            chosen[pool[at]], pool[at] = True, pool[-1]
            pool.pop()
    return chosen


@pytest.mark.parametrize("case", EXACT[:2], ids=str)
def test_the_original_s_halves_give_its_exponents_and_rounds(case):
    bulk, signature, params = case.load()
    genes, _, design = table(case.path("signature") if case is INTESTINE else case.folder / "signature.tsv")
    shared = np.isin(genes, bulk.genes)
    design, observed = design[shared], bulk.values[np.searchsorted(bulk.genes, genes[shared])]
    subsets = np.array([half_drawn_by_r(seed, len(design)) for seed in range(1, 101)])
    scores = exponent_scores(design, observed, nnls(design, observed), subsets)
    np.testing.assert_array_equal([each.argmin() + 1 for each in scores], recorded(case, "dampening.tsv", "j"))
    rounds = run_method("dwls", bulk, signature, **params).diagnostics["iterations"]
    np.testing.assert_array_equal(rounds, recorded(case, "dampening.tsv", "iterations"))


def test_own_exponents_are_near_the_original_s():
    bulk, signature, _ = INTESTINE.load()
    chosen = run_method("dwls", bulk, signature).diagnostics["dampening"]
    assert np.abs(chosen - recorded(INTESTINE, "dampening.tsv", "j")).sum() <= 1


def test_the_exact_condition_number_keeps_six_more_genes_of_the_fixture():
    built = set(run_method("dwls", BULK, CELLS).genes.genes)
    original = set(fixture_record("dwls")["details"]["signature_genes"])
    assert original < built and len(built - original) == 6


def test_marker_test_and_signature_of_real_cells():
    cells = first_samples_and_cells(PANCREAS)[1]
    reference = Reference(cells)
    tested = pl.read_csv(PANCREAS.folder / "differential_expression.tsv.gz", separator="\t")
    for cell_type, raised in zip(cells.types, raised_genes(reference, 0.5)[1], strict=True):
        expected = tested.filter(cell_type=cell_type)
        assert set(cells.genes[raised.rows]) == set(expected["gene"])
        assert set(cells.genes[raised.significant(0.01)]) == set(expected.filter(pl.col("fdr") < 0.01)["gene"])
    built = run_method("dwls", exact_mixtures(reference, 1)[0], reference).genes.genes
    assert set(built) == set(load_signature(PANCREAS.folder / "signature.tsv").genes)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_scores_are_those_of_separate_weighted_fits(seed):
    rng = np.random.default_rng(seed)
    design = rng.lognormal(0, 1.5, (30, 3))
    target = design @ rng.uniform(0.5, 1, (3, 1)) * rng.lognormal(0, 0.1, (30, 1))
    start, subsets = nnls(design, target), half_subsets(design)[:10]
    (scores,) = exponent_scores(design, target, start, subsets)
    for level, score in enumerate(scores):
        roots = np.minimum((design @ start).max() / (design @ start), 2 ** (level / 2))
        fits = np.hstack([np.linalg.lstsq((design * roots)[half], (target * roots)[half])[0] for half in subsets])
        assert score == pytest.approx((fits / fits.sum(axis=0)).var(axis=1, ddof=1).mean(), rel=1e-6)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_units_do_not_matter_unless_the_original_s_rule_is_asked_for(scale):
    scaled = replace(BULK, values=BULK.values * scale)
    expected = run_method("dwls", BULK, SIGNATURE).values
    np.testing.assert_allclose(run_method("dwls", scaled, SIGNATURE).values, expected, atol=1e-9)
    original = run_method("dwls", scaled, SIGNATURE, tolerance=0.01, relative_tolerance=False)
    assert (np.abs(original.values - expected).max() > 0.02) == (scale < 1)


def test_gene_names_do_not_matter():
    names = np.random.default_rng(0).permutation(BULK.genes)
    signature = Signature(names[np.searchsorted(BULK.genes, SIGNATURE.genes)], SIGNATURE.cell_types, SIGNATURE.values)
    renamed = run_method("dwls", Bulk(names, BULK.samples, BULK.values), signature)
    np.testing.assert_allclose(renamed.values, run_method("dwls", BULK, SIGNATURE).values, atol=1e-9)


@pytest.mark.parametrize("normalization", ["cell", "cpm"])
def test_recovers_exact_mixtures_in_the_reference_s_basis(normalization):
    reference = Reference(CELLS, normalization=normalization)
    bulk, shares = exact_mixtures(reference)
    np.testing.assert_allclose(run_method("dwls", bulk, reference).values, shares, atol=0.02)


def test_a_type_without_significant_markers_gets_others():
    estimate = run_method("dwls", BULK, CELLS, log2_fold_change=30)
    assert "No gene passed" in estimate.notes[0] and set(estimate.genes.cell_types) == set(CELLS.types)


def test_given_dampening():
    np.testing.assert_allclose(
        run_method("dwls", BULK, SIGNATURE, dampening=1).values, run_method("nnls", BULK, SIGNATURE).values, atol=1e-9
    )
    with pytest.raises(InputError, match="'S02'"):
        run_method("dwls", BULK, SIGNATURE, dampening={"S01": 5})
    assert not run_method("dwls", BULK, SIGNATURE, max_iterations=2).diagnostics["converged"].any()
