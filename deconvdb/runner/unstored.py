"""Compute a run in this process and keep nothing: the path for a caller who names no catalogue."""

from functools import partial
from typing import TYPE_CHECKING

from deconvdb.catalog.rows import Result, to_frame, with_columns
from deconvdb.compute.preflight import check_cases
from deconvdb.compute.problem import Workshop
from deconvdb.compute.run import compute
from deconvdb.interface.estimate import Estimate
from deconvdb.runner.chunks import ChunkMap
from deconvdb.runner.upstream import estimates_by_run
from deconvdb.runner.watcher import Watcher
from deconvdb.spec.plan import Run

if TYPE_CHECKING:
    import polars as pl


def compute_unstored(run: Run, cores: int, watcher: Watcher) -> Result:
    check_cases([run.case])
    workshop = Workshop()
    upstream: dict[str, Estimate] = {}
    for each in (*run.upstream, run):
        chunks = ChunkMap(None, cores, partial(watcher.advanced, each.setup.label))
        result = compute(each, workshop, upstream, chunks)
        if result.status == "failed":
            break
        if result.status == "ok" and each is not run:
            found = estimates_by_run(rows_in(result, "runs"), rows_in(result, "estimates"))
            upstream[each.setup.choice.method] = found[each.run_id]
    return result


def rows_in(result: Result, table: str) -> "pl.DataFrame":
    """The rows that the result would add to one stored table."""
    return to_frame(table, [with_columns(rows, run_id=result.run_id) for rows in result.tables.get(table, ())])
