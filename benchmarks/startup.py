"""Wall time of the light commands, against a bare import of DuckDB in the same run."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.commands import DECONVDB, timed


def measure() -> list[dict]:
    with TemporaryDirectory() as folder:
        db = ("--db", Path(folder) / "db")
        first = timed(DECONVDB, "run", "quickstart", *db).seconds
        commands = {
            'python -c "import duckdb"': (sys.executable, "-c", "import duckdb"),
            "deconvdb --help": (DECONVDB, "--help"),
            'deconvdb sql "select 1"': (DECONVDB, "sql", "select 1", *db),
            "deconvdb query leaderboard": (DECONVDB, "query", "leaderboard", *db),
            "deconvdb methods": (DECONVDB, "methods"),
            "deconvdb validate quickstart": (DECONVDB, "validate", "quickstart"),
            "deconvdb run quickstart, all stored": (DECONVDB, "run", "quickstart", *db),
        }
        seconds = {name: timed(*command, repeats=7).seconds for name, command in commands.items()}
        seconds["deconvdb run quickstart, first time"] = first
        seconds["deconvdb report, quickstart"] = timed(DECONVDB, "report", "--out", Path(folder) / "out", *db).seconds
    bare = next(iter(seconds.values()))
    return [{"command": name, "seconds": each, "ratio": round(each / bare, 1)} for name, each in seconds.items()]
