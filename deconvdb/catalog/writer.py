"""What a run adds to a catalogue: a revision of its experiment, and results in batches."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from deconvdb.catalog.database import literal, scan
from deconvdb.catalog.manifest import Batch, read_manifest
from deconvdb.catalog.rows import Result, Rows, now, to_parquet, with_columns
from deconvdb.catalog.store import Store

if TYPE_CHECKING:
    import polars as pl

# Finished runs wait in memory for this long, or until they hold this many rows.
_FLUSH_SECONDS = 2.0
_FLUSH_ROWS = 2_000_000


def stored_runs(store: Store, batches: list[Batch]) -> dict[str, str]:
    """The status of each run that need not be computed again."""
    return dict(store.fetch("runs", batches, "SELECT run_id, status FROM t"))


def stored_rows(store: Store, table: str, run_ids: Iterable[str]) -> "pl.DataFrame":
    """The rows of these runs in one stored table."""
    source = scan(table, read_manifest(store.folder), store.folder)
    return store.connection.sql(f"FROM ({source}) WHERE run_id IN ({', '.join(map(literal, run_ids))})").pl()


def latest_revision(store: Store, batches: list[Batch], experiment: str) -> tuple[int, str | None]:
    """Its number and digest; 0 for an experiment that the catalogue lacks."""
    sql = f"SELECT revision, digest FROM t WHERE experiment = {literal(experiment)} ORDER BY revision DESC LIMIT 1"
    return next(iter(store.fetch("revisions", batches, sql)), (0, None))


def add_revision(store: Store, experiment: str, digest: str, tables: Callable[[], dict[str, Rows]]) -> tuple[int, bool]:
    """Make this the experiment's latest revision, unless it is. Returns its number, and whether it is new."""
    with store.edit() as batches:
        latest, latest_digest = latest_revision(store, batches, experiment)
        if digest == latest_digest:
            return latest, False
        stamp = {"experiment": experiment, "revision": latest + 1, "digest": digest, "created_at": now()}
        files = {table: to_parquet(table, [with_columns(rows, **stamp)]) for table, rows in tables().items()}
        batches.append(store.write_batch(files))
    return latest + 1, True


class ResultWriter:
    """Commits results many to a file. A run that another process has stored meanwhile is not stored twice."""

    def __init__(self, store: Store, known: Iterable[Batch], committed: Callable[[list[Result]], None]) -> None:
        self._store = store
        self._committed = committed
        self._seen = {batch.name for batch in known}
        self._stored_by_others: set[str] = set()
        self._waiting: dict[str, Result] = {}
        self._rows = 0
        self._since = time.monotonic()

    def add(self, result: Result) -> None:
        self._waiting[result.run_id] = result
        self._rows += sum(rows.size for parts in result.tables.values() for rows in parts)

    def flush_if_due(self) -> None:
        if self._rows >= _FLUSH_ROWS or time.monotonic() - self._since >= _FLUSH_SECONDS:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        with self._store.edit() as batches:
            if unseen := [batch for batch in batches if batch.name not in self._seen]:
                self._stored_by_others.update(stored_runs(self._store, unseen))
            parts: dict[str, list[Rows]] = defaultdict(list)
            for run_id, result in self._waiting.items():
                if run_id not in self._stored_by_others:
                    for table, rows in result.tables.items():
                        parts[table].extend(with_columns(each, run_id=run_id) for each in rows if each.size)
            if files := {table: to_parquet(table, rows) for table, rows in parts.items() if rows}:
                batches.append(self._store.write_batch(files))
        # Only now, so that a flush repeated after an interrupt still finds what this one committed.
        results, self._waiting, self._rows, self._since = list(self._waiting.values()), {}, 0, time.monotonic()
        self._seen.update(batch.name for batch in batches)
        self._committed(results)
