"""The ways in which a reference's own donors differ from its profiles."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats, Index
from deconvdb.signatures.reference import Reference

# Fewer donors are each cut into parts, and more are pooled.
_FEWEST_GROUPS = 6
_MOST_GROUPS = 16


@dataclass(frozen=True, eq=False)
class Departures:
    """Each group's profiles less the reference's, genes x types x groups, weighted by the root of the group's share.

    A sum over groups with standard normal coefficients is a new donor's departure. It keeps the genes' correlations.
    """

    values: Floats

    @property
    def groups(self) -> int:
        return self.values.shape[2]

    def take_genes(self, index: Index) -> "Departures":
        return Departures(self.values[index])

    def of_cohort(self, rng: np.random.Generator) -> Floats:
        """One draw, genes x types."""
        return self.values @ rng.standard_normal(self.groups)

    def of_samples(self, weights: Floats, rng: np.random.Generator) -> Floats:
        """A draw for each sample, mixed in its `weights` (types x samples): genes x samples."""
        mixing = weights[:, None] * rng.standard_normal((self.groups, weights.shape[1]))
        return self.values.reshape(len(self.values), -1) @ mixing.reshape(-1, weights.shape[1])


def departures(reference: Reference) -> Departures:
    """A signature table has no groups."""
    return reference.memo("departures", lambda: _departures(reference))


def _departures(reference: Reference) -> Departures:
    profiles = reference.profiles.values
    if reference.kind != "cells":
        return Departures(np.zeros((*profiles.shape, 0)))
    cells, summary = reference.cells, reference.summary
    parts = -(-_FEWEST_GROUPS // len(summary.subjects))
    group = (summary.subject_of_pair[summary.pair_of_cell] * parts + np.arange(len(cells)) % parts) % _MOST_GROUPS
    shape = (profiles.shape[1], group.max() + 1)
    members = sparse.coo_array(
        (np.ones(len(cells)), (cells.type_index * shape[1] + group, np.arange(len(cells)))),
        shape=(shape[0] * shape[1], len(cells)),
    )
    sums, sizes = cells.sums(members).reshape(-1, *shape), members.sum(axis=1).reshape(shape)
    shares = sizes / sizes.sum(axis=1, keepdims=True)

    # How deeply a donor was sequenced changes no bulk sample.
    totals = sums.sum(axis=0)
    sums /= _ratio(totals.sum(axis=0), totals.sum(axis=1) @ shares)
    sums *= _ratio(profiles.sum(axis=0), sums.sum(axis=(0, 2)))[:, None]
    sums -= sums.sum(axis=2, keepdims=True) * shares
    return Departures(sums * _ratio(np.sqrt(shares), shares))


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.ones_like(above), where=(above > 0) & (below > 0))
