"""The report's folder. A list of the files that we wrote tells them from the user's own."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from deconvdb.errors import InputError, listing

RECORD = ".deconvdb-report"
_OURS = re.compile(r"index\.html|(figures|tables)/[\w.-]+\.(svg|png|csv|md|tex)")


def slug(name: str) -> str:
    """A part of a file name that is safe on any system. Names that had to change keep apart through a hash."""
    plain = "-".join(re.findall(r"[a-z0-9_]+", name.lower()))[:40]
    return plain if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def replace_report(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files, by relative path, and delete those of an earlier report that are not among them."""
    record = folder / RECORD
    try:
        lines = record.read_text(encoding="ascii", errors="replace").splitlines() if record.exists() else []
        earlier = set(filter(_OURS.fullmatch, lines))
        if foreign := sorted(name for name in files.keys() - earlier if (folder / name).exists()):
            raise InputError(
                f"The report would overwrite {listing(foreign)} in {folder}, which no earlier report wrote."
                " Move them, or choose another folder with --out."
            )
        folder.mkdir(parents=True, exist_ok=True)
        # Listed before they are written, so that an interrupted report leaves nothing that the next would not know.
        _record(record, earlier | files.keys())
        for name in earlier:
            (folder / name).unlink(missing_ok=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        _record(record, files)
    except OSError as error:
        raise InputError(f"Cannot write the report to {folder}: {error.strerror} ({error.filename}).") from error


def _record(path: Path, names: Iterable[str]) -> None:
    path.write_text("".join(f"{name}\n" for name in sorted(names)), encoding="ascii")
