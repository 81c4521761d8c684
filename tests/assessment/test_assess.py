import json
from dataclasses import replace

import numpy as np
import pytest

import deconvdb
from deconvdb.assessment.design import design
from deconvdb.assessment.findings import confused_pairs, detection_limit
from deconvdb.assessment.run import spec_path
from deconvdb.errors import InputError
from deconvdb.signatures.reference import Reference
from tests.cohorts import compositions, held_out, mixed, signature, tissue
from tests.inputs import FIXTURE
from tests.specs import run_here


def test_detection_limit_of_a_linear_response_with_normal_noise():
    rng = np.random.default_rng(0)
    true = np.r_[np.zeros(4000), rng.uniform(0, 0.25, 4000)]
    noise = rng.normal(0, 0.01, len(true))
    assert detection_limit(0.05 + 0.5 * true + noise, true) == pytest.approx(2 * 1.645 * 0.01 / 0.5, rel=0.05)
    assert np.isnan(detection_limit(0.05 + noise, true))


def test_only_large_errors_that_cancel_make_a_pair():
    true, rng = compositions(500), np.random.default_rng(0)
    swapped, own = rng.normal(0, 0.1, 500), rng.normal(0, 0.1, (2, 500))
    pairs = confused_pairs(list("abcd"), true + np.vstack([swapped, -swapped, own]), true)
    assert pairs.select("first", "second").rows() == [("a", "b")]
    assert pairs["sum_rmsd"][0] < 1e-12
    assert confused_pairs(list("abcd"), true + np.vstack([swapped, -swapped, own]) / 10, true).is_empty()


@pytest.mark.parametrize("shift", [0, 1])
def test_simulations_take_their_shift_and_composition_from_the_bulk(shift):
    dirichlet = {"A1": 12, "A2": 4, "B1": 2, "B2": 2}
    mixtures, cells = held_out(platform_shift=shift, dirichlet=dirichlet)
    plan = design(Reference(cells), mixtures.bulk, None)
    assert plan.platform_shift == pytest.approx(shift, abs=0.3)
    assert plan.scenarios[0]["simulate"]["dirichlet"] == pytest.approx(dirichlet, rel=0.4)


def test_says_what_it_could_not_test():
    cells = tissue()
    lone = cells.take((cells.cell_types != "A1") | (cells.subjects == "donor1"))
    for source, phrase in [
        (replace(cells, subjects=None), "one donor"),
        (lone, "own cells"),
        (signature(), "signature"),
    ]:
        donors, platform = design(Reference(source), None, None).notes
        assert phrase in donors and "donors could not be tested" in donors
        assert "no platform shift" in platform
    assert design(Reference(cells), None, 1).notes == []


def test_cells_in_memory_with_twin_types_and_a_shifted_bulk(tmp_path):
    mixtures, cells = held_out(platform_shift=1, samples=12)
    twins = np.where((cells.cell_types == "B2") & (np.arange(len(cells)) % 2 == 0), "twin", cells.cell_types)
    found = deconvdb.assess(cells.relabel(twins), mixtures.bulk, methods=["nnls", "adapt"], db=tmp_path, jobs=1)
    assert found.method == "adapt"
    assert found.methods["method"].to_list() == ["adapt", "nnls"]
    assert found.pairs.select("first", "second").rows() == [("B2", "twin")]
    limits = dict(found.cell_types.select("cell_type", "detection_limit").iter_rows())
    assert limits["A1"] < 0.1 and (limits["twin"] or 1) > 2 * limits["A1"]
    # The spec that it leaves is an ordinary one, all of whose runs are stored.
    assert run_here(spec_path(tmp_path, "assess reference"), tmp_path).computed == 0


@pytest.mark.parametrize("scrambled", [False, True])
def test_tells_whether_real_samples_fit_worse(scrambled):
    profiles = signature()
    bulk = mixed(profiles, compositions(10), noise=0)
    bulk.values[:] = bulk.values * np.random.default_rng(0).lognormal(0, 0.4, (600, 1))
    if scrambled:
        bulk.values *= np.random.default_rng(1).lognormal(0, 1, bulk.values.shape)
    assert deconvdb.assess(profiles, bulk, methods=["nnls"], jobs=1).fits_worse is scrambled


def test_command_prints_findings_and_reuses_its_runs(cli):
    command = [
        "assess",
        "--reference",
        FIXTURE / "signature.tsv",
        "--method",
        "nnls",
        "--platform-shift",
        1,
        "--jobs",
        1,
    ]
    ran = cli(*command)
    assert ran.status == 0
    assert "detection_limit" in ran.out and "Use nnls" in ran.err
    rows = json.loads(cli(*command, "--table", "cell_types", "--format", "json").out)
    assert [row["cell_type"] for row in rows] == ["A", "B", "C1", "C2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"reference": FIXTURE / "markers.tsv"}, "list of markers"),
        ({"methods": ["linseed"]}, "cannot be assessed"),
        ({"cell_types": ["A", "C3"]}, "no cell type 'C3'"),
        ({"cell_types": ["A"]}, "at least 2"),
        ({"platform_shift": -1}, "from 0 to 10"),
        ({"unit": "tpm"}, "Did you mean 'units'"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        deconvdb.assess(**{"reference": FIXTURE / "signature.tsv"} | arguments)
