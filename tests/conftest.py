import os
import signal
import sys
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

for name in ("DECONVDB_DB", "DECONVDB_DATA", "DECONVDB_MIRROR"):
    os.environ.pop(name, None)


@pytest.fixture(autouse=True, scope="session")
def _own_download_cache(tmp_path_factory):
    os.environ["DECONVDB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in the test's own folder."""
    from deconvdb.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["deconvdb", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Ran(stopped.value.code, *capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
