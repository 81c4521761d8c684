from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.errors import InputError
from deconvdb.simulate.settings import Simulation
from deconvdb.simulate.split import check, split
from tests.simulate.labelled import by_gene, mix, tagged, tagged_tissue, tissue


def divide(cells, seed=1, **settings):
    return split(cells, Simulation("cells", **settings), seed)


def test_a_held_out_donor_has_no_cell_in_the_reference():
    cells = tagged_tissue()
    used = set(by_gene(cells, cells.subjects)[mix(cells).bulk.values.any(axis=1)])
    spare = divide(cells).spare
    assert len(used) == 3
    assert set(spare.subjects) == set(cells.subjects) - used
    assert set(spare.conditions) == {"healthy", "diseased"}


@given(st.sets(st.tuples(st.sampled_from("abcd"), st.sampled_from("123456")), min_size=4), st.integers(0, 99))
def test_a_split_is_found_whenever_one_exists(pairs, seed):
    cell_types, subjects = np.array(sorted(pairs)).T
    donors, types = np.unique(subjects), set(cell_types)
    sides = (np.isin(subjects, donors[list(choice)]) for choice in product([False, True], repeat=len(donors)))
    possible = any(set(cell_types[side]) == set(cell_types[~side]) == types for side in sides)
    found = divide(tagged(cell_types, subjects), seed)
    assert (found.spare is not None) == possible
    if possible:
        assert set(found.mixed.types) == set(found.spare.types) == types
        assert not set(found.mixed.subjects) & set(found.spare.subjects)


def test_donors_of_one_type_each_are_split_within_every_type():
    found = divide(tagged(np.repeat(np.arange(40), 2).astype(str), np.arange(80)))
    assert len(found.mixed.types) == len(found.spare.types) == 40


def test_the_split_follows_the_seed_and_ignores_variation_and_alterations():
    def donors(seed, **settings):
        return tuple(np.unique(divide(tissue(), seed, **settings).mixed.subjects))

    assert len({donors(seed) for seed in range(10)}) > 4
    assert donors(1) == donors(1, variation="large", factor=2, truncate="top", one_donor=True, unknown_share=0.2)


def test_ideal_mixing_spares_every_cell():
    found = divide(tissue(), mixing="ideal", dirichlet={"A": 1, "B1": 1}, rename={"A": ("A1", "A2")})
    assert len(found.spare) == len(tissue())
    assert (found.mixed.types.tolist(), found.spare.types.tolist()) == (["A", "B1"], ["A", "B1", "B2"])


@pytest.mark.parametrize("mixing", ["held_out", "ideal"])
def test_unknown_content_never_reaches_the_reference(mixing):
    found = divide(tissue(), mixing=mixing, unknown_types=("B2",), unknown_share=0.1)
    assert "B2" in found.mixed.types
    assert found.spare.types.tolist() == ["A1", "A2", "B1"]


def test_other_conditions_stay_in_the_reference():
    found = divide(tagged("abab", list("1122"), list("hhdd")), conditions=("d",))
    assert (set(found.mixed.conditions), set(found.spare.conditions)) == ({"d"}, {"h"})


@pytest.mark.parametrize("subjects", [None, ["one"] * 7])
def test_without_donors_the_cells_are_split_with_a_note(subjects):
    found = divide(tagged("aaaaabb", subjects))
    assert ("".join(found.mixed.cell_types), "".join(found.spare.cell_types)) == ("aab", "aaab")
    assert not set(found.mixed.names) & set(found.spare.names)
    assert "split by cell" in found.notes[0]


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        (tagged("aabb", list("1211")), "only one donor has 'b'"),
        (tagged("aab"), "only one cell has 'b'"),
        (tagged("aabbcc", list("122331")), "no split keeps every type on both sides"),
    ],
)
def test_without_a_split_all_cells_are_mixed_and_the_reason_is_given(cells, reason):
    found = divide(cells)
    assert (len(found.mixed), found.spare) == (len(cells), None)
    assert reason in found.reason


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dirichlet": {"alpha": 1, "betta": 1}}, "^dirichlet: .*'betta'.*Did you mean 'beta'"),
        ({"dirichlet": {"alpha": 1, "beta": 1}, "rename": {"b": ("beta",)}}, "^dirichlet: .*'beta'"),
        ({"rename": {"x": ("alfa",)}}, "^rename: .*'alfa'.*'alpha'"),
        ({"rename": {"x": ("beta",), "y": ("beta",)}}, "^rename: 'beta' is listed more than once"),
        ({"rename": {"x": ("alpha", "beta", "delta")}}, "^cells: .*two types"),
        ({"conditions": ("Healthy",)}, "^conditions: .*'Healthy'.*'healthy'"),
        ({"conditions": ("ill",), "dirichlet": {"beta": 1, "delta": 1}}, "^conditions: .*no cells of 'delta' in 'ill'"),
        ({"by_condition": True}, "^by_condition: .*no cells of 'delta' in 'ill'"),
        ({"one_donor": True}, "^one_donor: .*no donors"),
        ({"unknown_types": ("tumour",)}, "^unknown_types: .*'tumour'"),
        ({"unknown_types": ("beta",), "dirichlet": {"alpha": 1, "beta": 1}}, "^unknown_types: 'beta' is also in"),
        ({"spike_in": "delta", "dirichlet": {"alpha": 1, "beta": 1}}, "^spike_in: .*'delta'"),
        ({"spike_in": "delta", "pure": True}, "^spike_in: pure samples"),
        ({"spike_in": "delta", "cells_per_sample": 100}, "^spike_shares: 0.002 of 100 cells"),
        ({"mrna_bias": {"Beta": 2}}, "^mrna_bias: .*'Beta'.*'beta'"),
        ({"scdesign": True}, "^scdesign: .*purified"),
        ({"samples": 10**9}, "^samples: .*limit"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    types, conditions = ["alpha", "beta", "delta", "alpha", "beta"], ["healthy"] * 3 + ["ill"] * 2
    with pytest.raises(InputError, match=message):
        check(tagged(types, None, conditions, purified=True), Simulation("cells", **settings))


def test_conditions_need_a_column():
    with pytest.raises(InputError, match=r"^by_condition: the cells have no conditions"):
        check(tagged("ab"), Simulation("cells", by_condition=True))
