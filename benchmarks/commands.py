"""Time a command from outside, with the peak memory of its largest process."""

import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# A child starts with its parent's peak, so the command is started from a new, small interpreter.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
seconds = time.perf_counter() - start
print(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(status)
"""
DECONVDB = Path(sys.executable).with_name("deconvdb")


class Timed(NamedTuple):
    seconds: float
    peak_mb: int


def timed(*command: object, repeats: int = 1, allowed: tuple[int, ...] = (0,)) -> Timed:
    """Wall time, the best of `repeats`. An exit status that is not `allowed` is an error."""
    outcomes = []
    for _ in range(repeats):
        ran = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, command)], capture_output=True, text=True)
        if ran.returncode not in allowed:
            raise RuntimeError(ran.stderr)
        seconds, peak = map(float, ran.stdout.split())
        outcomes.append(Timed(round(seconds, 3), round(peak / 1e6)))
    return min(outcomes)


def timed_run(spec: dict, db: Path, *options: object, repeats: int = 1) -> Timed:
    """`deconvdb run` of a spec, which is written beside the catalogue."""
    (path := db.with_suffix(".json")).write_text(json.dumps(spec))
    return timed(DECONVDB, "run", path, "--db", db, *options, repeats=repeats)
