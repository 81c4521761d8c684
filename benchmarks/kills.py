"""Kill `run` and `db compact` with SIGKILL at random moments, and look for lost, partial or doubled runs."""

import json
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import deconvdb
from deconvdb.catalog import upkeep
from deconvdb.catalog.store import Store

SAMPLES, TYPES = 10, 4
SPEC = {
    "name": "kills",
    "datasets": {"tissue": {"kind": "synthetic", "genes": 300, "cell_types": TYPES, "donors": 4}},
    "scenarios": [{"name": "mixed", "simulate": {"cells": "tissue", "samples": SAMPLES}, "replicates": 30}],
    "methods": ["nnls", "music"],
}
# The real command, but committing all the time and joining nothing, so that most kills land in a commit.
COMMAND = """
from deconvdb.catalog import upkeep, writer
from deconvdb.cli.main import main
writer._FLUSH_SECONDS, upkeep._MANY_BATCHES = 0, 10**6
main()
"""
FAULTS = f"""
SELECT run_id FROM (
    SELECT run_id, 'runs' AS source FROM stored.runs UNION ALL SELECT run_id, 'estimates' FROM stored.estimates
    UNION ALL SELECT run_id, 'scores' FROM stored.scores UNION ALL SELECT run_id, 'genes' FROM stored.signature_genes
) GROUP BY run_id
HAVING count_if(source = 'runs') <> 1 OR count_if(source = 'estimates') <> {SAMPLES * TYPES}
    OR count_if(source = 'scores') <> 2 OR count_if(source = 'genes') = 0
"""


def kill_repeatedly(folder: Path, kills: int, seed: int) -> dict:
    """Each round kills a run twice and a compaction once, then resumes and compares with an undisturbed run."""
    rng, spec = random.Random(seed), folder / "spec.json"
    spec.write_text(json.dumps(SPEC))
    deconvdb.run(spec, folder / "undisturbed")
    expected = _rows(folder / "undisturbed", "FROM estimates ORDER BY ALL")
    counts = {"kills": 0, "in_compaction": 0, "faults": 0}
    while counts["kills"] < kills:
        db = folder / "db"
        for command, writes in ((["run", spec], 150), (["run", spec], 150), (["db", "compact", "--purge"], 10)):
            before = set(_rows(db, "SELECT run_id FROM stored.runs"))
            if counts["kills"] < kills and _kill(
                [*command, "--db", db], db, rng.randint(1, writes), rng.random() / 100
            ):
                counts["kills"] += 1
                counts["in_compaction"] += command[0] == "db"
            lost = before - set(_rows(db, "SELECT run_id FROM stored.runs"))
            counts["faults"] += len(lost) + len(_rows(db, FAULTS)) + len(upkeep.check(Store(db)))
        deconvdb.run(spec, db)
        counts["faults"] += (_rows(db, "FROM estimates ORDER BY ALL") != expected) + len(Store(db).tidy())
        shutil.rmtree(db)
    return counts


def _kill(arguments: list, db: Path, after_files: int, delay: float) -> bool:
    """Kill the command a moment after it has begun this many files. False if it ended first."""
    target = len(list(db.glob("data/*"))) + after_files
    command = [sys.executable, "-c", COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and len(list(db.glob("data/*"))) < target:
            time.sleep(0.002)
        time.sleep(delay)
        process.kill()
    return process.returncode < 0


def _rows(db: Path, sql: str) -> list[tuple]:
    with deconvdb.connect(db) as connection:
        return connection.sql(sql).fetchall()


def measure() -> list[dict]:
    with TemporaryDirectory() as folder:
        return [kill_repeatedly(Path(folder), kills=50, seed=0)]
