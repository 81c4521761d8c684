"""Which cells go into each mixture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deconvdb.arrays import Index, Mask, Names
from deconvdb.data.cells import Cells
from deconvdb.errors import UnsuitableError, listing
from deconvdb.simulate.compositions import cell_counts
from deconvdb.simulate.selection import groups_of, mixable, mixed_types
from deconvdb.simulate.settings import Simulation
from deconvdb.simulate.streams import stream


@dataclass(frozen=True)
class Pool:
    """The cells of one type, group and perhaps donor, and how many of them each of some samples takes."""

    cells: Index
    samples: Index
    counts: Index


@dataclass(frozen=True)
class Design:
    """The make-up of the mixtures, which no alteration changes. `counts` is types x samples."""

    types: Names
    samples: Names
    counts: Index
    pools: list[Pool]
    notes: tuple[str, ...]


def design_mixtures(cells: Cells, simulation: Simulation, seed: int) -> Design:
    """Give each sample its name, its numbers of cells and the pools that they come from."""
    types, usable, groups = mixed_types(cells, simulation), mixable(cells, simulation), groups_of(cells, simulation)
    row = np.searchsorted(types, cells.types)[cells.type_index]
    donors = cells.subjects if simulation.one_donor and cells.subjects is not None else np.full(len(cells), "")
    composition_rng, donor_rng = stream(seed, "compositions"), stream(seed, "donors")
    names: list[str] = []
    pools, all_counts = [], []
    for group in np.unique(groups[usable]):
        members = np.flatnonzero(usable & (groups == group))
        sources, source = np.unique(donors[members], return_inverse=True)
        has = np.zeros((len(sources), len(types)), dtype=bool)
        has[source, row[members]] = True
        if not has.any(axis=0).all():
            raise UnsuitableError(f"There are no cells of {listing(types[~has.any(axis=0)])} to mix for '{group}'.")
        counts = cell_counts(types, simulation, composition_rng)
        chosen = _choose_sources(has, counts, donor_rng)
        counts = counts * has[chosen].T
        for at in np.unique(chosen):
            own, samples = members[source == at], np.flatnonzero(chosen == at)
            for kind in np.flatnonzero(has[at]):
                pools.append(Pool(own[row[own] == kind], len(names) + samples, counts[kind, samples]))
        width = len(str(simulation.samples))
        names += [f"{group}_{n:0{width}}_{donor}".removesuffix("_") for n, donor in enumerate(sources[chosen], 1)]
        all_counts.append(counts)
    counts = np.hstack(all_counts)
    short = np.count_nonzero(counts.sum(axis=0) < simulation.cells_per_sample)
    note = f"For {short:,} mixtures no donor has every type. They and their truth lack the types that the donor lacks."
    return Design(types, np.array(names), counts, pools, (note,) if short else ())


def draw_cells(pools: Sequence[Pool], shape: tuple[int, int], rng: np.random.Generator) -> sparse.csr_array:
    """How often each sample takes each cell, samples x cells, drawing with replacement."""
    samples, cells, times = [], [], []
    for pool in pools:
        size = len(pool.cells)
        if pool.counts.sum() <= size * len(pool.samples):
            samples.append(np.repeat(pool.samples, pool.counts))
            cells.append(pool.cells[rng.integers(size, size=pool.counts.sum())])
            times.append(np.ones(pool.counts.sum()))
        else:
            table = rng.multinomial(pool.counts, np.full(size, 1 / size))
            rows, columns = np.nonzero(table)
            samples.append(pool.samples[rows])
            cells.append(pool.cells[columns])
            times.append(table[rows, columns].astype(np.float64))
    return sparse.csr_array((np.concatenate(times), (np.concatenate(samples), np.concatenate(cells))), shape=shape)


def _choose_sources(has: Mask, counts: Index, rng: np.random.Generator) -> Index:
    """Donors take turns. One that lacks a type of its sample yields to the next that can supply the most cells."""
    supplied = has.astype(np.intp) @ counts
    wait = (rng.permutation(len(has))[:, None] - np.arange(counts.shape[1])) % len(has)
    return np.argmax(supplied * len(has) - wait, axis=0)
