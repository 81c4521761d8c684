"""Changing a catalogue. New files are written first, and count only once the manifest lists them."""

import hashlib
import os
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb
from filelock import FileLock

from deconvdb.catalog.database import damaged, memory_database, refresh_client_file, scan
from deconvdb.catalog.manifest import (
    DATA,
    MANIFEST,
    STORED_FILE,
    Batch,
    File,
    read_manifest,
    write_durably,
    write_manifest,
)
from deconvdb.errors import CatalogError

GRACE_SECONDS = 24 * 3600
"""How long a superseded file stays for the connections that still name it."""


class Store:
    """A catalogue's folder, opened for writing. Any number of processes may share one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / "lock")
        self.connection = memory_database()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a full disk or a forbidden folder into a plain error."""
        try:
            yield
        except (OSError, duckdb.IOException) as error:
            cause = getattr(error, "strerror", None) or error
            raise CatalogError(
                f"Cannot write to the catalogue in {self.folder}: {cause}. What it held is whole, and the next run"
                " goes on from there."
            ) from error

    @contextmanager
    def edit(self) -> Iterator[list[Batch]]:
        """The live batches, under the lock. What the caller does to the list is committed at the end."""
        read_manifest(self.folder)  # Refuse a foreign or newer folder before anything is created in it.
        with self.writing():
            (self.folder / DATA).mkdir(parents=True, exist_ok=True)
            with self._lock:
                before = read_manifest(self.folder)
                if not (self.folder / MANIFEST).exists():
                    write_manifest(self.folder, before)
                after = list(before)
                yield after
                if after != before:
                    for path in _paths(before) - _paths(after):
                        # The grace period of a superseded file runs from now.
                        if (self.folder / path).exists():
                            os.utime(self.folder / path)
                    write_manifest(self.folder, after)

    def fetch(self, table: str, batches: list[Batch], sql: str) -> list[tuple]:
        """Rows of a query in which `t` is one stored table of these batches."""
        try:
            return self.connection.execute(f"WITH t AS ({scan(table, batches, self.folder)}) {sql}").fetchall()
        except duckdb.Error as error:
            raise damaged(self.folder, error) from error

    def write_batch(self, contents: Mapping[str, bytes | str]) -> Batch:
        """Write each table from Parquet bytes, or from a SELECT. No file is left if one cannot be written."""
        batch = Batch(uuid.uuid4().hex, {}, {})
        try:
            with self.writing():
                for table, content in contents.items():
                    path = self.folder / batch.path(table)
                    if isinstance(content, bytes):
                        write_durably(path, content)
                    else:
                        self.connection.sql(content).write_parquet(str(path))
                        with path.open("rb+") as file:
                            os.fsync(file.fileno())
                    batch.files[table] = describe(path)
            if "revisions" in contents:
                batch.latest.update(
                    self.fetch("revisions", [batch], "SELECT experiment, max(revision) FROM t GROUP BY ALL")
                )
        except BaseException:
            for table in contents:
                (self.folder / batch.path(table)).unlink(missing_ok=True)
            raise
        return batch

    def tidy(self, grace: float = GRACE_SECONDS) -> list[str]:
        """Refresh `catalog.duckdb`, and then delete the files that nothing has listed for `grace` seconds."""
        with self.edit() as batches:
            if problem := refresh_client_file(self.folder, batches):
                return [problem]
            live = _paths(batches)
            for path in (self.folder / DATA).iterdir():
                unlisted = STORED_FILE.fullmatch(path.name) and f"{DATA}/{path.name}" not in live
                if unlisted and path.stat().st_mtime <= time.time() - grace:
                    path.unlink(missing_ok=True)
        return []


def describe(path: Path) -> File:
    with path.open("rb") as file:
        return File(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())


def _paths(batches: list[Batch]) -> set[str]:
    return {batch.path(table) for batch in batches for table in batch.files}
