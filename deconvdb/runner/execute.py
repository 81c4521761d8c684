"""Execute plans: check the inputs, record the revision, compute what the catalogue lacks, and commit as it comes."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from deconvdb.catalog.manifest import read_manifest
from deconvdb.catalog.rows import Result
from deconvdb.catalog.store import Store
from deconvdb.catalog.upkeep import compact, set_damage_aside
from deconvdb.catalog.writer import ResultWriter, add_revision, stored_rows, stored_runs
from deconvdb.compute.outcome import outcome
from deconvdb.errors import InputError
from deconvdb.runner.chunks import partial_folder
from deconvdb.runner.membership import membership_tables
from deconvdb.runner.pools import Pool
from deconvdb.runner.schedule import Schedule, check_inputs, threads_per_run
from deconvdb.runner.tasks import Task
from deconvdb.runner.upstream import estimates_by_run
from deconvdb.runner.watcher import Watcher
from deconvdb.spec.plan import Plan, Run


@dataclass
class Summary:
    """How an experiment's distinct runs stand after `run`."""

    experiment: str
    revision: int
    computed: int = 0
    reused: int = 0
    statuses: Counter[str] = field(default_factory=Counter)
    """The number of runs that are `ok`, `skipped` and `failed`."""

    @property
    def succeeded(self) -> bool:
        return not self.statuses["failed"] and self.statuses["ok"] > 0


def statuses_in(folder: Path) -> dict[str, str]:
    """The status of every stored run, without writing anything."""
    return stored_runs(Store(folder), [batch for batch in read_manifest(folder) if not batch.wrong_sizes(folder)])


def execute(
    plans: list[Plan], folder: Path, open_pool: Callable[[int], Pool], watcher: Watcher, cores: int | None
) -> list[Summary]:
    """`open_pool` takes the number of runs to compute. `cores` is how many threads a run's chunks may use."""
    statuses = statuses_in(folder)
    lacking = [[run for run in plan.distinct().values() if run.run_id not in statuses] for plan in plans]
    with closing(_LazyPool(partial(open_pool, max(1, *map(len, lacking))))) as pool:
        samples = [_check(plan, runs, pool) for plan, runs in zip(plans, lacking, strict=True)]
        store = Store(folder)
        for note in set_damage_aside(store):
            watcher.note(note)
        try:
            summaries = [
                _Execution(plan, store, watcher).run(pool, most, cores)
                for plan, most in zip(plans, samples, strict=True)
            ]
            compact(store, only_if_cluttered=True)
        except KeyboardInterrupt:
            store.tidy()
            raise
    for note in store.tidy():
        watcher.note(note)
    return summaries


class _LazyPool:
    """No worker starts, and no cluster is called, for a plan that is stored already."""

    def __init__(self, open_pool: Callable[[], Pool]) -> None:
        self._open = open_pool
        self._pool: Pool | None = None

    def get(self) -> Pool:
        self._pool = self._pool or self._open()
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def _check(plan: Plan, runs: list[Run], pool: _LazyPool) -> int:
    cases = dict.fromkeys(run.case for run in runs if not run.skip)
    try:
        return check_inputs(pool.get(), cases) if cases else 0
    except InputError as error:
        raise plan.placed(error) from None


class _Execution:
    def __init__(self, plan: Plan, store: Store, watcher: Watcher) -> None:
        self.plan, self.store, self.watcher = plan, store, watcher
        self.revision, is_new = add_revision(store, plan.name, plan.digest(), partial(membership_tables, plan))
        if is_new and self.revision > 1:
            watcher.note(f"{plan.name}: revision {self.revision} supersedes revision {self.revision - 1}.")
        # Read after the revision is in place, since from then on `db remove` spares its runs.
        batches = read_manifest(store.folder)
        self.statuses = stored_runs(store, batches)
        self.writer = ResultWriter(store, batches, self._drop_chunks)

    def run(self, pool: _LazyPool, samples: int, cores: int | None) -> Summary:
        runs = self.plan.distinct()
        lacking = [run for run in runs.values() if run.run_id not in self.statuses]
        self.watcher.started(self.plan.name, len(lacking))
        self._record(outcome(run, "skipped", run.skip) for run in lacking if run.skip)
        self._compute([run for run in lacking if not run.skip and not run.upstream], pool, samples, cores)
        for run in (run for run in lacking if run.upstream):
            # Without a part that may yet succeed, the result would not be the one that the run's id stands for.
            if failed := [each.setup.label for each in run.upstream if self.statuses[each.run_id] == "failed"]:
                self._record([outcome(run, "failed", f"it combines {' and '.join(failed)}, which failed")])
        self._compute([run for run in lacking if run.run_id not in self.statuses], pool, samples, cores)
        self.writer.flush()
        shown = Counter(self.statuses[run_id] for run_id in {run.run_id for run in self.plan.runs})
        return Summary(self.plan.name, self.revision, len(lacking), len(runs) - len(lacking), shown)

    def _compute(self, runs: list[Run], pool: _LazyPool, samples: int, cores: int | None) -> None:
        if not runs:
            return
        threads = threads_per_run(runs, samples, cores or 1)
        schedule = Schedule(pool.get(), threads, partial(self._task, threads), self.watcher.advanced)
        try:
            for result in schedule.carry_out(runs):
                self._record([result] if result else [])
                self.writer.flush_if_due()
        finally:
            self._record(schedule.leftovers())
            self.writer.flush()

    def _task(self, threads: int, runs: list[Run]) -> Task:
        task = Task(runs, self.store.folder, threads)
        if wanted := {each.run_id for run in runs for each in run.upstream}:
            task.upstream = estimates_by_run(*(stored_rows(self.store, t, wanted) for t in ("runs", "estimates")))
        return task

    def _record(self, results: Iterable[Result]) -> None:
        for result in results:
            self.writer.add(result)
            self.statuses[result.run_id] = result.status
            self.watcher.finished_run()

    def _drop_chunks(self, results: list[Result]) -> None:
        """A failed run keeps its chunks: one that met its time limit goes on from them."""
        if partial_folder(self.store.folder, "").exists():
            for result in results:
                if result.status != "failed":
                    shutil.rmtree(partial_folder(self.store.folder, result.run_id), ignore_errors=True)
