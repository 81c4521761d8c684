"""Upkeep of a catalogue: find damage, compact, merge in another, remove an experiment."""

from pathlib import Path
from typing import NamedTuple

from deconvdb.catalog.database import connect, literal, scan
from deconvdb.catalog.manifest import Batch, read_manifest, require_catalog
from deconvdb.catalog.store import Store, describe
from deconvdb.errors import CatalogError

# A run ends by joining the small batches, once there are many of them.
_SMALL_BYTES = 16_000_000
_MANY_BATCHES = 12


class Damage(NamedTuple):
    file: str
    problem: str


def damage_in(folder: Path, batch: Batch) -> list[Damage]:
    found = []
    for table, recorded in batch.files.items():
        path = folder / batch.path(table)
        if not path.is_file():
            found.append(Damage(batch.path(table), "missing"))
        elif describe(path) != recorded:
            found.append(Damage(batch.path(table), "changed since it was written"))
    return found


def check(store: Store) -> list[Damage]:
    """Read every file. Damaged batches are marked, which hides them; one that is whole again is unmarked."""
    found = {batch.name: damage_in(store.folder, batch) for batch in require_catalog(store.folder)}
    if any(found.values()) or any(batch.damaged for batch in read_manifest(store.folder)):
        with store.edit() as batches:
            batches[:] = [b._replace(damaged=bool(found[b.name])) if b.name in found else b for b in batches]
    return [damage for each in found.values() for damage in each]


def set_damage_aside(store: Store) -> list[str]:
    """Drop the batches known to be damaged, so that their runs are computed again. Their files are kept."""
    with store.edit() as batches:
        broken = [batch for batch in batches if batch.damaged or batch.wrong_sizes(store.folder)]
        batches[:] = [batch for batch in batches if batch not in broken]
        if lost := [batch._replace(damaged=True) for batch in broken if batch.latest]:
            batches.append(store.write_batch({"revisions": scan("revisions", lost, store.folder)}))
    if not broken:
        return []
    aside = store.folder / "damaged"
    with store.writing():
        aside.mkdir(exist_ok=True)
        for path in (store.folder / batch.path(table) for batch in broken for table in batch.files):
            if path.exists():
                path.replace(aside / path.name)
    return [f"{len(broken)} damaged batch(es) were moved to {aside}. Running a spec again computes what they held."]


def compact(store: Store, only_if_cluttered: bool = False) -> int:
    """Rewrite the results as one batch, and the experiments' names as another. Returns the batches joined.

    Files are written without the lock, so a run goes on meanwhile; its batches are left as they are.
    """
    joined = 0
    live = [batch for batch in require_catalog(store.folder) if not batch.damaged]
    for results in (True, False):
        chosen = [batch for batch in live if batch.holds_results == results]
        if only_if_cluttered:
            chosen = [batch for batch in chosen if sum(file.size for file in batch.files.values()) < _SMALL_BYTES]
        if len(chosen) < (_MANY_BATCHES if only_if_cluttered else 2):
            continue
        merged = _rewrite(store, store.folder, chosen)
        with store.edit() as batches:
            whole = all((store.folder / merged.path(table)).exists() for table in merged.files)
            if whole and all(batch in batches for batch in chosen):
                batches[:] = [merged, *(batch for batch in batches if batch not in chosen)]
                joined += len(chosen)
    return joined


def merge(store: Store, other: Path) -> tuple[int, int]:
    """Copy in the runs and revisions that `other` has and this catalogue lacks. Returns how many of each.

    New revisions of an experiment that both have follow this catalogue's. The other's latest is then shown if it
    is among them, and otherwise this catalogue's stays.
    """
    theirs = [batch for batch in require_catalog(other) if not batch.damaged]
    with store.edit() as batches:

        def lacking(table: str, key: str, columns: str = "*") -> str:
            here, there = scan(table, batches, store.folder), scan(table, theirs, other)
            return f"SELECT {columns} FROM ({there}) ANTI JOIN ({here}) USING ({key})"

        _require_whole(other, theirs)
        failures = lacking("failures", "run_id, finished_at", "run_id, finished_at")
        runs = _remember(store, "new_runs", lacking("runs", "run_id", "run_id"))
        if _remember(store, "new_failures", failures) + runs:
            sources = [batch for batch in theirs if batch.holds_results]
            keep = {"failures": "SEMI JOIN new_failures USING (run_id, finished_at)"}
            batches.append(_rewrite(store, other, sources, "SEMI JOIN new_runs USING (run_id)", keep))
        revisions = _merge_revisions(store, batches, other, [batch for batch in theirs if not batch.holds_results])
    return runs, revisions


