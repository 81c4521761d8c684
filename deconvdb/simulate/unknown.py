"""Content that no reference has, such as a tumour, added on top of the mixed cells."""

import numpy as np

from deconvdb.arrays import Floats, Index
from deconvdb.data.cells import Cells
from deconvdb.simulate.draws import Pool, draw_cells
from deconvdb.simulate.settings import Simulation

_TUMOUR_LOG2_SD = 2.0


def unknown_content(
    cells: Cells, known: Index, simulation: Simulation, rng: np.random.Generator
) -> tuple[Index, Floats]:
    """The unknown cells to add to samples of `known` cells each: their number, and their sum, genes x samples."""
    mean = simulation.unknown_share
    shares = mean + min(mean, 1 - mean) * rng.uniform(-0.5, 0.5, len(known))
    counts = np.rint(known * shares / (1 - shares)).astype(np.intp)
    if simulation.unknown_types:
        pool = Pool(np.flatnonzero(np.isin(cells.cell_types, simulation.unknown_types)), np.arange(len(known)), counts)
        return counts, cells.sums(draw_cells([pool], (len(known), len(cells)), rng))
    average = cells.sums(np.full((1, len(cells)), 1 / len(cells)))[:, 0]
    profile = average * np.exp2(rng.normal(0, _TUMOUR_LOG2_SD, len(average)))
    expected = np.outer(profile * (average.sum() / (profile.sum() or 1)), counts)
    return counts, np.asarray(rng.poisson(expected) if cells.units == "counts" else expected, dtype=np.float64)
