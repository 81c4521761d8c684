"""What all reference-free methods promise, on mixtures with a known answer."""

from dataclasses import replace

import numpy as np
import pytest

from deconvdb.errors import UnsuitableError
from deconvdb.interface.components import largest, profile_markers
from tests.inputs import run_method
from tests.parity.reference_free import matched, synthetic_mixtures

# TOAST's ten alternations and DeconICA's scores follow the truth, but not in scale.
LARGEST_ERROR = {"linseed": 0.05, "gsnmf": 0.1, "celldistinguisher": 0.1, "cdseq": 0.1, "toast": 0.25, "deconica": 0.3}
each_method = pytest.mark.parametrize("name", LARGEST_ERROR)


@each_method
def test_recovers_shares_and_markers(name):
    bulk, shares, markers = synthetic_mixtures()
    estimate = run_method(name, bulk, n_types=3)
    found = matched(estimate.values, shares)
    assert np.abs(found - shares).max() < LARGEST_ERROR[name]
    for row, true, genes in zip(found, shares, markers, strict=True):
        component = estimate.cell_types[(estimate.values == row).all(axis=1)][0]
        assert np.corrcoef(row, true)[0, 1] > 0.85
        assert np.isin(estimate.genes.of(component)[:20], genes).mean() >= 0.75


@pytest.mark.parametrize("name", sorted(set(LARGEST_ERROR) - {"cdseq"}))
def test_library_size_does_not_matter(name):
    bulk, _, _ = synthetic_mixtures()
    uneven = replace(bulk, values=bulk.values * np.arange(1, len(bulk.samples) + 1))
    first, second = (run_method(name, each, n_types=3).values for each in (bulk, uneven))
    np.testing.assert_allclose(matched(second, first), first, atol=1e-6)


@each_method
def test_declines_what_it_cannot_separate(name):
    bulk, _, _ = synthetic_mixtures(samples=8)
    with pytest.raises(UnsuitableError, match="n_types=9"):
        run_method(name, bulk, n_types=9)
    with pytest.raises(UnsuitableError, match="genes"):
        run_method(name, bulk.take_genes(np.arange(2)), n_types=3)
    with pytest.raises(UnsuitableError, match="lower n_types"):
        run_method(name, replace(bulk, values=np.tile(bulk.values[:, :2], 4)), n_types=3)


@pytest.mark.parametrize("name", ["gsnmf", "toast", "celldistinguisher", "cdseq"])
def test_asks_for_the_number_of_types(name):
    with pytest.raises(UnsuitableError, match="set the parameter n_types"):
        run_method(name, synthetic_mixtures()[0])


@each_method
def test_silent_and_constant_genes_do_no_harm(name):
    bulk, shares, _ = synthetic_mixtures()
    bulk.values[-40:-20], bulk.values[-20:] = 0, 50
    estimate = run_method(name, replace(bulk, units="linear"), n_types=3)
    assert np.abs(matched(estimate.values, shares) - shares).max() < LARGEST_ERROR[name]


def test_largest_keeps_ties_in_order():
    assert largest(np.array([1.0, 3, 2, 3, 2]), 3).tolist() == [1, 3, 2]
    assert largest(np.array([1.0, 2]), 5).tolist() == [1, 0]


def test_profile_markers_weigh_level_and_skip_shared_genes():
    markers = profile_markers(np.array(list("abcde")), np.array([[1.0, 0], [90, 10], [5, 5], [0, 0], [2, 9]]), 5)
    assert markers.of("component 1").tolist() == ["b", "a"]
    assert markers.of("component 2").tolist() == ["e"]
