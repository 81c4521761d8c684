"""What happens between a mixture's RNA and its column in a table. None of it changes the truth."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from deconvdb.data.tables import Bulk, per_million
from deconvdb.errors import UnsuitableError
from deconvdb.simulate.settings import Simulation
from deconvdb.solvers.standardize import shares_of


def shift_platform(bulk: Bulk, simulation: Simulation, rng: np.random.Generator) -> Bulk:
    """Give each gene a log-normal factor, and each sample its former total."""
    values = bulk.values * np.exp2(rng.normal(0, simulation.platform_shift, (len(bulk.genes), 1)))
    return replace(bulk, values=shares_of(values) * bulk.values.sum(axis=0))


def sample_reads(bulk: Bulk, simulation: Simulation, rng: np.random.Generator) -> Bulk:
    seen = np.flatnonzero(bulk.values.any(axis=1))
    shares = shares_of(bulk.values[seen]).T
    values = np.zeros_like(bulk.values)
    if len(seen):
        values[seen] = rng.multinomial(np.where(shares.any(axis=1), simulation.read_depth or 0, 0), shares).T
    return replace(bulk, values=values, units="counts")


def filter_genes(bulk: Bulk, simulation: Simulation, rng: np.random.Generator) -> Bulk:
    kept = (bulk.values >= simulation.min_count).mean(axis=1) > simulation.min_prevalence
    if not kept.any():
        raise UnsuitableError(
            f"No gene reaches {simulation.min_count:g} in more than {simulation.min_prevalence:.0%} of the mixtures."
            " Lower `min_count`."
        )
    return bulk.take_genes(kept)


def normalize(bulk: Bulk, simulation: Simulation, rng: np.random.Generator) -> Bulk:
    return replace(bulk, values=per_million(bulk.values), units="cpm" if bulk.units == "counts" else bulk.units)


MEASUREMENTS: dict[str, Callable[[Bulk, Simulation, np.random.Generator], Bulk]] = {
    "platform_shift": shift_platform,
    "read_depth": sample_reads,
    "min_count": filter_genes,
    "normalization": normalize,
}
"""Setting -> the function that runs when it is not at its default, in the order in which they apply."""
