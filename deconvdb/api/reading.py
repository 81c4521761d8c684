"""A user's own bulk and reference, read with their options and wrapped as the sources of a plan."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from deconvdb.arrays import Names
from deconvdb.compute.datasets import sorted_by_sample
from deconvdb.data.cells import Cells
from deconvdb.data.read import read_bulk, read_markers, read_proportions, read_reference
from deconvdb.data.tables import Mixtures, Signature
from deconvdb.errors import InputError
from deconvdb.spec.identity import digest, hash_files
from deconvdb.spec.sources import Source, input_files

_BOTH = ("units", "gene_column", "gene_map", "sheet", "decimal")
_BULK_ONLY = ("samples_in",)
_REFERENCE_ONLY = (
    "layer",
    "labels",
    "cell_type_column",
    "subject_column",
    "condition_column",
    "state_column",
    "purified",
    "basis",
    "variability",
)

_NO_DONORS = "The cells count as one donor. If a column names their donors, set subject_column (--subject-column)."

READING_OPTIONS = (
    *_BOTH,
    *_BULK_ONLY,
    "bulk_layer",
    "truth_units",
    *_REFERENCE_ONLY,
    *(f"reference_{name}" for name in _BOTH),
)
"""The readers' keywords. Where both files have one, the plain name is the bulk's."""


@dataclass(frozen=True)
class Inputs:
    sources: dict[str, Source]
    """`bulk`, and perhaps `reference` and `markers`."""
    samples: Names
    """In the user's order."""
    cell_types: Names
    """The reference's, in the user's order."""


def read_inputs(bulk: Any, reference: Any, markers: Any, truth: Any, options: dict[str, Any], hashed: bool) -> Inputs:
    """Without `hashed` the sources' keys are their roles, which spares a pass over the data."""
    given = _given(options)
    for_bulk = {name: given[name] for name in (*_BOTH, *_BULK_ONLY) if name in given}
    for_bulk |= {"layer": given["bulk_layer"]} if "bulk_layer" in given else {}

    data: dict[str, tuple[Any, Any]] = {}
    known = None
    if reference is not None:
        with _options_are("the reference", {name: f"reference_{name}" for name in _BOTH}):
            data["reference"] = reference, read_reference(reference, **reference_options(options))
        if isinstance(cells := data["reference"][1], Cells) and cells.subjects is None and not cells.purified:
            data["reference"] = reference, replace(cells, notes=(*cells.notes, _NO_DONORS))
        known = np.unique(cells.genes)
    if markers is not None:
        data["markers"] = markers, read_markers(markers)
    with _options_are("the bulk", {"layer": "bulk_layer"}):
        table = read_bulk(bulk, known_genes=known, **for_bulk)
    samples = table.samples
    shares = None if truth is None else read_proportions(truth, samples=samples, units=given.get("truth_units"))
    mixtures = sorted_by_sample(Mixtures(table, shares))
    del table
    data["bulk"] = bulk, mixtures

    types = data["reference"][1].cell_types if reference is not None else np.array([], dtype=str)
    sources = {role: _source(role, *each, hashed) for role, each in data.items()}
    return Inputs(sources, samples, np.array(list(dict.fromkeys(types.tolist())), dtype=str))


def reference_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of the readers' options that are set and concern the reference, under its reader's names for them."""
    given = _given(options)
    own = {name: given[name] for name in _REFERENCE_ONLY if name in given}
    return own | {name: given[f"reference_{name}"] for name in _BOTH if f"reference_{name}" in given}


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value is not False}


@contextmanager
def _options_are(role: str, names: dict[str, str]) -> Iterator[None]:
    """A reader's message names its own keywords. Say which option sets each for this file."""
    try:
        yield
    except InputError as error:
        meant = [new for old, new in names.items() if re.search(rf"\b[Ss]et {old}\b", str(error))]
        hints = "".join(f" For {role}, that is {name} (--{name.replace('_', '-')})." for name in meant)
        raise InputError(f"{error}{hints}") from error


def _source(role: str, given: Any, data: Any, hashed: bool) -> Source:
    kinds = {Mixtures: "bulk", Cells: "cells", Signature: "signature"}
    kind = kinds.get(type(data), "markers")
    if not hashed:
        return Source(role, kind, content=role, data=data)
    on_disk = isinstance(given, str | os.PathLike)
    content, stamps = hash_files(input_files(Path(given).expanduser())) if on_disk else ("", ())
    key = hashlib.sha256()
    _feed(key, data)
    return Source(digest(key.hexdigest()), kind, content=content or key.hexdigest(), stamps=stamps, data=data)


def _feed(key: Any, value: Any) -> None:
    """Hash data as it was read, so that every option that shaped it counts."""
    if isinstance(value, np.ndarray):
        key.update(repr((value.shape, value.dtype.str, value.flags.f_contiguous)).encode())
        key.update(np.ascontiguousarray(value.T if value.flags.f_contiguous else value).data)
    elif hasattr(value, "__dataclass_fields__"):
        for each in fields(value):
            if each.name != "blocks":
                _feed(key, getattr(value, each.name))
    else:
        key.update(repr(value).encode())
    if isinstance(value, Cells):
        for block in value.blocks:
            for part in (block.data, block.indices, block.indptr):
                _feed(key, part)
