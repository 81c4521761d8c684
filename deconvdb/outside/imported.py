"""Estimates computed elsewhere, read as if a method had returned them."""

from pathlib import Path
from typing import Any

import numpy as np

from deconvdb.arrays import Names
from deconvdb.data.tables import Bulk
from deconvdb.interface.estimate import Estimate, Output
from deconvdb.interface.method import Method, Needs

# Columns that CIBERSORT and CIBERSORTx put beside the cell types, and the diagnostics that they become.
_STATISTICS = {"p-value": "p_value", "correlation": "correlation", "rmse": "rmse", "absolute score": "absolute_score"}
# Shares of 1 never add up to this.
_LEAST_PERCENT = 5


def imported_method(name: str, path: Path, reference_free: bool, output: Output) -> Method:
    def estimate(bulk: Bulk, *_: Any) -> Estimate:
        return read_estimates(path, bulk.samples, output)

    return Method(name, estimate, output=output, needs=Needs("none" if reference_free else "given"))


def read_estimates(path: Path, samples: Names, output: Output) -> Estimate:
    """A table of samples x types, or its transpose. Shares in percent become shares of 1; scores stay as they are."""
    from deconvdb.data.read import read_sample_table

    table = read_sample_table(path, samples)
    headings = [heading.lower().replace(".", "-").partition(" (")[0] for heading in table.cell_types]
    is_type = np.array([heading not in _STATISTICS for heading in headings])
    values = table.values[is_type]
    totals = values.sum(axis=0)[np.isfinite(values).all(axis=0)]
    is_score = output == "score" or "absolute score" in headings
    in_percent = not is_score and _LEAST_PERCENT < totals.max(initial=0) < 101
    return Estimate(
        table.cell_types[is_type],
        values / 100 if in_percent else values,
        output="score" if is_score else None,
        reasons=dict.fromkeys(np.flatnonzero(np.isnan(values).any(axis=0)).tolist(), f"has no values in {path.name}"),
        diagnostics={_STATISTICS[h]: row for h, row in zip(headings, table.values, strict=True) if h in _STATISTICS},
        notes=[f"{path.name} was read as percent."] if in_percent else [],
    )
