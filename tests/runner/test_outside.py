"""The three routes for methods that are not ours."""

import json
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import deconvdb
from tests.inputs import FIXTURE, ROOT
from tests.specs import ask, measured, method_file, run_here, simulated

EXAMPLES = ROOT / "examples"
RMSD = "SELECT label, rmsd FROM scores WHERE ranked"


def program(code, **more):
    return {"method": "program", "command": [sys.executable, "-c", code], **more}


def test_the_example_file_runs_and_at_power_0_is_nnls(tmp_path):
    mine = {"method": "mine", "file": EXAMPLES / "scaled_nnls.py", "params": {"power": {"grid": [0, 1]}}}
    run_here(simulated(["nnls", mine]), tmp_path)
    errors = dict(ask(tmp_path, RMSD))
    assert errors["mine(power=0)"] == pytest.approx(errors["nnls"]) != errors["mine(power=1)"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="Rscript is not installed")
def test_the_example_spec_runs_its_r_script(cli):
    assert cli("run", EXAMPLES / "outside.json", "--allow-code").status == 0
    errors = dict(ask("results", RMSD))
    assert errors["least_squares"] == pytest.approx(errors["nnls"], abs=0.02)


@pytest.mark.parametrize("command", [["run"], ["validate"], ["run", "--dry-run"]])
def test_no_code_runs_without_the_flag(cli, tmp_path, command):
    (tmp_path / "mine.py").write_text("open('ran', 'w')")
    (tmp_path / "spec.json").write_text(json.dumps(simulated([{"method": "nnls", "file": {"grid": ["mine.py"]}}])))
    status, _, err = cli(*command, "spec.json")
    assert status == 2 and "--allow-code" in err and not (tmp_path / "ran").exists()


def test_a_method_that_edits_its_inputs_changes_no_other_result(tmp_path):
    edits = method_file(tmp_path, "edits", "bulk.values[:] = 1\nreference.profiles.values[:] = 1")
    run_here(simulated([edits, "nnls"]), tmp_path / "after")
    run_here(simulated(), tmp_path / "alone")
    assert dict(ask(tmp_path / "after", RMSD))["nnls"] == dict(ask(tmp_path / "alone", RMSD))["nnls"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return values", "Return deconvdb.Estimate"),
        ("return Estimate(reference.cell_types, 25 * values)", "not shares of 1"),
        ("return Estimate(np.char.lower(reference.cell_types), values / 4)", "no name is in both"),
        ("return Estimate(reference.cell_types, values / 4, diagnostics={1.5: 2, 'x': 'y'})", "Error"),
        ("return Estimate(reference.cell_types, values / 4, raw=values[:, :3])", "Error"),
    ],
)
def test_a_malformed_answer_fails_its_own_run(tmp_path, body, expected):
    summary = run_here(simulated([method_file(tmp_path, "mine", body), "nnls"]), tmp_path / "db")
    assert summary.statuses == {"failed": 1, "ok": 1}
    assert expected in ask(tmp_path / "db", "SELECT message FROM runs WHERE method = 'mine'")[0][0]


@pytest.mark.parametrize("declared", ["needs='cells'", "params={'alpha': 1}", "output='cells'", "needs=Needs('all')"])
def test_a_wrong_declaration_is_a_spec_error(tmp_path, declared):
    (tmp_path / "mine.py").write_text(f"from deconvdb import Method, Needs\nMETHOD = Method('mine', print, {declared})")
    with pytest.raises(deconvdb.InputError, match=r"methods\[0\].file.*must"):
        deconvdb.validate(simulated([{"method": "mine", "file": tmp_path / "mine.py"}]), allow_code=True)


def test_edited_code_runs_again(tmp_path):
    for body, computed in (("pass", 1), ("pass", 0), ("values[0] = 2", 1)):
        assert run_here(simulated([method_file(tmp_path, "mine", body)]), tmp_path / "db").computed == computed
    script = tmp_path / "script.py"
    entry = {"method": "program", "command": [sys.executable, str(script)], "needs": "none"}
    copy = f"import shutil, sys; shutil.copy({str(FIXTURE / 'proportions.tsv')!r}, sys.argv[-1])"
    for text, computed in ((copy, 1), (copy, 0), (copy + "\n", 1)):
        script.write_text(text)
        assert run_here(measured([entry]), tmp_path / "db").computed == computed
    assert ask(tmp_path / "db", RMSD) == [("program", 0)]


