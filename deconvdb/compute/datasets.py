"""Read the data that a source names."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Markers, Mixtures, Signature
from deconvdb.interface.params import to_json
from deconvdb.spec.datasets import BulkFile, Public, Synthetic
from deconvdb.spec.sources import Source


def load_reference(source: Source) -> Cells | Signature | Markers:
    return source.data if source.entry is None else _load_reference(source)


def load_cells(source: Source) -> Cells:
    """What a simulation mixes. A signature's columns serve as one purified sample a type."""
    data: Any = load_reference(source)
    if isinstance(data, Cells):
        return data
    return Cells.of(data.values.T, data.genes, data.cell_types, data.cell_types, units="linear", purified=True)


def load_mixtures(source: Source, reference: Source | None) -> Mixtures:
    """A bulk with its samples sorted. The reference's genes tell the reader which of a file's names to use."""
    return source.data if source.entry is None else _load_mixtures(source, reference)


def forget() -> None:
    """Release what has been read."""
    _load_reference.cache_clear()
    _load_mixtures.cache_clear()


@lru_cache(maxsize=6)
def _load_reference(source: Source) -> Any:
    if isinstance(source.entry, Synthetic):
        from deconvdb.simulate.tissue import synthetic_tissue

        return synthetic_tissue(source.entry)
    if isinstance(source.entry, Public):
        return _load_public(source.entry)
    from deconvdb.data import read

    readers: dict[str, Any] = {"cells": read.read_cells, "signature": read.read_signature, "markers": read.read_markers}
    options = to_json(source.entry)
    return readers[options.pop("kind")](options.pop("path"), **options)


@lru_cache(maxsize=2)
def _load_mixtures(source: Source, reference: Source | None) -> Mixtures:
    entry: Any = source.entry
    mixtures = _load_public(entry) if isinstance(entry, Public) else _read_bulk(entry, reference)
    return sorted_by_sample(mixtures)


def sorted_by_sample(mixtures: Mixtures) -> Mixtures:
    order = np.argsort(mixtures.bulk.samples)
    return mixtures if (np.diff(order) == 1).all() else replace(mixtures, bulk=mixtures.bulk.take_samples(order))


def _read_bulk(entry: BulkFile, reference: Source | None) -> Mixtures:
    from deconvdb.data.read import read_bulk, read_proportions

    options = {
        key: value for key, value in to_json(entry).items() if key not in ("kind", "path") and "truth" not in key
    }
    known = None if reference is None else np.unique(load_reference(reference).genes)
    bulk = read_bulk(entry.path, known_genes=known, **options)
    if entry.truth is None:
        return Mixtures(bulk)
    truth = read_proportions(entry.truth, samples=bulk.samples, units=entry.truth_units)
    return Mixtures(bulk, cell_shares=truth) if entry.truth_basis == "cell" else Mixtures(bulk, rna_shares=truth)


def _load_public(entry: Public) -> Any:
    from deconvdb.data.public.fetch import load

    return load(entry.id, entry.truth)