def _merge_revisions(store: Store, batches: list[Batch], other: Path, theirs: list[Batch]) -> int:
    ours = [batch for batch in batches if not batch.holds_results]
    here, there = scan("revisions", ours, store.folder), scan("revisions", theirs, other)
    last = "(SELECT experiment, max(revision) AS {} FROM ({}) GROUP BY ALL) USING (experiment)"
    count = _remember(
        store,
        "added",
        f"""SELECT experiment, revision, our_last, revision = their_last AS is_latest,
                (coalesce(our_last, 0) + row_number() OVER (PARTITION BY experiment ORDER BY revision))::INTEGER AS new
            FROM ({there}) ANTI JOIN ({here}) USING (experiment, digest)
            LEFT JOIN {last.format("our_last", here)} JOIN {last.format("their_last", there)}""",
    )
    restated = _remember(
        store,
        "restated",
        "SELECT experiment, our_last AS revision, max(new) + 1 AS new FROM added"
        " GROUP BY ALL HAVING NOT bool_or(is_latest)",
    )
    for rows, table, folder, sources in ((count, "added", other, theirs), (restated, "restated", store.folder, ours)):
        if rows:
            clause = f"JOIN {table} USING (experiment, revision)"
            batches.append(_rewrite(store, folder, sources, clause, columns="t.* REPLACE (new AS revision)"))
    return count


def remove(store: Store, experiment: str) -> int:
    """Delete every revision of an experiment, and the runs that no other uses. Returns how many runs went."""
    require_catalog(store.folder)
    connect(store.folder, experiment).close()
    with store.edit() as batches:
        if any(batch.damaged and not batch.holds_results for batch in batches):
            raise CatalogError("Damaged files hide which runs other experiments use. Run their specs again first.")
        used = " UNION ALL ".join(
            f"SELECT experiment, run_id FROM ({scan(table, batches, store.folder)})"
            for table in ("members", "upstream")
        )
        name = literal(experiment)
        count = _remember(
            store, "gone", f"SELECT run_id FROM ({used}) GROUP BY ALL HAVING bool_and(experiment = {name})"
        )
        for batch in [batch for batch in batches if not batch.damaged]:
            tables = ("runs", "failures") if batch.holds_results else ("revisions",)
            goes = "run_id IN (FROM gone)" if batch.holds_results else f"experiment = {name}"
            fates = {fate for t in tables for (fate,) in store.fetch(t, [batch], f"SELECT DISTINCT {goes} FROM t")}
            if True in fates:
                at = batches.index(batch)
                rest = [_rewrite(store, store.folder, [batch], f"WHERE NOT ({goes})")] if False in fates else []
                batches[at : at + 1] = rest
    return count


def _remember(store: Store, name: str, select: str) -> int:
    """Keep a query's rows as a table of the store's connection, and count them."""
    return store.connection.execute(f"CREATE OR REPLACE TABLE {name} AS {select}").fetchall()[0][0]


def _require_whole(folder: Path, batches: list[Batch]) -> None:
    for batch in batches:
        for damage in damage_in(folder, batch):
            raise CatalogError(f"{folder / damage.file} is {damage.problem}. Run `deconvdb db check` on {folder}.")


def _rewrite(
    store: Store,
    folder: Path,
    sources: list[Batch],
    clause: str = "",
    clauses: dict[str, str] | None = None,
    columns: str = "t.*",
) -> Batch:
    """One new batch with the rows of `sources`, each table filtered by its entry in `clauses`, else by `clause`."""
    _require_whole(folder, sources)
    tables = sorted({table for batch in sources for table in batch.files})
    return store.write_batch(
        {
            table: f"SELECT {columns} FROM ({scan(table, sources, folder)}) AS t {(clauses or {}).get(table, clause)}"
            for table in tables
        }
    )
