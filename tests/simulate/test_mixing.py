from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from deconvdb.data.cells import Cells
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.simulate.compositions import dirichlet
from deconvdb.simulate.mixtures import simulate
from deconvdb.simulate.settings import Simulation, SyntheticTissue, reference_types, sample_count
from deconvdb.simulate.tissue import synthetic_tissue
from tests.simulate.labelled import by_gene, mix, tagged, tagged_tissue, tissue


@pytest.mark.parametrize("parameters", [[5.4, 3.5, 1.1], [0.5, 0.3, 0.2], [0.005, 0.005, 0.01]])
def test_dirichlet_shares_have_beta_margins_without_underflow(parameters):
    parameters = np.array(parameters)
    shares = dirichlet(parameters, 20_000, np.random.default_rng(0))
    assert_allclose(shares.sum(axis=0), 1)
    for share, own in zip(shares, parameters, strict=True):
        points = np.array([1e-100, 1e-6, 0.1, 0.5, 0.9])
        expected = stats.beta.cdf(points, own, parameters.sum() - own)
        assert_allclose((share[:, None] <= points).mean(axis=0), expected, atol=0.015)


@pytest.mark.parametrize(("variation", "total"), [("small", 10), ("medium", 1), ("large", 0.1)])
def test_variation_divides_the_parameters(variation, total):
    shares = mix(tissue(), dirichlet={"A1": 7, "B2": 3}, variation=variation, samples=3000).cell_shares
    assert shares.cell_types.tolist() == ["A1", "B2"]
    assert shares.values[0].mean() == pytest.approx(0.7, abs=0.03)
    assert shares.values[0].var() == pytest.approx(0.21 / (total + 1), rel=0.1)


@given(st.integers(0, 2**63), st.integers(1, 3000), st.sampled_from(["small", "large"]), st.booleans())
def test_the_truth_is_what_was_drawn(seed, size, variation, one_donor):
    source = tissue()
    totals = np.arange(1.0, len(source) + 1)
    cells = tagged(source.cell_types, source.subjects, totals=totals)
    mixtures = mix(cells, seed, cells_per_sample=size, variation=variation, one_donor=one_donor)
    members = cells.types[:, None] == by_gene(cells, cells.cell_types)
    values = mixtures.bulk.values
    assert_allclose(mixtures.cell_shares.values, members @ (values / totals[:, None]) / size)
    assert_allclose(mixtures.rna_shares.values, members @ values / values.sum(axis=0))


@pytest.mark.parametrize("size", [5, 5000])
def test_cells_of_a_type_are_equally_likely(size):
    drawn = mix(tagged("a" * 20 + "b" * 20), mixing="ideal", cells_per_sample=size, samples=500).bulk.values
    assert stats.chisquare(drawn[:20].sum(axis=1)).pvalue > 0.001


def test_only_the_seed_and_the_settings_shape_a_result():
    cells = tissue()
    rows, columns = (np.random.default_rng(0).permutation(size) for size in (len(cells), len(cells.genes)))
    matrix = cells.matrix()[rows][:, columns]
    labels = (each[rows] for each in (cells.names, cells.cell_types, cells.subjects, cells.conditions))
    shuffled = Cells.of([matrix[:50], matrix[50:]], cells.genes[columns], *labels)
    settings = {"truncate": "top", "platform_shift": 1, "unknown_share": 0.2, "scdesign": True}
    first = mix(cells, dirichlet={"A1": 1, "B1": 2}, **settings)
    assert_allclose(mix(shuffled, dirichlet={"B1": 2, "A1": 1}, **settings).bulk.values, first.bulk.values)
    assert not np.allclose(mix(cells, 2, dirichlet={"A1": 1, "B1": 2}, **settings).bulk.values, first.bulk.values)
    assert_array_equal(*(simulate(cells, Simulation(name), 1).bulk.values for name in ("one", "other")))


def test_profiles_that_are_not_counts_are_averaged_and_keep_every_gene():
    profiles = np.array([[0.2, 0.0, 0.1], [0.0, 0.4, 0.1]])
    cells = Cells.of(profiles, list("xyz"), list("ab"), list("ab"), units="linear", purified=True)
    mixtures = mix(cells, mixing="ideal")
    assert mixtures.bulk.units == "linear"
    assert_allclose(mixtures.bulk.values, profiles.T @ mixtures.cell_shares.values)


def test_conditions_choose_the_cells():
    cells = tagged_tissue()
    used = mix(cells, conditions=("diseased",)).bulk.values.any(axis=1)
    assert set(by_gene(cells, cells.conditions)[used]) == {"diseased"}


def test_each_condition_gets_mixtures_of_its_own_cells():
    cells = tagged_tissue()
    bulk = mix(cells, by_condition=True).bulk
    assert len(bulk.samples) == sample_count(Simulation("cells", samples=12, by_condition=True)) == 24
    for name, column in zip(bulk.samples, bulk.values.T, strict=True):
        assert set(by_gene(cells, cells.conditions)[column > 0]) == {name.split("_")[0]}


def test_donors_take_turns_with_the_same_compositions():
    cells = tagged_tissue()
    mixtures = mix(cells, one_donor=True, mixing="ideal")
    donors = [name.split("_")[-1] for name in mixtures.bulk.samples]
    assert np.unique(donors, return_counts=True)[1].tolist() == [2] * 6
    for donor, column in zip(donors, mixtures.bulk.values.T, strict=True):
        assert set(by_gene(cells, cells.subjects)[column > 0]) == {donor}
    assert_array_equal(mixtures.cell_shares.values, mix(cells, mixing="ideal").cell_shares.values)


