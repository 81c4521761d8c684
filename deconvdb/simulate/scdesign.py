"""New cells drawn from scDesign's model, which take the place of the real ones in the mixtures."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.data.cells import row_blocks
from deconvdb.simulate.recipe import Recipe
from deconvdb.simulate.scdesign_fit import OFFSET, ZERO, Model, fit
from deconvdb.simulate.settings import Simulation

MOST_CELLS = 500
"""A larger pool is modelled on this many of its cells, and replaced by as many, which bounds the memory."""

_BIN_EDGES = 15


def replace_cells(recipe: Recipe, simulation: Simulation, rng: np.random.Generator) -> Recipe:
    """Fit each pool of cells, and put a simulated cell in the place of each real one."""
    cells, pools = recipe.cells, recipe.design.pools
    stand_in = np.arange(len(cells))
    sampled, blocks = [], []
    for pool in pools:
        own = np.sort(rng.permutation(pool.cells)[:MOST_CELLS])
        if len(own) < len(pool.cells):
            stand_in[pool.cells] = np.resize(own, len(pool.cells))
        counts = sparse.csr_array((len(own), len(cells.genes)))
        if len(filled := own[recipe.totals[own] > 0]):
            model = fit(cells.take(filled).matrix())
            reads = round(recipe.totals[own].sum())
            counts = draw(model, len(own), reads, rng, simulation.scdesign_redraw, simulation.scdesign_low_counts)
        sampled.append(own)
        blocks += [counts[rows] for rows in row_blocks(counts.indptr)]
    kept, rows = np.unique(np.concatenate(sampled), return_index=True)
    simulated = replace(cells.take(kept), blocks=blocks, rows=rows, columns=np.arange(len(cells.genes)))
    place, old = np.searchsorted(kept, stand_in), recipe.drawn.tocoo()
    drawn = sparse.csr_array((old.data, (old.row, place[old.col])), shape=(old.shape[0], len(kept)))
    design = replace(recipe.design, pools=[replace(pool, cells=np.unique(place[pool.cells])) for pool in pools])
    return Recipe.of(design, simulated, drawn)


def draw(
    model: Model, size: int, reads: int, rng: np.random.Generator, redraw: bool, low_counts: bool
) -> sparse.csr_array:
    """Counts, `size` cells x genes, that sum to `reads`.

    Without `low_counts`, as in the original, every dropout and every gene whose fit failed is 0.
    """
    genes = np.flatnonzero(model.mu > 0 if low_counts or not model.fitted.any() else model.fitted)
    mu, spread_of, dropouts_of = model.mu[genes], genes, genes
    if redraw:
        mu, lenders = _new_genes(mu, rng)
        spread_of, dropouts_of = genes[lenders]

    levels = rng.standard_normal((len(genes), size), dtype=np.float32)
    levels *= model.sigma[spread_of, None].astype(np.float32)
    levels += mu[:, None].astype(np.float32)
    least = np.where(levels > ZERO, levels, np.inf).min(axis=1, keepdims=True)
    levels = np.clip(levels, np.where(np.isfinite(least), least, ZERO).astype(np.float32), np.float32(model.ceiling))
    means = np.maximum(np.exp(levels * np.float32(np.log(10))) - np.float32(OFFSET), 0)
    lost = _dropouts(model.rate[dropouts_of], rng.choice(model.dropout_rates, size), rng)
    means *= ~lost
    if low_counts:
        low = lost & (rng.random(lost.shape, dtype=np.float32) < model.low_share[dropouts_of, None])
        means += low * model.low_mean[dropouts_of, None].astype(np.float32)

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


def _new_genes(mu: Floats, rng: np.random.Generator) -> tuple[Floats, Index]:
    """New means, and for each two real genes of a like mean, which lend it their spread and their dropouts."""
    variance = mu.var(ddof=1) if len(mu) > 1 else 0
    drawn = np.maximum(rng.gamma(mu.mean() ** 2 / variance, variance / mu.mean(), len(mu)), ZERO) if variance else mu
    inner_edges = np.linspace(mu.min(), mu.max(), _BIN_EDGES)[1:-1]
    order = np.argsort(mu)
    occupied, first, sizes = np.unique(np.searchsorted(inner_edges, mu[order]), return_index=True, return_counts=True)
    nearest = np.abs(np.searchsorted(inner_edges, drawn)[:, None] - occupied).argmin(axis=1)
    return drawn, order[first[nearest] + rng.integers(sizes[nearest], size=(2, len(mu)))]
