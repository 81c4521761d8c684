from dataclasses import replace

import numpy as np
import pytest

import deconvdb
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from tests.cohorts import TYPES, compositions, mixed, signature
from tests.inputs import run_method
from tests.specs import ask, run_here, simulated

SHARES = compositions(3)


def vote(reference=None, **upstream):
    bulk = mixed(signature(), SHARES)
    return run_method("consensus", bulk, reference or signature(), Context(upstream=upstream))


def shares(values, output="rna", cell_types=TYPES):
    return Estimate(cell_types, values, output)


def test_one_wild_method_is_outvoted_whatever_the_order_of_types():
    estimate = vote(
        abis=shares(SHARES), dwls=shares(SHARES[::-1], cell_types=TYPES[::-1]), dtangle=shares(np.eye(4, 3))
    )
    np.testing.assert_allclose(estimate.values, SHARES)
    assert "'bayesprism'" in estimate.notes[0]


def test_a_sample_needs_two_methods():
    lacking = np.where([False, True, True], np.nan, SHARES), np.where([False, False, True], np.nan, SHARES)
    estimate = vote(abis=shares(SHARES), dwls=shares(lacking[0]), dtangle=shares(lacking[1]))
    np.testing.assert_allclose(estimate.values[:, :2], SHARES[:, :2])
    assert estimate.diagnostics["methods"].tolist() == [3, 2, 1]
    assert estimate.reasons == {2: "fewer than 2 methods estimated it"}
    with pytest.raises(UnsuitableError, match="at least 2 methods"):
        vote(abis=shares(SHARES), dwls=shares(SHARES, "score"))


def test_shares_of_rna_become_shares_of_cells():
    reference = replace(signature(), values=signature().values * [1, 2, 3, 4], basis="cell")
    rna = SHARES * reference.values.sum(axis=0)[:, None]
    estimate = vote(reference, abis=shares(SHARES, "cell"), bayesprism=shares(rna / rna.sum(axis=0)))
    np.testing.assert_allclose(estimate.values, SHARES)


def test_stored_runs_are_reused(tmp_path):
    run_here(simulated(["nnls", "dtangle"]), tmp_path)
    both = {"method": "consensus", "params": {"methods": ["nnls", "dtangle"]}}
    assert run_here(simulated(["nnls", "dtangle", both]), tmp_path).computed == 1
    gaps = """SELECT abs(avg(estimate) - any_value(estimate) FILTER (method = 'consensus'))
              FROM estimates GROUP BY sample, cell_type"""
    assert max(ask(tmp_path, gaps))[0] < 1e-6


@pytest.mark.parametrize("member", ["consensus", "linseed", "dcq", "nnsl"])
def test_members_must_be_methods_that_give_shares(member):
    with pytest.raises(InputError, match=member):
        deconvdb.validate(simulated([{"method": "consensus", "params": {"methods": ["nnls", member]}}]))
