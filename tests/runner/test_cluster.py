"""A real Dask scheduler and two workers, on the loopback address."""

import json
import socket
import subprocess
import sys

import pytest

import deconvdb
from tests.specs import all_estimates, method_file, simulated, start, wait_until


@pytest.fixture
def cluster(tmp_path):
    """The scheduler's address, and the workers' processes by pid."""

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    details = tmp_path / "scheduler.json"
    processes = [dask("scheduler", "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", details)]
    try:
        wait_until(lambda: details.exists() and details.read_text().rstrip().endswith("\n}"))
        address = json.loads(details.read_text())["address"]
        options = ("--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0")
        processes += [dask("worker", address, *options) for _ in range(2)]
        yield address, {process.pid: process for process in processes[1:]}
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_gives_the_local_estimates_also_when_a_worker_is_killed(tmp_path, cluster):
    address, workers = cluster
    body = "(HERE / f'{os.getppid()}.busy').touch()\nwhile not (HERE / 'go').exists(): time.sleep(0.02)"
    spec = simulated(["nnls", "music", method_file(tmp_path, "waits", body)], replicates=6)
    with start(spec, tmp_path, "--scheduler", address) as runner:
        wait_until(lambda: len(list(tmp_path.glob("*.busy"))) == 2)
        workers[int(next(tmp_path.glob("*.busy")).stem)].kill()
        (tmp_path / "go").touch()
        assert "18 ok, 0 skipped, 0 failed" in runner.communicate(timeout=120)[1]
    deconvdb.run(spec, tmp_path / "local", allow_code=True)
    assert all_estimates(tmp_path / "db") == all_estimates(tmp_path / "local")


def test_an_absent_scheduler_is_bad_input_and_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr("deconvdb.runner.pools._CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(deconvdb.InputError, match="Cannot reach"):
            deconvdb.run(simulated(), tmp_path / "db", scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")
    assert not (tmp_path / "db").exists()
