"""A dataset entry resolved to its files and the hash of their content."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from deconvdb.data.public.fetch import find_set, locate
from deconvdb.errors import InputError, UnsuitableError, suggestion
from deconvdb.interface.params import from_json, to_json
from deconvdb.spec.datasets import KINDS, PATH_KEYS, BulkFile, Dataset, Public, Synthetic
from deconvdb.spec.document import SpecError, Where, shown
from deconvdb.spec.identity import Stamp, digest, hash_files, stage_version


@dataclass(frozen=True)
class Source:
    """Two sources are equal when they read as the same data, whatever their names and paths."""

    key: str
    kind: str = field(compare=False)
    """bulk, cells, signature or markers."""
    entry: Dataset | None = field(compare=False, default=None)
    """With absolute paths. None for `data` that is in memory already."""
    content: str = field(compare=False, default="")
    """The hash of the main file."""
    stamps: tuple[Stamp, ...] = field(compare=False, default=())
    unavailable: str | None = field(compare=False, default=None)
    data: Any = field(compare=False, default=None)

    @property
    def has_truth(self) -> bool:
        if self.entry is None:
            return bool(self.data.cell_shares or self.data.rna_shares)
        return isinstance(self.entry, Public) or getattr(self.entry, "truth", None) is not None


def dataset_kind(entry: dict[str, Any], where: Where) -> str:
    if "id" not in entry:
        return "cells" if entry["kind"] == "synthetic" else entry["kind"]
    try:
        return find_set(entry["id"]).kind
    except InputError as error:
        raise SpecError((*where, "id"), str(error)) from error


def resolve_source(settings: dict[str, Any], folder: Path, where: Where) -> Source:
    kind = dataset_kind(settings, where)
    entry: Any = from_json(Public if "id" in settings else KINDS[settings["kind"]], settings)
    if isinstance(entry, Synthetic):
        key = digest(to_json(entry), stage_version("simulator"))
        return Source(key, kind, entry, f"synthetic:{key}")
    if isinstance(entry, Public):
        return _public(entry, kind, where)
    identity = to_json(entry)
    stamps: tuple[Stamp, ...] = ()
    for key in PATH_KEYS:
        if identity.get(key) is not None:
            path = find_file(identity[key], folder, (*where, key))
            content, found = hash_files(input_files(path))
            identity[key], stamps = (content, _naming(path, entry)), (*stamps, *found)
            entry = replace(entry, **{key: str(path)})
    return Source(digest(identity), kind, entry, identity["path"][0], stamps)


def _naming(path: Path, entry: Dataset) -> str:
    """The part of a file's name that shapes what is read. A table of one unnamed sample is named after its file."""
    return path.name if isinstance(entry, BulkFile) and entry.truth is None else path.suffix


def find_file(name: str, folder: Path, where: Where) -> Path:
    path = folder / (Path(name).expanduser() if name.startswith("~/") else name)
    try:
        if path.is_file() or path.is_dir():
            return path
        beside = [each.name for each in path.parent.iterdir()] if path.parent.is_dir() else []
    except OSError as error:
        raise SpecError(where, f"cannot read {shown(name)}: {error.strerror}.") from error
    raise SpecError(where, f"{shown(name)} is not a file ({path}). {suggestion(path.name, beside)}".strip())


def input_files(path: Path) -> list[Path]:
    """The files that reading this path may open: a 10x matrix comes with its barcodes and features."""
    if path.is_file() and ".mtx" not in path.suffixes:
        return [path]
    parts = (".mtx", "barcodes", "features", "genes")
    folder = path if path.is_dir() else path.parent
    beside = sorted(each for each in folder.iterdir() if each.is_file() and any(part in each.name for part in parts))
    return beside if path.is_dir() else [path, *(each for each in beside if ".mtx" not in each.suffixes)]


def _public(entry: Public, kind: str, where: Where) -> Source:
    try:
        content, stamps = hash_files(locate(entry.id))
    except UnsuitableError as error:
        return Source(digest(to_json(entry), "unavailable"), kind, entry, unavailable=str(error))
    except InputError as error:
        raise SpecError(where, str(error)) from error
    return Source(digest(to_json(entry), content), kind, entry, content, stamps)
