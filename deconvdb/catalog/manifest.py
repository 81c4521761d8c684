"""The manifest: the one file that says which Parquet files make up a catalogue."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple

from deconvdb.catalog.tables import FORMAT, MEMBERSHIP, TABLES
from deconvdb.errors import CatalogError

MANIFEST = "manifest.json"
DATA = "data"
STORED_FILE = re.compile(r"[a-z_]+-[0-9a-f]{32}\.parquet")

Location = str | os.PathLike[str] | None


class File(NamedTuple):
    size: int
    sha256: str


class Batch(NamedTuple):
    """Files that were committed together, one a table. Every row of a run is in one batch."""

    name: str
    files: dict[str, File]
    latest: dict[str, int]
    """The last revision that it holds of each experiment, so that its loss cannot bring back an earlier one."""
    damaged: bool = False

    def path(self, table: str) -> str:
        """Relative to the catalogue's folder."""
        return f"{DATA}/{table}-{self.name}.parquet"

    @property
    def holds_results(self) -> bool:
        return not any(table in MEMBERSHIP for table in self.files)

    def wrong_sizes(self, folder: Path) -> list[str]:
        """The tables whose file is missing or cut short: the damage that can be seen without reading."""
        paths = {table: folder / self.path(table) for table in self.files}
        return [t for t, path in paths.items() if not path.is_file() or path.stat().st_size != self.files[t].size]


def named_catalog(db: Location) -> Location:
    """The catalogue that the caller or the environment names, if either does."""
    return db or os.environ.get("DECONVDB_DB")


def catalog_folder(db: Location) -> Path:
    return Path(named_catalog(db) or "results").expanduser().absolute()


def read_manifest(folder: Path) -> list[Batch]:
    """The catalogue's batches, oldest first. A folder that nothing was stored in has none."""
    path = folder / MANIFEST
    if not path.exists():
        if any(STORED_FILE.fullmatch(file.name) for file in (folder / DATA).glob("*")) and not path.exists():
            raise CatalogError(f"{folder} has stored results but no {MANIFEST}. Restore that file from a copy.")
        return []
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            raise CatalogError(
                f"{folder} is a catalogue of format {manifest['format']}, and this deconvdb reads format {FORMAT}."
                " Upgrade deconvdb to open it."
            )
        batches = [
            Batch(
                each["name"],
                {table: File(**file) for table, file in each["files"].items()},
                {name: int(last) for name, last in each["latest"].items()},
                each["damaged"],
            )
            for each in manifest["batches"]
        ]
        for batch in batches:
            if not re.fullmatch(r"[0-9a-f]{32}", batch.name) or not batch.files.keys() <= TABLES.keys():
                raise ValueError(f"unknown batch {batch.name!r}")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CatalogError(f"{path} is damaged, or is not a deconvdb manifest ({error}).") from error
    return batches


def require_catalog(folder: Path) -> list[Batch]:
    """Like `read_manifest`, for work that makes no sense without stored results."""
    batches = read_manifest(folder)
    if not (folder / MANIFEST).exists():
        raise CatalogError(f"There is no catalogue in {folder}. Run a spec first, or name another folder with --db.")
    return batches


def write_manifest(folder: Path, batches: list[Batch]) -> None:
    """Commit: replace the manifest by rename. The caller holds the catalogue's lock."""
    listed = [
        {**batch._asdict(), "files": {table: file._asdict() for table, file in batch.files.items()}}
        for batch in batches
    ]
    draft = folder / f"{MANIFEST}.new"
    write_durably(draft, json.dumps({"format": FORMAT, "batches": listed}, indent=1).encode())
    draft.replace(folder / MANIFEST)


def write_durably(path: Path, content: bytes | memoryview) -> None:
    """Write a file through to the disk, or leave nothing of it."""
    try:
        with path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        path.unlink(missing_ok=True)
        raise
