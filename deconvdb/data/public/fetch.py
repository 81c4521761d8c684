"""Find a data set's files by id, and load it. Only `load` imports the readers."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from deconvdb.data.public.catalogue import PUBLIC, Kind, PublicSet
from deconvdb.data.public.download import data_folders, fetch_file
from deconvdb.errors import InputError, UnsuitableError, listing, nearest

if TYPE_CHECKING:
    from deconvdb.data.cells import Cells
    from deconvdb.data.tables import Markers, Mixtures, Signature

_LAYOUT: dict[Kind, tuple[str, ...]] = {
    "bulk": ("bulk/{}/expression.tsv.gz", "bulk/{}/expression.tsv"),
    "cells": ("cells/{}.h5ad",),
    "signature": ("signatures/{}.tsv",),
    "markers": ("signatures/extra/{}.tsv",),
}
_TRUTH = "proportions"


def find_set(id: str) -> PublicSet:
    """A listed set, or any other that the folders of DECONVDB_DATA hold under this id."""
    if id in PUBLIC:
        return PUBLIC[id]
    if re.fullmatch(r"\w[\w.+ -]{0,100}", id):
        for kind in _LAYOUT:
            if _local_file(id, kind):
                return PublicSet(id, kind, "A local data set.", basis="rna" if kind == "signature" else "cell")
    raise InputError(f"There is no data set {id[:100]!r}. {nearest(id, PUBLIC)}")


def locate(id: str) -> list[Path]:
    """Every file that `load` may read for this set, its truths included. What is missing is downloaded."""
    entry = find_set(id)
    return [*_files(entry).values(), *_local_truths(entry).values()]


def load(id: str, truth: str | None = None) -> "Mixtures | Cells | Signature | Markers":
    """The set's data. `truth` names one of a bulk set's further truths."""
    from deconvdb.data.public.assemble import assemble

    entry = find_set(id)
    files, local = _files(entry), _local_truths(entry)
    known = {*entry.truths, *entry.local_truths, *filter(None, local)}
    if truth is not None and truth not in known:
        offered = f"Set truth to {listing(sorted(known))}, or leave it unset." if known else "Leave truth unset."
        raise InputError(f"{id} has no truth {truth!r}. {offered}")
    if truth in entry.local_truths and truth not in local:
        raise UnsuitableError(_absent(f"the truth {truth!r} of {id}", f"bulk/{id}/{_TRUTH}_{truth}.tsv"))
    return assemble(entry, files, truth or "", local.get(truth or ""))


def _files(entry: PublicSet) -> dict[str, Path]:
    if entry.downloads:
        return {role: fetch_file(entry.id, file) for role, file in entry.files.items()}
    whole = PUBLIC[entry.part_of] if entry.part_of else entry
    found = _local_file(whole.id, whole.kind)
    if found is None:
        raise UnsuitableError(
            f"{_absent(entry.id, _LAYOUT[whole.kind][0].format(whole.id))}. {entry.terms}".rstrip(".")
        )
    return {"local": found}


def _local_file(id: str, kind: Kind) -> Path | None:
    places = (folder / place.format(id) for folder in data_folders() for place in _LAYOUT[kind])
    return next((path.absolute() for path in places if path.is_file()), None)


def _local_truths(entry: PublicSet) -> dict[str, Path]:
    """Tables of proportions in the local folders, by name. The main truth's name is empty."""
    id = entry.part_of or entry.id
    if entry.downloads:
        places = [
            (name, f / "bulk" / id / f"{_TRUTH}_{name}.tsv") for f in data_folders() for name in entry.local_truths
        ]
        return {name: path.absolute() for name, path in reversed(places) if path.is_file()}
    expression = _local_file(id, "bulk")
    tables = sorted(expression.parent.glob(f"{_TRUTH}*.tsv")) if expression else []
    return {path.stem.removeprefix(_TRUTH).removeprefix("_"): path for path in tables}


def _absent(what: str, place: str) -> str:
    return f"{what} cannot be downloaded, and no folder that DECONVDB_DATA names has {place}"
