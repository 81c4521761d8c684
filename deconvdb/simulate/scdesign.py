"""New cells drawn from scDesign's model, which take the place of the real ones in the mixtures."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.data.cells import row_blocks
from deconvdb.simulate.recipe import Recipe
from deconvdb.simulate.scdesign_fit import OFFSET, ZERO, Model, fit
from deconvdb.simulate.settings import Simulation

# A type is modelled on at most this many of its cells, and replaced by as many, which bounds the memory.
# Its pools share that number, but each may have the second.
_CELLS_PER_TYPE = 500
_CELLS_PER_POOL = 50
_BIN_EDGES = 15


def replace_cells(recipe: Recipe, simulation: Simulation, rng: np.random.Generator) -> Recipe:
    """Fit each pool of cells, and put a simulated cell in the place of each real one."""
    pools = recipe.design.pools
    most = max(_CELLS_PER_POOL, _CELLS_PER_TYPE * len(recipe.design.types) // len(pools))
    sampled = [np.sort(rng.permutation(pool.cells)[:most]) for pool in pools]
    kept, rows = np.unique(np.concatenate(sampled), return_index=True)
    cells, totals = recipe.cells.take(kept), recipe.totals[kept]
    real = cells.matrix()

    def model_of(members: Index) -> Model:
        model = fit(real[members[totals[members] > 0]])
        return model if simulation.scdesign_low_counts else without_low_counts(model)

    # All pools of a type share its new genes, or each donor's cells would become a type of their own.
    @cache
    def new_type(kind: int) -> Model:
        return with_new_genes(model_of(np.flatnonzero(cells.type_index == kind)), rng)

    stand_in = np.zeros(len(recipe.cells), dtype=np.intp)
    blocks, new_pools = [], []
    for pool, chosen in zip(pools, sampled, strict=True):
        own = np.searchsorted(kept, chosen)
        stand_in[pool.cells] = np.resize(own, len(pool.cells))
        counts = sparse.csr_array((len(own), len(cells.genes)))
        if reads := round(totals[own].sum()):
            model = new_type(cells.type_index[own[0]]) if simulation.scdesign_redraw else model_of(own)
            counts = draw(model, len(own), reads, rng)
        blocks += [counts[part] for part in row_blocks(counts.indptr)]
        new_pools.append(replace(pool, cells=own))
    simulated = replace(cells, blocks=blocks, rows=rows, columns=np.arange(len(cells.genes)))
    old = recipe.drawn.tocoo()
    drawn = sparse.csr_array((old.data, (old.row, stand_in[old.col])), shape=(old.shape[0], len(kept)))
    return Recipe.of(replace(recipe.design, pools=new_pools), simulated, drawn)


def without_low_counts(model: Model) -> Model:
    """As in the original, every dropout is 0, and so is a gene whose fit failed, unless all did."""
    mu = model.mu * model.fitted if model.fitted.any() else model.mu
    return replace(model, mu=mu, low_share=np.zeros_like(mu))


def with_new_genes(model: Model, rng: np.random.Generator) -> Model:
    """Each gene gets a new mean, and from two real genes of a like mean its spread and its dropouts."""
    genes = np.flatnonzero(model.mu > 0)
    genes = genes[np.argsort(model.mu[genes], kind="stable")]
    real = model.mu[genes]
    if real[0] == real[-1]:
        return model
    scale = real.var(ddof=1) / real.mean()
    mu = np.where(model.mu > 0, np.maximum(rng.gamma(real.mean() / scale, scale, len(model.mu)), ZERO), 0)
    inner_edges = np.linspace(real[0], real[-1], _BIN_EDGES)[1:-1]
    occupied, first, sizes = np.unique(np.searchsorted(inner_edges, real), return_index=True, return_counts=True)
    nearest = np.abs(np.searchsorted(inner_edges, mu)[:, None] - occupied).argmin(axis=1)
    spread_of, dropouts_of = genes[first[nearest] + rng.integers(sizes[nearest], size=(2, len(mu)))]
    rate, low_share, low_mean = (each[dropouts_of] for each in (model.rate, model.low_share, model.low_mean))
    return replace(model, mu=mu, sigma=model.sigma[spread_of], rate=rate, low_share=low_share, low_mean=low_mean)


def draw(model: Model, size: int, reads: int, rng: np.random.Generator) -> sparse.csr_array:
    """Counts, `size` cells x genes, that sum to `reads`."""
    genes = np.flatnonzero(model.mu > 0)
    mu, sigma, low_share, low_mean = (
        each[genes, None].astype(np.float32) for each in (model.mu, model.sigma, model.low_share, model.low_mean)
    )
    levels = mu + sigma * rng.standard_normal((len(genes), size), dtype=np.float32)
    least = np.where(levels > ZERO, levels, np.inf).min(axis=1, keepdims=True)
    levels = np.clip(levels, np.where(np.isfinite(least), least, 0), model.ceiling)
    means = np.where(
        _dropouts(model.rate[genes], rng.choice(model.dropout_rates, size), rng),
        low_mean * (rng.random(levels.shape, dtype=np.float32) < low_share),
        np.maximum(10**levels - OFFSET, 0),
    )

    spread = model.libraries.std(ddof=1) if len(model.libraries) > 1 else 0
    libraries = np.clip(rng.normal(model.libraries.mean(), spread, size), model.libraries.min(), model.libraries.max())
    table = sparse.csr_array(means.T)
    expected = table.data * np.repeat(libraries, np.diff(table.indptr))
    found = rng.multinomial(reads, expected / expected.sum()) if table.nnz else expected
    counts = sparse.csr_array((found.astype(float), genes[table.indices], table.indptr), shape=(size, len(model.mu)))
    counts.eliminate_zeros()
    return counts


def _dropouts(rate: Floats, cell_rates: Floats, rng: np.random.Generator) -> Mask:
    """Genes x cells. Exponential clocks pick each gene's cells without replacement, in proportion to their rates."""
    clocks = rng.standard_exponential((len(rate), len(cell_rates)), dtype=np.float32)
    clocks /= np.maximum(cell_rates, 1e-9).astype(np.float32)
    count = rng.binomial(len(cell_rates), np.minimum(rate, 1))[:, None]
    return (clocks <= np.take_along_axis(np.sort(clocks, axis=1), count - 1, axis=1)) & (count > 0)
