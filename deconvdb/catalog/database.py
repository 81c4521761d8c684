"""DuckDB over a catalogue: an in-memory database for our own queries, `catalog.duckdb` for other clients."""

import glob
from collections.abc import Sequence
from pathlib import Path

import duckdb

from deconvdb import resources
from deconvdb.catalog.manifest import STORED_FILE, Batch, Location, catalog_folder, read_manifest
from deconvdb.catalog.tables import MEMBERSHIP, TABLES
from deconvdb.errors import CatalogError, InputError, nearest

CLIENT_FILE = "catalog.duckdb"


def literal(text: str) -> str:
    """Text as a SQL string."""
    return "'" + text.replace("'", "''") + "'"


def scan(table: str, batches: Sequence[Batch], folder: Path | None) -> str:
    """A SELECT of one stored table in these batches, by absolute paths, or by relative ones without `folder`."""
    paths = [batch.path(table) for batch in batches if table in batch.files and not batch.damaged]
    columns = ", ".join(f'NULL::{kind} AS "{name}"' for name, kind in TABLES[table].items())
    listed = ", ".join(literal(glob.escape(str(folder / path)) if folder else path) for path in paths)
    whole = (
        f"SELECT * FROM read_parquet([{listed}], hive_partitioning = false)"
        if paths
        else f"SELECT {columns} WHERE false"
    )
    # A revision that was lost stays the latest, with no runs.
    lost = [each for batch in batches if batch.damaged and table == "revisions" for each in batch.latest.items()]
    rows = (f"SELECT {literal(experiment)} AS experiment, {revision} AS revision" for experiment, revision in lost)
    return " UNION ALL BY NAME ".join([whole, *rows])


def view_definitions(batches: list[Batch], folder: Path | None, experiment: str | None = None) -> str:
    only = "" if experiment is None else f" WHERE experiment = {literal(experiment)}"
    stored = [
        f"CREATE OR REPLACE VIEW stored.{table} WITH (defer_binding) AS FROM ({scan(table, batches, folder)})"
        f"{only if table in MEMBERSHIP else ''};"
        for table in TABLES
    ]
    views = [(resources.SCHEMA / name).read_text(encoding="utf-8") for name in ("views.sql", "rankings.sql")]
    return "\n".join(["CREATE SCHEMA IF NOT EXISTS stored;", *stored, *views])


def memory_database() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    return connection


def connect(db: Location = None, experiment: str | None = None) -> duckdb.DuckDBPyConnection:
    """An in-memory DuckDB connection with the catalogue's views, as they stand now.

    It takes no lock, and nothing done through its views changes the catalogue. `db` defaults to the
    environment's DECONVDB_DB, then to `results`. With `experiment`, the views hold only that experiment.
    """
    folder = catalog_folder(db)
    batches = read_manifest(folder)
    connection = memory_database()
    try:
        if any(batch.wrong_sizes(folder) for batch in batches if not batch.damaged):
            raise duckdb.IOException("a file is missing or has the wrong size")
        if experiment is not None:
            found = connection.sql(f"SELECT DISTINCT experiment FROM ({scan('revisions', batches, folder)})")
            if experiment not in (names := [name for (name,) in found.fetchall()]):
                raise InputError(f"There is no experiment {experiment!r} in {folder}. {nearest(experiment, names)}")
        connection.execute(view_definitions(batches, folder, experiment))
    except duckdb.Error as error:
        raise damaged(folder, error) from error
    return connection


def refresh_client_file(folder: Path, batches: list[Batch]) -> str | None:
    """Point `catalog.duckdb` at these batches, in place, or say why not. The caller holds the catalogue's lock."""
    path = folder / CLIENT_FILE
    try:
        if not path.exists():
            # A kill while DuckDB writes a new file's header would leave one that never opens again.
            draft = folder / f"{CLIENT_FILE}.new"
            draft.unlink(missing_ok=True)
            duckdb.connect(draft).close()
            draft.replace(path)
        with duckdb.connect(path) as connection:
            connection.execute(f"BEGIN; {view_definitions(batches, None)} COMMIT;")
    except duckdb.Error as error:
        in_use = isinstance(error, duckdb.ConnectionException) or "lock" in str(error).lower().split()
        cause = "another program has it open" if in_use else str(error)
        return f"{path} was not refreshed: {cause}. The results are stored; `deconvdb db check` refreshes it."
    return None


def damaged(folder: Path, error: Exception) -> CatalogError:
    return CatalogError(f"The catalogue in {folder} is damaged: {error}. Run `deconvdb db check` on it.")


def select(connection: duckdb.DuckDBPyConnection, sql: str) -> tuple[list[str], list[tuple]]:
    """Column names and rows of one query. DuckDB's `query()` refuses anything that writes, however it is nested."""
    try:
        result = connection.execute(f"SELECT * FROM query({literal(sql)})")
        return [column[0] for column in result.description], result.fetchall()
    except duckdb.Error as error:
        reason = str(error).partition("\n\nLINE ")[0]
        if STORED_FILE.search(reason) and "Binder" not in reason:
            reason += "\nA stored file may be damaged: run `deconvdb db check`."
        if "SELECT statement" in reason:
            reason = "Only a single SELECT can run here, so that stored results cannot change."
        raise InputError(reason) from error
