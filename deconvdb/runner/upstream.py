"""Stored estimates, back in the form that a method takes."""

from typing import TYPE_CHECKING

import numpy as np

from deconvdb.interface.estimate import Estimate

if TYPE_CHECKING:
    import polars as pl


def estimates_by_run(runs: "pl.DataFrame", estimates: "pl.DataFrame") -> dict[str, Estimate]:
    """From rows of the stored `runs` and `estimates` tables. Types and samples are sorted."""
    outputs = dict(runs.select("run_id", "output").iter_rows())
    found = {}
    for (run_id,), rows in estimates.sort("cell_type", "sample").partition_by("run_id", as_dict=True).items():
        cell_types = np.array(rows["cell_type"].unique(maintain_order=True).to_list())
        values = rows["estimate"].to_numpy().reshape(len(cell_types), -1)
        found[run_id] = Estimate(cell_types, values, output=outputs[run_id])
    return found
