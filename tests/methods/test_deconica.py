import numpy as np
import pytest

from deconvdb.errors import UnsuitableError
from deconvdb.methods.deconica import oriented
from tests.inputs import load_proportions, run_method
from tests.parity.cases.deconica import CASES
from tests.parity.reference_free import marker_overlap, matched, synthetic_mixtures


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize("case", CASES, ids=str)
def test_scores_and_markers_agree_with_the_original(case, scale):
    bulk, _, params = case.load()
    estimate = run_method("deconica", bulk, **params, scale=scale, shares=False)
    expected = load_proportions(case.folder / f"scores_{scale}.tsv").values
    np.testing.assert_allclose(matched(estimate.values, expected), expected, rtol=1e-6)
    assert estimate.output == "score"
    assert marker_overlap(case, estimate) == 1


def test_over_decomposes_without_a_number_of_types():
    bulk, _, _ = synthetic_mixtures(5, 30)
    logs = np.log2(bulk.values / bulk.values.sum(axis=0) * 1e6 + 1)
    squares = np.linalg.svd(logs - logs.mean(axis=1, keepdims=True), compute_uv=False) ** 2
    assert len(run_method("deconica", bulk).values) == np.argmax(squares.cumsum() > 0.9 * squares.sum()) + 1
    assert len(run_method("deconica", synthetic_mixtures(samples=120)[0], max_iterations=2).values) == 100


def test_as_many_components_as_samples_are_declined():
    with pytest.raises(UnsuitableError, match="samples"):
        run_method("deconica", synthetic_mixtures(samples=4)[0], n_types=4)


def test_records_a_failure_to_converge():
    assert not run_method("deconica", synthetic_mixtures()[0], n_types=3, max_iterations=1).diagnostics["converged"]


def test_orientation_ignores_the_sign_that_it_is_given():
    sources = np.array([[4, 3.5, -5, 0], [2.5, -1, -1, 0], [6, -3.5, 0, 0]])
    np.testing.assert_array_equal(oriented(sources), sources)
    np.testing.assert_array_equal(oriented(-sources), sources)