def test_a_donor_without_a_type_yields_to_one_that_has_it():
    bulk = mix(tagged("abcab", list("11122")), one_donor=True, mixing="ideal").bulk
    assert {name[-1] for name in bulk.samples} == {"1"}
    assert not bulk.notes


def test_a_type_that_the_donor_lacks_leaves_the_truth():
    mixtures = mix(tagged("abbc", list("1122")), one_donor=True, mixing="ideal")
    assert_allclose(mixtures.cell_shares.values, mixtures.rna_shares.values)
    assert (mixtures.cell_shares.values[[0, 2]].min(axis=0) == 0).all()
    assert "no donor has every type" in mixtures.bulk.notes[0]


def test_renamed_types_are_mixed_as_one():
    cells = tagged_tissue()
    mixtures = mix(cells, rename={"A": ("A1", "A2")}, dirichlet={"A": 1, "B1": 1})
    assert mixtures.cell_shares.cell_types.tolist() == ["A", "B1"]
    assert set(by_gene(cells, cells.cell_types)[mixtures.bulk.values.any(axis=1)]) == {"A1", "A2", "B1"}


def test_pure_samples_take_the_types_in_turn():
    assert_array_equal(mix(tissue(), pure=True).rna_shares.values, np.tile(np.eye(4), 3))


def test_a_spike_steps_through_its_shares():
    shares = mix(tissue(), spike_in="A2", spike_shares=(0, 0.01, 0.1)).cell_shares.values
    assert_allclose(shares[1], [0, 0.01, 0.1] * 4)
    assert_allclose(shares.sum(axis=0), 1)
    assert shares[0].std() > 0.05


def test_unknown_cells_are_added_to_the_same_known_ones():
    cells = tagged_tissue()
    settings = {"dirichlet": {"A1": 1, "A2": 1}, "samples": 200}
    plain, mixtures = mix(cells, **settings), mix(cells, unknown_share=0.3, unknown_types=("B1",), **settings)
    added = mixtures.bulk.values - plain.bulk.values
    assert set(by_gene(cells, cells.cell_types)[added.any(axis=1)]) == {"B1"}
    assert mixtures.cell_shares.cell_types.tolist() == ["A1", "A2", "unknown"]
    share = mixtures.cell_shares.values[-1]
    assert_allclose(share, added.sum(axis=0) / mixtures.bulk.values.sum(axis=0))
    assert (share.min(), share.mean(), share.max()) == pytest.approx((0.15, 0.3, 0.45), abs=0.015)
    assert reference_types(Simulation("cells", unknown_types=("B1",), **settings)) == ["A1", "A2"]


def test_the_synthetic_tumour_is_unlike_every_type():
    cells = tissue()
    mixtures = mix(cells, unknown_share=0.5)
    added = mixtures.bulk.values - mix(cells).bulk.values
    assert_allclose(mixtures.rna_shares.values[-1], added.sum(axis=0) / mixtures.bulk.values.sum(axis=0))
    profiles = cells.group_sums(cells.type_index)
    residual = np.linalg.lstsq(profiles, added[:, 0])[1][0]
    assert residual > 0.3 * (added[:, 0] ** 2).sum()


def test_a_type_called_unknown_joins_the_unknown_content():
    shares = mix(tagged(["a", "unknown", "z"]), mixing="ideal", unknown_share=0.5).cell_shares
    assert shares.cell_types.tolist() == ["a", "unknown", "z"]
    assert_allclose(shares.values.sum(axis=0), 1)


def test_cells_without_the_types_cannot_be_mixed():
    with pytest.raises(UnsuitableError, match="no cells of 'c'"):
        simulate(tagged("ab"), Simulation("cells", dirichlet={"a": 1, "c": 1}), 1)


def test_an_atlas_is_read_in_blocks_twice():
    class Counted:
        passes = 0

        def __iter__(self):
            self.passes += 1
            yield from (sparse.csr_array(np.eye(40)[at : at + 10]) for at in range(0, 40, 10))

    cells = tagged("ab" * 20)
    streamed = replace(cells, blocks=Counted())
    assert_array_equal(mix(streamed).bulk.values, mix(cells).bulk.values)
    assert streamed.blocks.passes == 2


def test_the_synthetic_tissue_has_what_it_promises():
    cells = synthetic_tissue(SyntheticTissue())
    assert cells.types.tolist() == ["A1", "A2", "B1", "B2", "C1", "C2"]
    assert len(set(zip(cells.cell_types, cells.subjects, strict=True))) == 6 * 8
    assert set(cells.conditions) == {"healthy", "diseased"}
    assert "synthetic" in cells.notes[0]
    profiles = cells.group_sums(cells.type_index) / np.bincount(cells.type_index)
    assert profiles.sum(axis=0).max() > 2 * profiles.sum(axis=0).min()
    likeness = np.corrcoef(np.log1p(profiles.T)) - np.eye(6)
    assert likeness.argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]


def test_the_synthetic_tissue_follows_its_seed_and_refuses_a_vast_size():
    first, again, other = (synthetic_tissue(SyntheticTissue(seed, 100, 3, 1, 2)).totals for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    with pytest.raises(InputError, match="limit"):
        synthetic_tissue(SyntheticTissue(donors=1000, cells_per_type=10_000))
