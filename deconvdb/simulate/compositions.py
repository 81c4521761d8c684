"""How many cells of each type go into each mixture."""

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.simulate.settings import Simulation

DEFAULT_PARAMETER = 3.0
_DIVISORS = {"small": 1, "medium": 10, "large": 100}


def cell_counts(types: Names, simulation: Simulation, rng: np.random.Generator) -> Index:
    """Cells, types x samples. Each column sums to `cells_per_sample`."""
    size, turns = simulation.cells_per_sample, np.arange(simulation.samples)
    if simulation.pure:
        return size * (np.arange(len(types))[:, None] == turns % len(types))
    given = simulation.dirichlet or {}
    parameters = np.array([given.get(name, DEFAULT_PARAMETER) for name in types]) / _DIVISORS[simulation.variation]
    if simulation.spike_in is None:
        return _whole_cells(dirichlet(parameters, len(turns), rng), np.full(len(turns), size), rng)
    spiked = np.rint(size * np.resize(simulation.spike_shares, len(turns))).astype(np.intp)
    row = int(np.searchsorted(types, simulation.spike_in))
    background = _whole_cells(dirichlet(np.delete(parameters, row), len(turns), rng), size - spiked, rng)
    return np.insert(background, row, spiked, axis=0)


def dirichlet(parameters: Floats, samples: int, rng: np.random.Generator) -> Floats:
    """Shares, types x samples. Gamma(a) is drawn as Gamma(a + 1) U^(1/a) in logs, so that no small a underflows."""
    shape = (samples, len(parameters))
    logs = np.log(rng.standard_gamma(parameters + 1, shape)) - rng.standard_exponential(shape) / parameters
    shares = np.exp(logs - logs.max(axis=1, keepdims=True)).T
    return shares / shares.sum(axis=0)


def _whole_cells(shares: Floats, sizes: Index, rng: np.random.Generator) -> Index:
    """Systematic rounding: each count is within one cell of its share, and right on average."""
    edges = np.floor(np.cumsum(shares[:-1], axis=0) * sizes + rng.random(len(sizes))).astype(np.intp)
    return np.diff(np.minimum(edges, sizes), axis=0, prepend=0, append=sizes[None])
