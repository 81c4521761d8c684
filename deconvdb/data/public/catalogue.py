"""The data sets that have an id, with their credit and terms. Importing this loads no numerical library."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

HOST = "https://raw.githubusercontent.com"

Kind = Literal["bulk", "cells", "signature", "markers"]


@dataclass(frozen=True)
class PinnedFile:
    """A file at a fixed commit. `path` is its place under the host, in a mirror and in the cache."""

    path: str
    sha256: str

    @property
    def url(self) -> str:
        return f"{HOST}/{self.path}"


@dataclass(frozen=True)
class PublicSet:
    """A set with `files` is downloaded and read by its `recipe`; any other is found in a local folder."""

    id: str
    kind: Kind
    description: str
    citation: str = ""
    terms: str = ""
    units: str = ""
    files: Mapping[str, PinnedFile] = field(default_factory=dict)
    recipe: str = ""
    basis: Literal["cell", "rna"] = "cell"
    """Whether the truth is shares of cells or of RNA, or which of those a signature yields."""
    truths: Sequence[str] = ()
    """Further truths that the recipe gives."""
    local_truths: Sequence[str] = ()
    """Further truths that only a local folder has."""
    purified: bool = False
    part_of: str | None = None
    """The set whose pure samples or columns (as cells), or whose mixed samples (as bulk), this is."""

    @property
    def downloads(self) -> bool:
        return bool(self.files)


def _read_sets() -> dict[str, PublicSet]:
    sets: dict[str, PublicSet] = {}
    for name, entry in tomllib.loads(Path(__file__).with_name("sets.toml").read_text(encoding="utf-8")).items():
        if "part_of" in entry:
            sets[name] = replace(sets[entry["part_of"]], id=name, purified=entry["kind"] == "cells", **entry)
        else:
            files = {role: PinnedFile(**file) for role, file in entry.pop("files", {}).items()}
            sets[name] = PublicSet(name, files=files, **entry)
    return sets


PUBLIC = _read_sets()
