"""Opening, sharing and keeping up a catalogue."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import deconvdb
from deconvdb.catalog import upkeep
from deconvdb.catalog.database import select
from deconvdb.catalog.queries import canned
from deconvdb.catalog.store import Store
from deconvdb.catalog.tables import TABLES
from deconvdb.errors import CatalogError, InputError
from tests.specs import all_estimates, ask, method_file, run_here, simulated

FORMAT_1 = Path(__file__).parent / "format1"
VIEWS = ("runs", "estimates", "metrics", "signature_genes", "diagnostics")


@pytest.fixture
def db(tmp_path):
    """Two experiments that share their nnls run."""
    run_here(simulated(["nnls", "music"], "first"), tmp_path / "results")
    run_here(simulated(["nnls", "fardeep"], "second"), tmp_path / "results")
    return tmp_path / "results"


def everything(db):
    return [ask(db, f"SELECT * FROM {view} ORDER BY ALL") for view in VIEWS]


def stored_file(db, table):
    return max((db / "data").glob(f"{table}-*"), key=lambda path: path.stat().st_mtime_ns)


def test_views_have_the_same_types_when_empty_and_never_hold_nan(db, tmp_path):
    for view in (*VIEWS, *(f"stored.{table}" for table in TABLES)):
        columns = ask(db, f"SELECT column_name, column_type FROM (DESCRIBE {view})")
        assert columns == ask(tmp_path / "empty", f"SELECT column_name, column_type FROM (DESCRIBE {view})")
        assert view not in VIEWS or {"run_id", "experiment", "scenario", "method"} <= dict(columns).keys()
        for name in (name for name, kind in columns if kind == "DOUBLE"):
            assert ask(db, f'SELECT * FROM {view} WHERE NOT isfinite("{name}")') == []
    assert not (tmp_path / "empty").exists()


@pytest.mark.parametrize("name", ["run_id=x [1] o'k", "a,b*"])
def test_a_copy_in_an_odd_folder_stands_alone(db, tmp_path, monkeypatch, name):
    before = all_estimates(db)
    copy = db.rename(tmp_path / name)
    assert all_estimates(copy) == before
    run_here(simulated(["nnls", "music"], "third", replicates=2), copy)
    upkeep.compact(Store(copy))
    assert Store(copy).tidy() == []
    monkeypatch.chdir(copy)
    with duckdb.connect("catalog.duckdb", read_only=True) as client:
        assert client.sql("SELECT * FROM estimates ORDER BY ALL").fetchall() == all_estimates(copy)


@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO '{}'",
        "WITH t AS (COPY (SELECT 1) TO '{}') SELECT * FROM t",
        "SELECT 1; COPY (SELECT 1) TO '{}'",
        "SELECT 1'); COPY (SELECT 1) TO '{}'; --",
        "DELETE FROM runs",
    ],
)
def test_sql_cannot_change_stored_results(db, sql):
    before = everything(db)
    with pytest.raises(InputError):
        select(deconvdb.connect(db), sql.format(stored_file(db, "estimates")))
    assert everything(db) == before


def test_an_open_shell_blocks_nothing_and_is_mentioned(db, cli):
    hold = "import duckdb, sys; c = duckdb.connect('catalog.duckdb'); print(flush=True); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", hold], cwd=db, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        assert run_here(simulated(["dtangle"], "third"), db).succeeded
        files = set((db / "data").iterdir())
        status, _, err = cli("db", "compact", "--purge")
        assert status == 0 and "another program has it open" in err and files < set((db / "data").iterdir())
    assert cli("db", "check") == (0, "", f"{db} is whole.\n")


def test_compaction_changes_no_row_and_spares_readers_and_writers(db, monkeypatch):
    before, reader, rewrite = everything(db), deconvdb.connect(db), upkeep._rewrite

    def with_a_writer_meanwhile(*arguments):
        monkeypatch.setattr(upkeep, "_rewrite", rewrite)
        run_here(simulated(["dtangle"], "third"), db)
        return rewrite(*arguments)

    monkeypatch.setattr(upkeep, "_rewrite", with_a_writer_meanwhile)
    assert upkeep.compact(Store(db)) >= 4
    Store(db).tidy()
    assert reader.sql("SELECT * FROM estimates ORDER BY ALL").fetchall() == before[1]
    assert ask(db, "SELECT method FROM runs WHERE experiment = 'third'") == [("dtangle",)]
    upkeep.remove(Store(db), "third")
    upkeep.compact(Store(db))
    Store(db).tidy(grace=0)
    assert everything(db) == before and len(list((db / "data").glob("estimates-*"))) == 1


@pytest.mark.parametrize("damage", ["missing", "cut", "flipped"])
def test_check_names_damage_and_run_recomputes_it(db, cli, damage):
    before, path = all_estimates(db), stored_file(db, "estimates")
    content = path.read_bytes()
    path.unlink()
    if damage != "missing":
        path.write_bytes(content[:99] if damage == "cut" else content[:99] + bytes([content[99] ^ 1]) + content[100:])
    if damage != "flipped":
        assert "db check" in cli("query", "leaderboard").err
    status, out, _ = cli("db", "check")
    assert status == 1 and path.name in out
    assert ask(db, "SELECT experiment FROM experiments WHERE NOT complete") == [("second",)]
    assert run_here(simulated(["nnls", "fardeep"], "second"), db).computed == 1
    assert all_estimates(db) == before and cli("db", "check").status == 0


@pytest.mark.parametrize("table", ["members", "revisions"])
def test_a_lost_revision_does_not_bring_back_the_one_before(db, cli, table):
    edited = simulated(name="first", simulate={"samples": 5})
    run_here(edited, db)
    before = all_estimates(db)
    stored_file(db, table).unlink()
    assert cli("db", "check").status == 1
    for _ in range(2):
        assert ask(db, "SELECT DISTINCT experiment FROM estimates") == [("second",)]
        assert "first is incomplete" in cli("query", "leaderboard").err
        run_here(simulated(["nnls", "fardeep"], "second"), db)
    assert run_here(edited, db).computed == 0 and all_estimates(db) == before


def test_merge_never_shows_a_revision_that_both_had_superseded(db, tmp_path, cli):
    before, other = all_estimates(db), tmp_path / "other"
    run_here(simulated(name="first", simulate={"samples": 5}), other)
    run_here(simulated(["nnls", "music"], "first"), other)
    assert "1 revisions" in cli("db", "merge", other).err and "0 revisions" in cli("db", "merge", other).err
    assert all_estimates(db) == before
    assert ask(db, "SELECT count(*) FROM all_estimates WHERE experiment = 'first' AND revision = 2") == [(20,)]


def test_a_file_that_comes_back_counts_again(db, cli):
    before, path = everything(db), stored_file(db, "metrics")
    away = path.rename(db / "away")
    assert cli("db", "check").status == 1
    away.rename(path)
    assert cli("db", "check").status == 0 and everything(db) == before


def test_remove_spares_shared_runs(db, cli):
    assert cli("db", "remove", "frist").status == 2
    second = [[row for row in rows if row[1] == "second"] for rows in everything(db)]
    assert cli("db", "remove", "first", "--purge").status == 0
    assert everything(db) == second
    assert duckdb.sql(f"SELECT count(DISTINCT run_id) FROM '{db}/data/estimates-*.parquet'").fetchall() == [(2,)]


def test_merge_adds_what_is_lacking_once(db, tmp_path, cli):
    other, failing = tmp_path / "other", method_file(tmp_path, "fails", "1 / 0")
    run_here(simulated(["nnls", "dtangle", failing], "first"), other)
    run_here(simulated(["nnls", "fardeep"], "second"), other)
    assert "added 1 runs and 1 revisions" in cli("db", "merge", other).err
    assert "added 0 runs and 0 revisions" in cli("db", "merge", other).err
    assert all_estimates(db) == all_estimates(other)
    assert ask(db, "SELECT count(*) FROM stored.runs UNION ALL SELECT count(*) FROM stored.failures") == [(4,), (1,)]
    assert ask(db, "SELECT experiment, revision FROM experiments ORDER BY 1") == [("first", 2), ("second", 1)]


def test_a_newer_format_and_a_lost_manifest_are_refused_untouched(db):
    manifest, files = db / "manifest.json", sorted((db / "data").iterdir())
    manifest.write_text(json.dumps({"format": 2}))
    with pytest.raises(CatalogError, match="format 2"):
        run_here(simulated(), db)
    manifest.unlink()
    with pytest.raises(CatalogError, match="no manifest"):
        run_here(simulated(), db)
    assert sorted((db / "data").iterdir()) == files


def test_a_catalogue_of_format_1_opens_whole_and_takes_more(tmp_path):
    db = shutil.copytree(FORMAT_1, tmp_path / "db")
    expected = json.loads((FORMAT_1 / "expected.json").read_text())
    run_here(simulated(name="new"), db)
    assert upkeep.check(Store(db)) == [] and upkeep.compact(Store(db)) > 0
    connection = deconvdb.connect(db, "format 1")
    for sql, rows in expected.items():
        assert [list(row) for row in connection.sql(sql).fetchall()] == rows, sql
    for query in canned().values():
        select(connection, query.sql)
