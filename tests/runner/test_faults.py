"""One fault costs one run, and nothing that was finished is lost."""

import errno
import os
import shutil
import signal

import pytest

import deconvdb
from benchmarks.kills import kill_repeatedly
from deconvdb.catalog import manifest
from deconvdb.errors import CatalogError
from tests.inputs import FIXTURE
from tests.specs import all_estimates, ask, measured, method_file, run_here, simulated, start, wait_until

OUTCOMES = "SELECT method, status, message FROM runs"
WAIT_FOR_GO = "(HERE / 'started').write_text(str(os.getpid()))\nwhile not (HERE / 'go').exists(): time.sleep(0.02)"


def test_an_error_a_death_and_a_time_limit_each_fail_one_run(tmp_path):
    methods = [
        method_file(tmp_path, "raises", "print('noise')\nif not (HERE / 'mended').exists(): 1 / 0"),
        method_file(tmp_path, "dies", "os.kill(os.getpid(), signal.SIGKILL)"),
        method_file(tmp_path, "hangs", "time.sleep(600)") | {"time_limit": 0.3},
        method_file(tmp_path, "misshapen", "values = values.T"),
        "nnls",
    ]
    summary = deconvdb.run(simulated(methods), tmp_path / "db", jobs=1, allow_code=True)
    assert summary.statuses == {"failed": 4, "ok": 1} and not summary.succeeded
    messages = {method: message for method, _, message in ask(tmp_path / "db", OUTCOMES)}
    assert "ZeroDivisionError" in messages["raises"] and "raises.py" in messages["raises"]
    assert "killed" in messages["dies"] and "time limit of 0.3 s" in messages["hangs"]
    assert "shape" in messages["misshapen"]

    (tmp_path / "mended").touch()
    again = run_here(simulated([methods[0], methods[3], "nnls"]), tmp_path / "db")
    assert again.computed == 2
    statuses = sorted(row[:2] for row in ask(tmp_path / "db", OUTCOMES))
    assert statuses == [("misshapen", "failed"), ("nnls", "ok"), ("raises", "ok")]


def test_an_input_that_changes_fails_its_run(tmp_path):
    spec = measured(["nnls", method_file(tmp_path, "edits", "open(HERE / 's.tsv', 'a').write('\\n')")])
    spec["datasets"]["signature"]["path"] = shutil.copy(FIXTURE / "signature.tsv", tmp_path / "s.tsv")
    run_here(spec, tmp_path / "db")
    assert sorted(ask(tmp_path / "db", OUTCOMES)) == [
        ("edits", "failed", "s.tsv changed during the run"),
        ("nnls", "ok", None),
    ]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_finished_work_and_stops_the_workers(tmp_path, stop):
    spec = simulated(["nnls", method_file(tmp_path, "waits", WAIT_FOR_GO)])
    with start(spec, tmp_path, "--jobs", "1") as process:
        wait_until(lambda: (tmp_path / "started").exists() and (tmp_path / "started").read_text())
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "started").read_text()), 0)
    assert ask(tmp_path / "db", "SELECT method, complete FROM runs") == [("nnls", False)]
    (tmp_path / "go").touch()
    assert run_here(spec, tmp_path / "db").computed == 1
    assert ask(tmp_path / "db", "SELECT DISTINCT complete FROM runs") == [(True,)]


def test_report_27_a_killed_run_resumes_from_its_finished_chunks(tmp_path):
    body = """
def solve(chunk):
    with open(HERE / 'solved', 'a') as log: log.write(f'{chunk.shape[1]} ')
    if chunk.shape[1] < 256 and not (HERE / 'go').exists(): os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.06)
    return {'values': chunk[:4] + 1}
values = context.map_samples(solve, bulk.values)['values']"""
    spec = simulated([method_file(tmp_path, "chunked", body)], simulate={"samples": 600})
    assert deconvdb.run(spec, tmp_path / "db", jobs=1, allow_code=True).statuses == {"failed": 1}
    (tmp_path / "go").touch()
    assert run_here(spec, tmp_path / "db").succeeded
    assert (tmp_path / "solved").read_text().split() == ["256", "256", "88", "88"]
    assert not any((tmp_path / "db" / "partial").iterdir())
    assert deconvdb.run(spec, tmp_path / "whole", jobs=2, allow_code=True).succeeded
    assert all_estimates(tmp_path / "db") == all_estimates(tmp_path / "whole")


@pytest.mark.parametrize("writes_before_full", [0, 2, 4, 10])
def test_a_full_disk_is_a_clear_error_and_leaves_the_catalogue_whole(tmp_path, monkeypatch, writes_before_full):
    run_here(simulated(name="earlier"), tmp_path)
    before, room = all_estimates(tmp_path), iter(range(writes_before_full))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(CatalogError, match="No space left"):
        patch.setattr(manifest.os, "fsync", fsync)
        run_here(simulated(["music"]), tmp_path)
    assert all_estimates(tmp_path) == before
    assert run_here(simulated(["music"]), tmp_path).computed == 1


def test_two_runners_store_each_run_once(tmp_path):
    slow = method_file(tmp_path, "slow", "(HERE / f'{os.getpid()}.here').touch()\n" + WAIT_FOR_GO)
    runners = [start(simulated([slow, "nnls"], name, replicates=5), tmp_path, "--jobs", "1") for name in "ab"]
    wait_until(lambda: len(list(tmp_path.glob("*.here"))) == 2)
    (tmp_path / "go").touch()
    for runner in runners:
        with runner:
            assert (runner.communicate(timeout=120), runner.returncode)[1] == 0
    assert ask(tmp_path / "db", "SELECT count(*), count(DISTINCT run_id) FROM stored.runs") == [(10, 10)]
    assert len(all_estimates(tmp_path / "db")) == 2 * 10 * 48


def test_kills_at_random_moments_lose_and_double_nothing(tmp_path):
    outcome = kill_repeatedly(tmp_path, kills=6, seed=1)
    assert outcome["kills"] == 6 and outcome["faults"] == 0
