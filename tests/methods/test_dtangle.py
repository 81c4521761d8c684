from dataclasses import replace

import numpy as np
import pytest

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, Markers
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.signatures.reference import Reference
from tests.inputs import fixture_bulk, fixture_cells, load_markers, run_method
from tests.parity.cases.dtangle import CASES
from tests.parity.regression import fixture_error, planted


@pytest.mark.parametrize("case", CASES[:2], ids=str)
def test_markers_are_the_originals(case):
    _, estimate = case.run()
    recorded = load_markers(case.folder / "markers.tsv")
    for name in estimate.cell_types:
        assert estimate.genes.of(name).tolist() == recorded.of(name).tolist()


def test_a_type_with_one_marker_is_named():
    assert "'T CD8 Memory'" in CASES[0].run()[1].notes[0]


@pytest.mark.parametrize(
    ("asked", "counts"),
    [(None, [3, 3]), (5, [5, 5]), (0.5, [15, 15]), (0.001, [1, 1]), (1e30, [30, 30]), ({"t00": 2, "t01": 0.2}, [2, 6])],
)
def test_number_of_markers(asked, counts):
    estimate = run_method("dtangle", *planted(types=2)[:2], markers_per_type=asked)
    assert np.unique(estimate.genes.cell_types, return_counts=True)[1].tolist() == counts
    assert np.isfinite(estimate.values).all()


def test_given_markers_are_used_whole_and_the_median_ignores_a_dropout():
    bulk, signature, shares = planted(types=2)
    signature.values[signature.values < 100] = 0
    bulk.values = signature.values @ shares
    bulk.values[0] = 0
    markers = Markers(signature.genes[[0, 1, 2, 40, 41]], ["t00"] * 3 + ["t01"] * 2, np.zeros(5))
    mean, median = (
        run_method("dtangle", bulk, Reference(signature, markers), summary=each, pseudocount=1e-6)
        for each in ("mean", "median")
    )
    assert median.genes.genes.tolist() == markers.genes.tolist()
    np.testing.assert_allclose(median.values, shares, atol=1e-6)
    assert np.abs(mean.values - shares).max() > 0.3


def test_p_value_pools_variances_unlike_the_original():
    # The first gene has the larger t statistic, and the second wins if deviations stand in for variances.
    logs = np.array([[5.4, 12, 1], [5.6, 14, 1], [4.9, 9, 5], [5.1, 11, 5.1]])
    pure = Cells.of(2**logs, list("abc"), list("1234"), list("xxyy"), units="linear", purified=True)
    bulk = Bulk(list("abc"), ["s"], np.ones((3, 1)))
    for ranking, best in (("p_value", "a"), ("p_value_original", "b")):
        assert run_method("dtangle", bulk, pure, marker_method=ranking, pseudocount=0).genes.of("x") == [best]


def test_p_value_without_replicates_ranks_by_difference():
    first, second = (run_method("dtangle", *planted()[:2], marker_method=each) for each in ("p_value", "diff"))
    np.testing.assert_array_equal(first.values, second.values)


@pytest.mark.parametrize("ranking", ["ratio", "p_value"])
def test_single_cells_give_cell_shares(ranking):
    estimate = run_method("dtangle", fixture_bulk(), fixture_cells(), marker_method=ranking)
    assert estimate.output == "cell"
    assert fixture_error(estimate, "proportions.tsv") < fixture_error(estimate) / 1.5


def test_small_units_do_not_drown_in_the_pseudocount():
    bulk, signature, shares = planted()
    small = replace(bulk, values=bulk.values / 1e6)
    assert np.abs(run_method("dtangle", small, signature).values - shares).max() < 0.07
    assert np.abs(run_method("dtangle", small, signature, pseudocount=1).values - shares).max() > 0.2


def test_refusals_name_their_cause():
    bulk, signature, _ = planted()
    with pytest.raises(InputError, match="'t01'"):
        run_method("dtangle", bulk, signature, markers_per_type={"t00": 3})
    signature.values[:, 2] = 0
    with pytest.raises(InputError, match="pseudocount is 0"):
        run_method("dtangle", bulk, signature, pseudocount=0)
    with pytest.raises(UnsuitableError, match="marks 't02'"):
        run_method("dtangle", bulk, signature)
