"""The commands around a spec, as a user types them."""

import csv
import io
import json
import subprocess
import sys

from deconvdb.interface.registry import method_names
from tests.specs import measured, method_file, simulated


def test_from_init_to_tables(cli, tmp_path):
    assert cli("init").status == 0 and cli("init").status == 2
    assert (tmp_path / json.loads((tmp_path / "spec.json").read_text())["$schema"]).exists()
    assert cli("validate", "spec.json").status == 0
    assert {row["action"] for row in json.loads(cli("run", "spec.json", "--dry-run", "--format", "json").out)} == {
        "run"
    }
    assert not (tmp_path / "results").exists()

    status, out, err = cli("run", "spec.json")
    assert status == 0 and "music" in out and "0 already stored" in err
    assert " 0 runs computed" in cli("run", "spec.json").err
    assert "leaderboard" in cli("query").out
    rows = list(csv.DictReader(io.StringIO(cli("query", "leaderboard", "--format", "csv").out)))
    assert float(rows[0]["rmsd"]) < float(rows[-1]["rmsd"])
    assert cli("sql", "SELECT count(DISTINCT variant) AS n FROM runs;", "--format", "tsv").out == "n\n3\n"
    assert "'leaderboard'" in cli("query", "leaderbord").err
    assert "'quickstart'" in cli("query", "leaderboard", "--experiment", "quick").err


def test_exit_statuses(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("DECONVDB_DB", "elsewhere")
    assert cli("query", "leaderboard").status == cli("report").status == cli("run", "absent.json").status == 2
    assert cli("sql", "SELEC").status == 2
    (tmp_path / "skipped.json").write_text(json.dumps(measured(["music"])))
    assert cli("run", "skipped.json").status == 1
    (tmp_path / "failed.json").write_text(json.dumps(simulated(["nnls", method_file(tmp_path, "bad", "1 / 0")])))
    status, out, err = cli("run", "failed.json", "--allow-code")
    assert status == 1 and "nnls" in out and "ZeroDivisionError" in err and "supersedes" in err
    assert (tmp_path / "elsewhere" / "manifest.json").exists()
    assert "another of these specs" in cli("run", "skipped.json", "failed.json", "--allow-code").err


def test_text_stays_text(cli, tmp_path):
    name = "[/b] '; DROP VIEW runs; -- \x1b[2J"
    (tmp_path / "spec.json").write_text(json.dumps(simulated(name=name)))
    assert "\x1b" not in cli("run", "spec.json").err
    out = cli("sql", "SELECT experiment FROM runs", "--experiment", name, "--format", "json").out
    assert json.loads(out) == [{"experiment": name}]


def test_listings(cli):
    assert [row["name"] for row in json.loads(cli("methods", "--format", "json").out)] == method_names()
    assert "quantile_normalize" in cli("methods", "cibersort").out
    sets = {row["id"]: row for row in json.loads(cli("datasets", "--format", "json").out)}
    assert "Darmanis" in sets["brain_darmanis"]["citation"] and sets["LM22"]["source"] == "your copy"


def test_light_commands_import_no_numerics(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "deconvdb", "sql", "SELECT 1"]
    imported = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr.split()
    assert "duckdb" in imported and not {"numpy", "polars", "scipy", "pandas"} & set(imported)
