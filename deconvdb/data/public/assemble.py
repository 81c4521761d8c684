"""Turn a set's files into its data: by its recipe, or by the general readers if it has none."""

from collections.abc import Mapping
from pathlib import Path

from deconvdb.data.cells import Cells
from deconvdb.data.public import bulk_recipes, reference_recipes
from deconvdb.data.public.catalogue import PUBLIC, PublicSet
from deconvdb.data.read import read_bulk, read_cells, read_markers, read_proportions, read_signature
from deconvdb.data.tables import Bulk, Markers, Mixtures, Proportions, Signature
from deconvdb.errors import InputError


def assemble(
    entry: PublicSet, files: Mapping[str, Path], truth: str, truth_file: Path | None
) -> Mixtures | Cells | Signature | Markers:
    """`truth_file` is the local table of the truth named `truth`, unless the recipe gives that."""
    if PUBLIC.get(entry.part_of or "", entry).kind != "bulk":
        return _reference(entry, files)
    if entry.recipe:
        bulk, truths = bulk_recipes.RECIPES[entry.recipe](**files)
    else:
        bulk, truths = read_bulk(files["local"], units=entry.units or None), {}
    given = truth_file or truths.get(truth)
    shares = None if given is None else read_proportions(given, samples=bulk.samples)
    if entry.part_of:
        if shares is None:
            raise InputError(f"{entry.id} needs the file proportions.tsv beside {files['local']}.")
        bulk, shares = _part(bulk, shares, pure=entry.purified)
        if entry.purified:
            cell_types = shares.cell_types[shares.values.argmax(axis=0)]
            return Cells.of(bulk.values.T, bulk.genes, bulk.samples, cell_types, units=bulk.units, purified=True)
    return Mixtures(bulk, cell_shares=shares) if entry.basis == "cell" else Mixtures(bulk, rna_shares=shares)


def _part(bulk: Bulk, shares: Proportions, pure: bool) -> tuple[Bulk, Proportions]:
    part = bulk.take_samples((shares.values.max(axis=0) == 1) == pure)
    return part, shares.of_samples(part.samples)


def _reference(entry: PublicSet, files: Mapping[str, Path]) -> Cells | Signature | Markers:
    if entry.recipe:
        return reference_recipes.RECIPES[entry.recipe](**files)
    (path,) = files.values()
    if entry.kind == "markers":
        return read_markers(path)
    if entry.kind == "cells" and not entry.part_of:
        return read_cells(path, units=entry.units or None, purified=entry.purified)
    found = read_signature(path, units=entry.units or None, basis=entry.basis)
    if entry.part_of:
        return Cells.of(found.values.T, found.genes, found.cell_types, found.cell_types, units="linear", purified=True)
    return found
