"""From cells and settings to mixtures and their truth."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, Mixtures, Proportions
from deconvdb.simulate.alterations import ALTERATIONS
from deconvdb.simulate.draws import design_mixtures, draw_cells
from deconvdb.simulate.measurement import MEASUREMENTS
from deconvdb.simulate.recipe import Recipe
from deconvdb.simulate.settings import Simulation
from deconvdb.simulate.streams import stream
from deconvdb.simulate.unknown import unknown_content
from deconvdb.solvers.standardize import shares_of

UNKNOWN = "unknown"

T = TypeVar("T")


def simulate(mixed: Cells, simulation: Simulation, seed: int) -> Mixtures:
    """Mix the cells that `split` chose. Counts are summed; other units are averaged, which keeps their scale."""
    design = design_mixtures(mixed, simulation, seed)
    drawn = draw_cells(design.pools, (len(design.samples), len(mixed)), stream(seed, "cells"))
    values, rna = _apply(ALTERATIONS, Recipe.of(design, mixed, drawn), simulation, seed).mix()
    types, counts = design.types, design.counts
    if simulation.unknown_share:
        added, content = unknown_content(mixed, counts.sum(axis=0), simulation, stream(seed, "unknown"))
        values += content
        # A mixed type that is itself called `unknown` shares the row.
        types, row = np.unique(np.append(types, UNKNOWN), return_inverse=True)
        merge = np.arange(len(types))[:, None] == row
        counts, rna = merge @ np.vstack([counts, added]), merge @ np.vstack([rna, content.sum(axis=0)])
    if mixed.units != "counts":
        values /= counts.sum(axis=0)
    bulk = Bulk(mixed.genes, design.samples, values, mixed.units, design.notes)
    return Mixtures(
        _apply(MEASUREMENTS, bulk, simulation, seed),
        Proportions(types, design.samples, counts / counts.sum(axis=0)),
        Proportions(types, design.samples, shares_of(rna)),
    )


def _apply(
    steps: Mapping[str, Callable[[T, Simulation, np.random.Generator], T]], state: T, simulation: Simulation, seed: int
) -> T:
    for setting, step in steps.items():
        if getattr(simulation, setting) != getattr(Simulation, setting):
            state = step(state, simulation, stream(seed, setting))
    return state
