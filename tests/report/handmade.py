"""A catalogue written row by row, so that a query's answer can be worked out on paper."""

import json
from collections import defaultdict

from deconvdb.catalog.database import connect, select
from deconvdb.catalog.queries import canned
from deconvdb.catalog.rows import Rows, to_parquet
from deconvdb.catalog.store import Store
from deconvdb.catalog.tables import MEMBERSHIP

_JSON = ("grid", "tags", "published", "settings", "params", "inputs", "versions")


class Handmade:
    def __init__(self, folder):
        self.folder = folder
        self.tables = defaultdict(list)

    def run(self, label, rmsd=None, scenario="s", **given):
        """Add a run and return its id. It is scored if `rmsd` or `mean_type_r` is given."""
        scored = rmsd is not None or "mean_type_r" in given
        row = {
            "experiment": "e",
            "revision": 1,
            "run_id": f"run {len(self.tables['members'])}",
            "scenario": scenario,
            "variant": ", ".join(f"{key}={value}" for key, value in given.get("grid", {}).items()),
            "replicate": 1,
            "method": label,
            "label": label,
            "reference_free": False,
            "grid": {},
            "settings": {},
            "status": "ok",
            "output": "cell",
            "calibrated": False,
            "basis": "cell" if scored else None,
            "ranked": True,
            "rmsd": rmsd,
            "ranked_rmsd": rmsd,
            "pearson": 0.9,
            "mean_type_r": 0.5,
            "null_rmsd": 0.2,
            "null_pearson": 0.7,
            "scored": 1.0,
        } | given
        row |= {key: json.dumps(row[key]) for key in _JSON if key in row}
        self.tables["members"].append(row)
        if all(each["run_id"] != row["run_id"] for each in self.tables["runs"]):
            self.tables["failures" if row["status"] == "failed" else "runs"].append(row)
            if scored:
                self.tables["scores"].append(row)
        return row["run_id"]

    def add(self, table, run_id, **row):
        self.tables[table].append({"run_id": run_id, **row})

    def shares(self, run_id, estimates, truths=None):
        """Each argument maps a cell type to its values, one a sample."""
        for cell_type, values in estimates.items():
            for sample, estimate in enumerate(values):
                truth = truths[cell_type][sample] if truths and cell_type in truths else None
                self.add(
                    "estimates", run_id, sample=f"m{sample}", cell_type=cell_type, estimate=estimate, truth_cell=truth
                )

    def save(self):
        revisions = sorted({(row["experiment"], row["revision"]) for row in self.tables["members"]})
        self.tables["revisions"] = [{"experiment": name, "revision": number} for name, number in revisions]
        files = {
            table: to_parquet(table, [Rows(1, row) for row in rows]) for table, rows in self.tables.items() if rows
        }
        store = Store(self.folder)
        with store.edit() as batches:
            parts = [{name: files[name] for name in files if (name in MEMBERSHIP) == side} for side in (True, False)]
            batches[:] = [store.write_batch(part) for part in parts if part]
        return self.folder

    def ask(self, query, columns):
        """Some columns of a canned query, with numbers rounded to six decimals."""
        with connect(self.save()) as connection:
            names, rows = select(connection, canned()[query].sql)
        picked = [[row[names.index(column)] for column in columns.split()] for row in rows]
        return [tuple(round(value, 6) if isinstance(value, float) else value for value in row) for row in picked]
