"""Turn a set's files into its data: by its recipe, or by the general readers if it is a local one."""

from collections.abc import Mapping
from pathlib import Path

from deconvdb.data.cells import Cells
from deconvdb.data.public import bulk_recipes, reference_recipes
from deconvdb.data.public.catalogue import PublicSet
from deconvdb.data.read import read_bulk, read_cells, read_markers, read_proportions, read_signature
from deconvdb.data.tables import Bulk, Markers, Mixtures, Proportions, Signature
from deconvdb.errors import InputError


def assemble(
    entry: PublicSet, files: Mapping[str, Path], truth: str, truth_file: Path | None
) -> Mixtures | Cells | Signature | Markers:
    """`truth_file` is the local table of the truth named `truth`, unless the recipe gives that."""
    units = entry.units or None
    if entry.kind == "signature":
        (path,) = files.values()
        return read_signature(path, units=units, basis=entry.basis)
    if entry.kind == "markers" or (entry.kind == "cells" and not entry.part_of):
        if entry.downloads:
            found: Cells | Markers = reference_recipes.RECIPES[entry.recipe](**files)
            return found
        if entry.kind == "markers":
            return read_markers(files["local"])
        return read_cells(files["local"], units=units, purified=entry.purified)

    if entry.downloads:
        bulk, truths = bulk_recipes.RECIPES[entry.recipe](**files)
    else:
        bulk, truths = read_bulk(files["local"], units=units), {}
    given = truth_file or truths.get(truth)
    shares = None if given is None else read_proportions(given, samples=bulk.samples)
    if entry.part_of:
        if shares is None:
            raise InputError(f"{entry.id} needs the file proportions.tsv beside {files['local']}.")
        pure = shares.values.max(axis=0) == 1
        if entry.kind == "cells":
            return _purified(bulk.take_samples(pure), shares.of_samples(bulk.samples[pure]))
        bulk, shares = bulk.take_samples(~pure), shares.of_samples(bulk.samples[~pure])
    return Mixtures(bulk, cell_shares=shares) if entry.basis == "cell" else Mixtures(bulk, rna_shares=shares)


def _purified(bulk: Bulk, shares: Proportions) -> Cells:
    cell_types = shares.cell_types[shares.values.argmax(axis=0)]
    return Cells.of(bulk.values.T, bulk.genes, bulk.samples, cell_types, units=bulk.units, purified=True)