def test_an_entry_point_is_a_method_like_any_other(tmp_path):
    (tmp_path / "mine").mkdir()
    shutil.copy(EXAMPLES / "scaled_nnls.py", tmp_path / "mine" / "__init__.py")
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[deconvdb.methods]\nscaled_nnls = mine:METHOD\n")
    (tmp_path / "spec.json").write_text(json.dumps(simulated(["scaled_nnls"])))
    for edit in ("A = 1", "A = 2"):
        (tmp_path / "mine" / "other.py").write_text(edit)
        subprocess.run([sys.executable, "-m", "deconvdb", "run", "spec.json"], cwd=tmp_path, check=True)
    assert ask(tmp_path / "results", "SELECT count(DISTINCT run_id) FROM all_runs WHERE status = 'ok'") == [(2,)]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (program("import sys; sys.exit('out of cheese')"), ["status 1", "out of cheese"]),
        (
            program("import sys, time; print('so far', file=sys.stderr, flush=True); time.sleep(99)", time_limit=3),
            ["time limit", "so far"],
        ),
        (program("pass"), ["proportions.tsv"]),
        ({"method": "program", "command": ["no-such-program; touch x"]}, ["could not be started"]),
        (
            program(
                "import os, sys; sys.exit(str(sorted(os.listdir(sys.argv[-1])))"
                " + open(sys.argv[-1] + '/settings.json').read())",
                needs="cells",
                params={"k": [1, "$x"]},
            ),
            ["['bulk.tsv', 'cells.mtx', 'cells.tsv', 'genes.tsv', 'markers.tsv', 'profiles.tsv', 's", '[1, "$x"]'],
        ),
    ],
)
def test_a_failing_program_keeps_its_stderr(tmp_path, entry, expected):
    run_here(simulated([entry]), tmp_path)
    [(status, message)] = ask(tmp_path, "SELECT status, message FROM runs")
    assert status == "failed" and all(part in message for part in expected), message


def test_a_cibersortx_result_file_is_scored_like_any_run(tmp_path):
    ours = deconvdb.deconvolve(FIXTURE / "bulk.tsv.gz", FIXTURE / "signature.tsv", "nnls").proportions
    table = (
        ours.rename({"sample": "Mixture"}).reverse().with_columns(**{"P-value": 9999, "Correlation": 0.9, "RMSE": 0.4})
    )
    table.write_csv(tmp_path / "all.csv")
    table.head(15).write_csv(tmp_path / "some.csv")
    entries = [{"method": name, "estimates": tmp_path / f"{name}.csv"} for name in ("all", "some")]
    run_here(measured(["nnls", *entries]), tmp_path / "db")
    errors = dict(ask(tmp_path / "db", RMSD))
    assert errors["all"] == pytest.approx(errors["nnls"])
    assert ask(tmp_path / "db", "SELECT DISTINCT cell_type FROM estimates ORDER BY 1") == [
        (n,) for n in ours.columns[1:]
    ]
    assert ask(tmp_path / "db", "SELECT DISTINCT method, sample FROM estimates WHERE estimate IS NULL") == [
        ("some", "S01")
    ]


def test_exported_mixtures_are_those_that_the_methods_see(cli, tmp_path):
    (tmp_path / "spec.json").write_text(json.dumps(simulated()))
    assert cli("export", "spec.json", "--out", "files").status == 0
    elsewhere = deconvdb.deconvolve("files/1/bulk.tsv", "files/1/signature.tsv", "nnls").proportions
    run_here(simulated(), "db")
    here = ask("db", "SELECT estimate FROM estimates ORDER BY sample, cell_type")
    np.testing.assert_allclose(elsewhere.select(pl.exclude("sample")).to_numpy().ravel(), np.ravel(here), atol=1e-9)
