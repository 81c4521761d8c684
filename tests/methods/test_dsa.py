from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.data.tables import Bulk, Markers, shared_genes
from deconvdb.errors import UnsuitableError
from tests.inputs import fixture_bulk, load_signature, run_method
from tests.parity.cases.dsa import CASES
from tests.parity.regression import planted, with_params

*REAL, FIXTURE_CASE = CASES


def exclusive(seed=0):
    """Mixtures whose markers are silent in the other types, with those markers, the shares and the profiles."""
    bulk, signature, shares = planted(seed, samples=12)
    profiles = np.where(signature.values > 100, signature.values, 0)
    markers = Markers(signature.genes, signature.cell_types[profiles.argmax(axis=1)], profiles.max(axis=1))
    return replace(bulk, values=profiles @ shares), markers, shares, profiles


@given(st.integers(0, 10_000), st.sampled_from(["least_squares", "nonnegative"]))
def test_exclusive_markers_give_exact_shares_and_profiles(seed, expression):
    bulk, markers, shares, profiles = exclusive(seed)
    estimate = run_method("dsa", bulk, markers, expression=expression)
    np.testing.assert_allclose(estimate.values, shares, atol=1e-9)
    np.testing.assert_allclose(estimate.expression[0].values, profiles, atol=1e-6)


@pytest.mark.parametrize("case", REAL, ids=str)
def test_profiles_and_residual_are_the_originals(case):
    _, estimate = with_params(case, expression="least_squares")
    ours, recorded = estimate.expression[0], load_signature(case.folder / "profiles_LM.tsv")
    rows = shared_genes(ours.genes, recorded.genes)[0]
    expected = recorded.values[:, np.argsort(recorded.cell_types)]
    np.testing.assert_allclose(ours.values[rows], expected, rtol=1e-7, atol=1e-7)
    np.testing.assert_array_equal(ours.flags[rows][np.abs(expected) > 0] == "negative", expected[expected != 0] < 0)
    assert estimate.diagnostics["residual_sum_of_squares"] == pytest.approx(case.record["residual_sum_of_squares"])


def test_replicates_of_one_mixture_are_declined():
    bulk, markers, _ = REAL[0].load()
    for first in range(0, len(bulk.samples), 3):
        with pytest.raises(UnsuitableError, match="differ in composition"):
            run_method("dsa", bulk.take_samples(np.arange(first, first + 3)), markers)


def test_too_few_samples_and_a_type_without_markers_are_declined():
    bulk, markers, *_ = exclusive()
    with pytest.raises(UnsuitableError, match="a sample for each of 4"):
        run_method("dsa", bulk.take_samples(np.arange(3)), markers)
    with pytest.raises(UnsuitableError, match="no marker of 't00'"):
        run_method("dsa", bulk.take_genes(np.arange(30, 120)), markers)


def test_markers_that_the_bulk_lacks_are_skipped():
    bulk, markers, shares, _ = exclusive()
    np.testing.assert_allclose(run_method("dsa", bulk.take_genes(np.arange(0, 120, 2)), markers).values, shares)


def test_a_negative_level_is_named():
    bulk = Bulk(["a", "b"], ["r", "s", "t"], np.array([[2, 3, 4], [1, 2, 3.0]]))
    estimate = run_method("dsa", bulk, Markers(["a", "b"], ["x", "y"], np.zeros(2)))
    assert estimate.raw[1].max() < 0 and not estimate.values[1].any()
    assert any("level of 'y'" in note for note in estimate.notes)


def test_sequencing_depth_is_removed():
    bulk, markers, _ = FIXTURE_CASE.load()
    np.testing.assert_allclose(*(run_method("dsa", each, markers).raw for each in (bulk, fixture_bulk())))
