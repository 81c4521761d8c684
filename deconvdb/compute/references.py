"""Build the reference that a scenario asks for: its types, conditions, donors, size and markers."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from deconvdb.arrays import Names
from deconvdb.compute.datasets import load_reference
from deconvdb.data.cells import Cells
from deconvdb.data.genes import match_genes
from deconvdb.data.tables import Bulk, Markers, Signature, new_names
from deconvdb.errors import UnsuitableError, listing, nearest
from deconvdb.scoring.alignment import grouped
from deconvdb.signatures.markers import Selection, signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.simulate.selection import renamed
from deconvdb.simulate.settings import reference_types
from deconvdb.spec.cases import Case
from deconvdb.spec.document import SpecError, Where, shown
from deconvdb.spec.identity import derived_seed
from deconvdb.spec.model import ReferenceChoice
from deconvdb.spec.sources import Source

Data = Cells | Signature | Markers


def require_names(names: Iterable[str] | None, valid: Iterable[str] | None, where: Where, what: str) -> None:
    known = sorted(set(map(str, () if valid is None else valid)))
    for name in names or ():
        if name not in known:
            raise SpecError(where, f"there is no {what} {shown(name)}. {nearest(name, known)}")


def load_markers(source: Source) -> Markers:
    data: Any = load_reference(source)
    return signature_genes(data) if isinstance(data, Signature) else data


def matched_to(bulk: Bulk, data: Data) -> Bulk:
    """The bulk with its genes spelled as the reference spells them."""
    if isinstance(data, Markers):
        return match_genes(bulk, np.unique(data.genes))
    return match_genes(bulk, data.genes, data.aliases)


def mixes_as_cells(case: Case, source: Source) -> bool:
    """Whether the reference is the simulation's own cells, as it renamed them. An unrenamed signature stays one."""
    simulation = case.scenario.simulate
    return simulation is not None and source == case.origin and (source.kind == "cells" or bool(simulation.rename))


def choose_types(data: Data, choice: ReferenceChoice, case: Case, where: Where, own: bool) -> Data:
    """The data renamed, and cut to the wanted types. Any name that it lacks is an error."""
    replaced = [old for olds in (choice.rename or {}).values() for old in olds]
    require_names(replaced, np.unique(data.cell_types), (*where, "rename"), "cell type")
    data = _renamed(data, choice.rename)
    known = np.unique(data.cell_types)
    wanted: Any = None if choice.cell_types == "all" else choice.cell_types
    require_names(wanted, known, (*where, "cell_types"), "cell type")
    require_names(choice.drop_types, known, (*where, "drop_types"), "cell type")
    scenario = case.scenario
    if choice.cell_types is None and scenario.simulate is not None and (own or not scenario.score.groups):
        wanted = None if own and choice.rename else reference_types(scenario.simulate)
        if wanted is not None and len(np.intersect1d(wanted, known)) < 2:
            raise SpecError(
                where,
                f"the simulation mixes {listing(wanted)}, and the reference has {listing(known)}. Bring the names"
                ' together with "rename" or with "score": {"groups": ...}.',
            )
    keep = np.isin(data.cell_types, np.setdiff1d(known if wanted is None else wanted, np.array(choice.drop_types, str)))
    if keep.all():
        return data
    return data.take_types(keep) if isinstance(data, Signature) else data.take(keep)


def check_choice(data: Data, choice: ReferenceChoice, where: Where) -> None:
    for key in ("conditions", "subjects", "cells_per_type"):
        if getattr(choice, key) is not None and not isinstance(data, Cells):
            raise SpecError((*where, key), f"{shown(key)} is only for a reference of cells.")
    if isinstance(data, Cells):
        require_names(choice.conditions, data.conditions, (*where, "conditions"), "condition")
        if isinstance(choice.subjects, tuple):
            require_names(choice.subjects, data.subjects, (*where, "subjects"), "subject")


def is_random(choice: ReferenceChoice) -> bool:
    return isinstance(choice.subjects, int) or choice.cells_per_type is not None


def build_reference(data: Data, choice: ReferenceChoice, case: Case, seed: int) -> Reference:
    if isinstance(data, Cells):
        data = _choose_cells(data, choice, np.random.default_rng(derived_seed(seed, "reference")))
    markers: Any = choice.markers
    if isinstance(markers, str):
        markers = _renamed(load_markers(case.sources[markers]), choice.rename)
    elif markers is not None:
        markers = Selection(markers.by, markers.per_type)
    return Reference(data, markers, choice.normalization)


def _choose_cells(cells: Cells, choice: ReferenceChoice, rng: np.random.Generator) -> Cells:
    keep = np.ones(len(cells), dtype=bool)
    if choice.conditions is not None and cells.conditions is not None:
        keep &= np.isin(cells.conditions, choice.conditions)
    if choice.subjects is not None:
        labels: Names = np.full(len(cells), "") if cells.subjects is None else cells.subjects
        subjects: Any = choice.subjects
        if isinstance(subjects, int):
            available = np.unique(labels[keep])
            if len(available) < subjects:
                raise UnsuitableError(f"the reference is to have {subjects} subjects, and there are {len(available)}")
            subjects = rng.permutation(available)[:subjects]
        keep &= np.isin(labels, subjects)
    if choice.cells_per_type is not None:
        for at in range(len(cells.types)):
            keep[rng.permutation(np.flatnonzero(keep & (cells.type_index == at)))[choice.cells_per_type :]] = False
    if not keep.any():
        raise UnsuitableError("no cell is left for the reference")
    return cells if keep.all() else cells.take(keep)


def _renamed(data: Data, rename: dict[str, tuple[str, ...]] | None) -> Data:
    if not rename:
        return data
    if isinstance(data, Cells):
        return renamed(data, rename)
    if isinstance(data, Markers):
        return replace(data, cell_types=new_names(data.cell_types, rename))
    names, counts = grouped(data.cell_types, np.ones((len(data.cell_types), 1)), rename)
    values, spread = (
        None if each is None else (grouped(data.cell_types, each.T, rename)[1] / counts).T
        for each in (data.values, data.spread)
    )
    return replace(data, cell_types=names, values=np.asarray(values), spread=spread)
