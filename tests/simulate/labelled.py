"""Cells whose mixtures can be read back, and the shortest way to mix them."""

from functools import cache

import numpy as np

from deconvdb.data.cells import Cells
from deconvdb.simulate.mixtures import simulate
from deconvdb.simulate.settings import Simulation, SyntheticTissue
from deconvdb.simulate.split import check, split
from deconvdb.simulate.tissue import synthetic_tissue


@cache
def tissue():
    return synthetic_tissue(SyntheticTissue(genes=200, cell_types=4, donors=6, cells_per_type=10))


def tagged(cell_types, subjects=None, conditions=None, totals=None, **about):
    """Each cell has a gene of its own, under its own name, so a mixture shows which cells it took."""
    names = [f"c{at:04}" for at in range(len(cell_types))]
    counts = np.diag(np.ones(len(names)) if totals is None else np.asarray(totals, dtype=float))
    return Cells.of(counts, names, names, list(cell_types), subjects, conditions, **about)


def tagged_tissue():
    cells = tissue()
    return tagged(cells.cell_types, cells.subjects, cells.conditions)


def by_gene(cells, labels):
    """Labels of tagged cells in the order of their genes."""
    return labels[np.argsort(cells.names)]


def mix(cells, seed=1, **settings):
    simulation = Simulation("cells", **{"samples": 12, "cells_per_sample": 100, **settings})
    check(cells, simulation)
    return simulate(split(cells, simulation, seed).mixed, simulation, seed)
