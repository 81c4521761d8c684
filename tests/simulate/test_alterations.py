import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from deconvdb.data.cells import Cells
from deconvdb.errors import UnsuitableError
from tests.simulate.labelled import mix, tagged, tissue

SCOPES = st.sampled_from(["global", "type", "gene"])
ALTERED = st.fixed_dictionaries(
    {},
    optional={
        "scdesign": st.booleans(),
        "scdesign_redraw": st.booleans(),
        "scdesign_low_counts": st.booleans(),
        "truncate": st.sampled_from(["top", "bottom"]),
        "mrna_bias": st.sampled_from(["equal", {"a": 3.0}]),
        "factor": st.floats(0.1, 10),
        "factor_by": SCOPES,
        "mean_shift": st.floats(0, 1),
        "mean_shift_by": SCOPES,
    },
)
MEASURED = st.fixed_dictionaries(
    {},
    optional={"platform_shift": st.floats(0, 10), "read_depth": st.integers(1, 10**9), "normalization": st.just("cpm")},
)


def sized_cells():
    """Two types of 25 cells, with totals of 1 to 25 and 26 to 50."""
    return tagged("a" * 25 + "b" * 25, totals=range(1, 51))


def ideal(cells, **settings):
    return mix(cells, mixing="ideal", **settings)


@given(ALTERED, MEASURED, st.booleans(), st.integers(0, 1000))
def test_any_alteration_of_even_empty_cells_keeps_the_compositions(altered, measured, one_donor, seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(2, (9, 5)) * (rng.random((9, 1)) < 0.7)
    cells = Cells.of(counts, list("vwxyz"), range(9), list("aaaaabbbc"), list("112221122"))
    mixtures = ideal(cells, seed=seed, one_donor=one_donor, **altered, **measured)
    assert_array_equal(mixtures.cell_shares.values, ideal(cells, seed=seed, one_donor=one_donor).cell_shares.values)
    assert np.isfinite(mixtures.bulk.values).all()
    assert (mixtures.bulk.values >= 0).all()


@given(ALTERED)
def test_rna_shares_follow_the_alterations(altered):
    mixtures = ideal(sized_cells(), **altered)
    values = mixtures.bulk.values
    assert_allclose(mixtures.rna_shares.values[0], values[:25].sum(axis=0) / values.sum(axis=0))


@given(MEASURED)
def test_measurement_changes_no_truth(measured):
    assert_array_equal(mix(tissue(), **measured).rna_shares.values, mix(tissue()).rna_shares.values)


def test_a_mean_shift_adds_a_part_of_the_type_mean_to_each_cell():
    cells = tissue()
    plain = ideal(cells)
    means = cells.group_sums(cells.type_index) / np.bincount(cells.type_index)
    added = 0.3 * means @ (100 * plain.cell_shares.values)
    assert_allclose(ideal(cells, mean_shift=0.3).bulk.values, plain.bulk.values + added)


@pytest.mark.parametrize("change", [{"factor": 1.8}, {"mean_shift": 0.5}])
def test_a_change_by_type_or_by_gene_reaches_half_of_them(change):
    (setting,) = change
    plain = ideal(sized_cells(), samples=50).bulk.values
    whole = ideal(sized_cells(), samples=50, **change).bulk.values
    changed = {}
    for scope in ("type", "gene"):
        values = ideal(sized_cells(), samples=50, **change, **{f"{setting}_by": scope}).bulk.values
        changed[scope] = (values != plain).any(axis=1)
        assert_allclose(values, np.where(changed[scope][:, None], whole, plain))
        assert changed[scope].sum() == 25
    assert changed["type"][:25].sum() in (0, 25)
    assert 0 < changed["gene"][:25].sum() < 25


def test_a_global_factor_scales_the_mixtures_and_normalisation_removes_it():
    assert_allclose(mix(tissue(), factor=0.4).bulk.values, 0.4 * mix(tissue()).bulk.values)
    scaled, plain = (mix(tissue(), factor=factor, normalization="cpm").bulk for factor in (0.4, 1))
    assert_allclose(scaled.values, plain.values)
    assert_allclose(plain.values.sum(axis=0), 1e6)
    assert plain.units == "cpm"


@pytest.mark.parametrize(("end", "dropped"), [("top", [22, 23, 24, 47, 48, 49]), ("bottom", [0, 1, 2, 25, 26, 27])])
def test_truncation_replaces_only_the_outer_tenth_rounded_up(end, dropped):
    totals = np.arange(1, 51)[:, None]
    plain, truncated = (ideal(sized_cells(), truncate=each).bulk.values / totals for each in (None, end))
    assert np.flatnonzero(~truncated.any(axis=1)).tolist() == dropped
    assert (np.delete(truncated - plain, dropped, axis=0) >= 0).all()
    assert_allclose(truncated[:25].sum(axis=0), plain[:25].sum(axis=0))


def test_mrna_bias_scales_a_type_or_makes_all_cells_equal():
    plain = ideal(sized_cells()).bulk.values
    assert_allclose(ideal(sized_cells(), mrna_bias={"b": 3}).bulk.values, plain * np.repeat([1, 3], 25)[:, None])
    equal = mix(tissue(), mrna_bias="equal")
    assert_allclose(equal.rna_shares.values, equal.cell_shares.values)


def test_a_platform_shift_gives_each_gene_one_factor():
    plain, shifted = (mix(tissue(), platform_shift=each, cells_per_sample=5000).bulk.values for each in (0, 1.5))
    seen = plain.all(axis=1)
    logs = np.log2(shifted[seen] / plain[seen])
    logs -= logs.mean(axis=0)
    assert_allclose(logs.std(axis=1), 0, atol=1e-9)
    assert logs[:, 0].std() == pytest.approx(1.5, rel=0.15)
    assert_allclose(shifted.sum(axis=0), plain.sum(axis=0))


def test_read_depth_samples_exactly_that_many_reads():
    plain, reads = (mix(tissue(), read_depth=depth).bulk.values for depth in (None, 20_000))
    expected = 20_000 * plain / plain.sum(axis=0)
    assert (reads.sum(axis=0) == 20_000).all()
    assert ((reads - expected)[expected > 5] ** 2 / expected[expected > 5]).mean() == pytest.approx(1, abs=0.1)


def test_the_gene_filter_drops_genes_that_are_low_in_four_fifths_of_the_samples():
    plain = mix(tissue(), samples=10, cells_per_sample=20).bulk
    filtered = mix(tissue(), samples=10, cells_per_sample=20, min_count=10, normalization="cpm").bulk
    assert filtered.genes.tolist() == plain.genes[(plain.values < 10).sum(axis=1) < 8].tolist()
    assert len(filtered.genes) < len(plain.genes) == 200
    assert_allclose(filtered.values.sum(axis=0), 1e6)
    with pytest.raises(UnsuitableError, match="Lower `min_count`"):
        mix(tissue(), min_count=1e9)
