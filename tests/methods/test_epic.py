from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconvdb.data.tables import Bulk, Signature
from deconvdb.errors import InputError
from deconvdb.signatures.markers import Selection
from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, fixture_bulk, fixture_cells, load_markers, run_method
from tests.parity.cases.epic import CASES
from tests.parity.regression import fixture_error, planted, recorded_columns, recorded_shares

*REAL, FIXTURE_CASE = CASES


@pytest.mark.parametrize("case", REAL, ids=str)
def test_fit_is_never_worse_than_the_originals(case):
    bulk, estimate = case.run()
    error, recorded = estimate.diagnostics["weighted_rmse"], recorded_columns(case, "diagnostics.tsv")
    np.testing.assert_allclose(error, recorded["rmse_weighted_at_exact_optimum"], rtol=1e-7)
    assert (error <= recorded["rmse_weighted"] * (1 + 1e-9)).all()
    assert (
        0.005 < replace(case, expected="expected.tsv").difference(bulk, estimate) <= case.record["tolerance"]["max_abs"]
    )


def test_mrna_content_converts_shares_as_in_the_original():
    _, estimate = REAL[1].run()
    names = [*estimate.cell_types[:-1], "otherCells"]
    cells = recorded_shares(REAL[1], "expected.tsv", names) / estimate.type_diagnostics["mrna_per_cell"][:, None]
    np.testing.assert_allclose(
        cells / cells.sum(axis=0), recorded_shares(REAL[1], "cell_fractions.tsv", names), atol=1e-8
    )
    ours = estimate.raw / np.array([[1], [2], [0.5], [0.4]])
    np.testing.assert_allclose(estimate.values, ours / ours.sum(axis=0))
    assert estimate.output == "cell"


@given(st.integers(0, 10_000), st.floats(0, 0.7))
def test_a_bare_signature_keeps_the_unknown_share(seed, unknown):
    bulk, signature, shares = planted(seed)
    estimate = run_method("epic", replace(bulk, values=bulk.values * (1 - unknown)), signature)
    assert estimate.cell_types[-1] == "unknown"
    np.testing.assert_allclose(estimate.values, np.vstack([shares * (1 - unknown), np.full(8, unknown)]), atol=1e-9)


def test_rescaling_a_bare_signature_as_the_original_does_loses_the_unknown_share():
    bulk, signature, _ = planted()
    assert run_method("epic", replace(bulk, values=bulk.values / 2), signature, rescale=True).values[-1].max() < 1e-9


@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_other_units_are_not_taken_for_unknown_cells(factor):
    bulk, signature, shares = planted()
    estimate = run_method("epic", replace(bulk, values=bulk.values * factor), signature)
    np.testing.assert_allclose(estimate.values[:-1], shares, atol=1e-9)
    assert "taken to differ" in estimate.notes[0]


def test_full_profiles_find_an_unknown_type_in_any_units():
    profiles = np.array([[8, 0, 0], [0, 8, 0], [1, 1, 2], [1, 1, 8.0]])
    shares = np.array([[0.5], [0.2], [0.3]])
    reference = Reference(Signature(list("abcd"), ["x", "y"], profiles[:, :2]), Selection(per_type=1))
    estimate = run_method("epic", Bulk(list("abcd"), ["s"], 77 * profiles @ shares), reference)
    np.testing.assert_allclose(estimate.values, shares)


def test_cells_supply_the_variability_and_the_mrna_content():
    reference = Reference(fixture_cells(), load_markers(FIXTURE / "markers.tsv"))
    estimate = run_method("epic", fixture_bulk(), reference)
    content = estimate.type_diagnostics["mrna_per_cell"]
    np.testing.assert_allclose(estimate.raw, FIXTURE_CASE.run()[1].raw, atol=0.005)
    np.testing.assert_allclose(content[:4] / content[0], [1, 2.2, 0.6, 0.75], rtol=0.15)
    assert estimate.output == "cell"
    assert fixture_error(estimate, "proportions.tsv") < fixture_error(estimate)


def test_a_spread_of_zero_does_not_take_over_the_fit():
    bulk, signature, _ = planted(noise=0.3)
    spread = signature.values / 10
    spread[:5] = 0
    estimate = run_method("epic", bulk, replace(signature, spread=spread))
    np.testing.assert_allclose(estimate.values, run_method("epic", bulk, signature).values, atol=1e-9)


def test_bounds_on_the_sum():
    bulk, signature, _ = planted()
    low, high = (replace(bulk, values=bulk.values * factor) for factor in (0.5, 1.5))
    np.testing.assert_allclose(run_method("epic", low, signature, unknown=False).raw.sum(axis=0), 0.99)
    np.testing.assert_allclose(run_method("epic", high, signature).raw[:-1].sum(axis=0), 1)
    free = run_method("epic", high, signature, constrain_sum=False)
    np.testing.assert_allclose(free.raw[-1], -0.5)
    assert not free.values[-1].any()


def test_a_reference_type_named_unknown_takes_the_rest():
    bulk, signature, shares = planted()
    signature = replace(signature, cell_types=["a", "b", "unknown", "z"])
    estimate = run_method("epic", replace(bulk, values=bulk.values / 2), signature)
    np.testing.assert_allclose(estimate.values, shares / 2 + np.array([[0], [0], [0.5], [0]]))


@pytest.mark.parametrize(
    ("content", "message"),
    [({"T00": 1, "default": 1}, "Did you mean 't00'"), ({"t00": 1}, "no value for 't01'"), ({"default": 0}, "above 0")],
)
def test_mrna_content_is_never_guessed(content, message):
    with pytest.raises(InputError, match=message):
        run_method("epic", *planted()[:2], mrna_per_cell=content)
