"""Changes to the cells that are mixed. The reference stays as it was.

To add one, declare its setting in `Simulation`, write its function and list it in `ALTERATIONS`.
"""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np

from deconvdb.arrays import Mask
from deconvdb.simulate.draws import Pool, draw_cells
from deconvdb.simulate.recipe import Recipe
from deconvdb.simulate.scdesign import replace_cells
from deconvdb.simulate.settings import Scope, Simulation


def truncate(recipe: Recipe, simulation: Simulation, rng: np.random.Generator) -> Recipe:
    """Replace each drawn cell that is among the largest, or smallest, of its pool with one of the rest."""
    sizes = recipe.totals if simulation.truncate == "bottom" else -recipe.totals
    by_cell = recipe.drawn.tocsc()
    kept = np.ones(len(recipe.cells))
    refills = []
    for pool in recipe.design.pools:
        count = min(ceil(round(simulation.truncate_share * len(pool.cells), 9)), len(pool.cells) - 1)
        dropped, rest = np.split(pool.cells[np.argsort(sizes[pool.cells], kind="stable")], [count])
        kept[dropped] = 0
        refills.append(Pool(rest, pool.samples, by_cell[:, dropped].sum(axis=1)[pool.samples].astype(np.intp)))
    return replace(recipe, drawn=(recipe.drawn * kept).tocsr() + draw_cells(refills, recipe.drawn.shape, rng))


def bias_mrna(recipe: Recipe, simulation: Simulation, rng: np.random.Generator) -> Recipe:
    """Scale the RNA content of the named types, or give every cell the mean content."""
    if isinstance(simulation.mrna_bias, dict):
        factors = np.array([simulation.mrna_bias.get(name, 1.0) for name in recipe.design.types])
        return replace(recipe, cell_factors=recipe.scale_types(factors))
    mean = recipe.totals[recipe.membership.any(axis=0)].mean()
    return replace(recipe, cell_factors=mean / np.where(recipe.totals > 0, recipe.totals, np.inf))


def multiply(recipe: Recipe, simulation: Simulation, rng: np.random.Generator) -> Recipe:
    genes, types = _targets(recipe, simulation.factor_by, rng)
    if genes.all():
        return replace(recipe, cell_factors=recipe.scale_types(np.where(types, simulation.factor, 1)))
    totals = recipe.totals + (simulation.factor - 1) * recipe.cells.take_genes(genes).totals
    return replace(recipe, gene_factors=np.where(genes, simulation.factor, 1), totals=totals)


def shift_means(recipe: Recipe, simulation: Simulation, rng: np.random.Generator) -> Recipe:
    genes, types = _targets(recipe, simulation.mean_shift_by, rng)
    members = recipe.membership
    means = recipe.sums(members / np.maximum(members.sum(axis=1, keepdims=True), 1))
    return replace(recipe, shift=simulation.mean_shift * means * np.outer(genes, types))


def _targets(recipe: Recipe, scope: Scope, rng: np.random.Generator) -> tuple[Mask, Mask]:
    """The genes and the mixed types that a change applies to: all of them, or a random half of one of the two."""

    def chosen(count: int, halved: bool) -> Mask:
        return rng.permutation(count) < count // 2 if halved else np.ones(count, dtype=bool)

    return chosen(len(recipe.cells.genes), scope == "gene"), chosen(len(recipe.design.types), scope == "type")


ALTERATIONS: dict[str, Callable[[Recipe, Simulation, np.random.Generator], Recipe]] = {
    "scdesign": replace_cells,
    "truncate": truncate,
    "mrna_bias": bias_mrna,
    "factor": multiply,
    "mean_shift": shift_means,
}
"""Setting -> the function that runs when it is not at its default, in the order in which they apply."""
