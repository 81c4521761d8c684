"""Synthetic cohorts of known composition that differ from their reference in chosen ways."""

from functools import cache

import numpy as np

from deconvdb.data.tables import Bulk, Signature
from deconvdb.simulate.mixtures import simulate
from deconvdb.simulate.settings import Simulation, SyntheticTissue
from deconvdb.simulate.split import split
from deconvdb.simulate.tissue import synthetic_tissue

TYPES = np.array(["a", "b", "c", "d"])


def rmsd(estimated, true):
    return np.sqrt(np.mean((estimated - true) ** 2))


def signature(seed=0, genes=600):
    """Half of the genes are eight times higher in one type."""
    rng = np.random.default_rng(seed)
    marks = np.arange(genes)[:, None] % (2 * len(TYPES)) == np.arange(len(TYPES))
    values = rng.lognormal(4, 1, (genes, 1)) * rng.lognormal(0, 0.2, marks.shape) * np.where(marks, 8, 1)
    return Signature([f"g{at:04}" for at in range(genes)], TYPES, values)


def mixed(profiles, shares, noise=0.05, seed=0):
    values = profiles.values @ shares
    values *= np.random.default_rng(seed).lognormal(0, noise, values.shape)
    return Bulk(profiles.genes, [f"s{at:05}" for at in range(shares.shape[1])], values)


def compositions(samples, concentration=2, seed=0):
    return np.random.default_rng(seed).dirichlet(np.full(len(TYPES), concentration), samples).T


@cache
def tissue():
    return synthetic_tissue(SyntheticTissue(genes=600, cell_types=4, donors=8, cells_per_type=15))


def held_out(seed=0, **settings):
    """Mixtures of some donors of the tissue, and the cells of the others."""
    simulation = Simulation("tissue", **settings)
    sides = split(tissue(), simulation, seed)
    return simulate(sides.mixed, simulation, seed), sides.spare
