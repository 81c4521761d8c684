"""Small specs, and ways to run them and look at the catalogue."""

import json
import subprocess
import sys
import time

import deconvdb
from deconvdb.catalog.manifest import catalog_folder
from deconvdb.runner.execute import execute
from deconvdb.runner.pools import InlinePool
from deconvdb.runner.watcher import Watcher
from deconvdb.spec.plan import plan_spec
from tests.inputs import FIXTURE

TISSUE = {"kind": "synthetic", "genes": 300, "cell_types": 4, "donors": 4, "cells_per_type": 10}
METHOD_FILE = """
import os, pathlib, signal, time
import numpy as np
from deconvdb import Estimate, Method, Needs, UnsuitableError

HERE = pathlib.Path(__file__).parent

def estimate(bulk, reference, params, context):
    values = np.ones((len(reference.cell_types), len(bulk.samples)))
{body}
    return Estimate.shares(reference.cell_types, values)

METHOD = Method("mine", estimate)
"""


def simulated(methods=("nnls",), name="test", simulate=None, **scenario):
    simulate = {"cells": "tissue", "samples": 12, "cells_per_sample": 100} | (simulate or {})
    scenarios = [{"name": "mixed", "simulate": simulate} | scenario]
    return {"name": name, "datasets": {"tissue": dict(TISSUE)}, "scenarios": scenarios, "methods": list(methods)}


def measured(methods=("nnls",), name="test", **scenario):
    datasets = {
        "bulk": {"kind": "bulk", "path": str(FIXTURE / "bulk.tsv.gz"), "truth": str(FIXTURE / "proportions.tsv")},
        "signature": {"kind": "signature", "path": str(FIXTURE / "signature.tsv")},
    }
    scenarios = [{"name": "fixture", "bulk": "bulk", "reference": "signature"} | scenario]
    return {"name": name, "datasets": datasets, "scenarios": scenarios, "methods": list(methods)}


def method_file(folder, name, body):
    """A spec's entry for a method that runs these lines and then guesses equal shares."""
    path = folder / f"{name}.py"
    path.write_text(METHOD_FILE.format(body="\n".join(f"    {line}" for line in body.splitlines())))
    return {"method": name, "file": str(path)}


def run_here(spec, db):
    """Like `deconvdb.run`, without the second that a worker process takes to start."""
    return execute([plan_spec(spec, allow_code=True)], catalog_folder(db), lambda _: InlinePool(), Watcher(), 1)[0]


def start(spec, folder, *options):
    """`deconvdb run` in a process of its own, on the catalogue `folder / "db"`."""
    (path := folder / f"{spec['name']}.json").write_text(json.dumps(spec))
    command = [sys.executable, "-m", "deconvdb", "run", path, "--db", folder / "db", "--allow-code", *options]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def ask(db, sql):
    with deconvdb.connect(db) as connection:
        return connection.sql(sql).fetchall()


def all_estimates(db):
    return ask(db, "SELECT * FROM estimates ORDER BY ALL")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
