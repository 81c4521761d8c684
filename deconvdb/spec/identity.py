"""What makes two runs the same: hashes of settings, of input files and of the code that shapes a result."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import deconvdb
from deconvdb.errors import InputError

_PACKAGE = Path(deconvdb.__file__).parent
_IMPORT = re.compile(r"^\s*from (deconvdb[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)

_STAGES = {
    "reader": ["data"],
    "simulator": ["simulate"],
    "signature": ["signatures/reference.py"],
    "scoring": ["scoring", "interface", "compute"],
    "intervals": ["uncertainty"],
    "outside": ["outside"],
}


class Stamp(NamedTuple):
    """A file as it was when it was hashed."""

    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns)

    def has_changed(self) -> bool:
        return not self.path.exists() or self != self.of(self.path)


def digest(*parts: Any) -> str:
    """A hash of JSON values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def derived_seed(*parts: Any) -> int:
    return int(digest(*parts)[:12], 16)


def hash_files(paths: list[Path]) -> tuple[str, tuple[Stamp, ...]]:
    """The SHA-256 of one file, or a hash of those of several, with their stamps."""
    stamps, hashes = [], []
    for path in paths:
        try:
            stamps.append(Stamp.of(path))
            with path.open("rb") as file:
                hashes.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return hashes[0] if len(hashes) == 1 else digest(hashes), tuple(stamps)


@cache
def stage_version(stage: str) -> str:
    """A hash of the source of one stage of a run, and of the numerics that it imports."""
    own = {path for place in _STAGES[stage] for path in _sources(_PACKAGE / place)}
    return _version(own | {path for path in _with_imports(own) if path.parent.name in ("solvers", "signatures")})


@cache
def module_version(path: Path) -> str:
    """A hash of a module's source, and of all that it imports from this package, however indirectly."""
    return _version(_with_imports({path}))


@cache
def package_version() -> str:
    return _version(set(_sources(_PACKAGE)))


def _sources(place: Path) -> list[Path]:
    return [*place.rglob("*.py"), *place.rglob("*.toml")] if place.is_dir() else [place]


def _with_imports(modules: set[Path]) -> set[Path]:
    found, todo = set(), list(modules)
    while todo:
        if (module := todo.pop()) not in found:
            found.add(module)
            todo.extend(_imports(module))
    return found


@cache
def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


@cache
def _imports(path: Path) -> list[Path]:
    modules = [
        name
        for parent, names in _IMPORT.findall(_source(path))
        for name in (parent, *(f"{parent}.{each}" for each in re.findall(r"\w+", names)))
    ]
    candidates = (_PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py") for name in modules if "." in name)
    return [candidate for candidate in candidates if candidate.is_file()]


def _version(paths: set[Path]) -> str:
    return digest(sorted(hashlib.sha256(_source(path).encode()).hexdigest() for path in paths))[:12]
