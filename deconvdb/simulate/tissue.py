"""A seeded synthetic tissue, for trying the tool without a download."""

from string import ascii_uppercase

import numpy as np
from scipy import sparse

from deconvdb import limits
from deconvdb.arrays import Floats
from deconvdb.data.cells import Cells
from deconvdb.errors import InputError
from deconvdb.simulate.settings import SyntheticTissue
from deconvdb.simulate.streams import stream

_NOTE = "These cells are synthetic: results on them say little about any real tissue."
_COUNTS_PER_GENE = 2.0
_DISPERSION = 0.3


def synthetic_tissue(settings: SyntheticTissue) -> Cells:
    """Negative binomial counts for pairs of related types, with unequal RNA content and donor and disease effects."""
    size = settings.genes * settings.cell_types * settings.donors * settings.cells_per_type
    if size > limits.MATRIX_VALUES:
        raise InputError(
            f"The synthetic tissue would hold {size:,} values and the limit is {limits.MATRIX_VALUES:,}."
            " Lower genes, cell_types, donors or cells_per_type."
        )
    rng = stream(settings.seed, "tissue")
    types = [f"{ascii_uppercase[at // 2]}{at % 2 + 1}" for at in range(settings.cell_types)]
    healthy = _profiles(settings.cell_types, settings.genes, rng)
    diseased = healthy * np.exp(rng.normal(0, 0.7, healthy.shape) * (rng.random(healthy.shape) < 0.1))
    blocks, labels = [], []
    for at, donor in enumerate(_numbered("donor", settings.donors)):
        condition, profiles = ("diseased", diseased) if at % 2 else ("healthy", healthy)
        profiles = profiles * rng.lognormal(0, 0.2, settings.genes) * rng.lognormal(0, 0.2, profiles.shape)
        for cell_type, profile in zip(types, profiles, strict=True):
            count = max(1, round(settings.cells_per_type * rng.uniform(0.5, 1.5)))
            means = rng.lognormal(0, 0.3, (count, 1)) * profile
            counts = rng.poisson(means * rng.gamma(1 / _DISPERSION, _DISPERSION, means.shape))
            blocks.append(sparse.csr_array(counts.astype(np.float32)))
            labels += [(cell_type, donor, condition)] * count
    cell_types, donors, conditions = np.array(labels).T
    genes, names = _numbered("gene", settings.genes), _numbered("cell", len(labels))
    return Cells.of(sparse.vstack(blocks, format="csr"), genes, names, cell_types, donors, conditions, notes=(_NOTE,))


def _profiles(types: int, genes: int, rng: np.random.Generator) -> Floats:
    """Mean counts in a cell, types x genes. A pair shares strong markers, and each of its types has weaker ones."""
    pair = np.arange(types) // 2
    pairs = pair[-1] + 1
    levels = rng.normal(0, 1.3, genes) + rng.normal(0, 0.4, (pairs, genes))[pair] + rng.normal(0, 0.15, (types, genes))
    # Each gene marks one type, one pair or, for two thirds of them, nothing.
    role = rng.permutation(genes) % (3 * (types + pairs))
    own, shared = role == np.arange(types)[:, None], role == types + pair[:, None]
    levels += own * rng.uniform(1, 3.5, genes) + shared * rng.uniform(2, 4.5, genes) - 2 * (role < types + pairs)
    profiles = np.exp(levels)
    content = rng.permutation(np.geomspace(0.6, 1.8, types))
    return profiles * (_COUNTS_PER_GENE * content / profiles.mean(axis=1))[:, None]


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
