"""Labelled dense tables: bulk samples, signatures, marker lists and proportions.

Genes are always unique and sorted, so that the order of a file's rows changes nothing and two tables
are aligned by binary search. Samples and cell types keep the order that the user gave.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from deconvdb.arrays import Floats, Index, Mask, Names
from deconvdb.errors import InputError, listing

Units = Literal["counts", "cpm", "tpm", "linear"]
Basis = Literal["cell", "rna"]
Aliases = tuple[tuple[str, str], ...]
"""Pairs of a gene and another identifier that its file gave it. Genes since dropped may remain here."""


def gene_order(genes: Names) -> Index | slice:
    """The index that sorts `genes`, which must be unique."""
    if (genes[:-1] < genes[1:]).all():
        return slice(None)
    order = np.argsort(genes)
    repeated = genes[order][1:][genes[order][:-1] == genes[order][1:]]
    if len(repeated):
        raise InputError(f"These genes occur more than once: {listing(np.unique(repeated))}.")
    return order


def shared_genes(first: Names, second: Names) -> tuple[Index, Index]:
    """Positions in each of two sorted, unique gene lists of the genes that both have, in sorted order."""
    if np.array_equal(first, second):
        return np.arange(len(first)), np.arange(len(first))
    if len(first) > len(second):
        return shared_genes(second, first)[::-1]
    at = np.minimum(np.searchsorted(second, first), len(second) - 1)
    found = np.flatnonzero(second[at] == first)
    return found, at[found]


def new_names(names: Names, groups: Mapping[str, Sequence[str]] | None) -> Names:
    """Each name replaced by that of the group that lists it. Other names stay."""
    group_of = {member: group for group, members in (groups or {}).items() for member in members}
    return np.array([group_of.get(name, name) for name in names.tolist()], dtype=str)


def per_million(values: Floats) -> Floats:
    """Columns scaled to sum to a million. An all-zero column stays zero."""
    totals = values.sum(axis=0)
    return values * (1e6 / np.where(totals > 0, totals, 1))


@dataclass(eq=False)
class Bulk:
    """Mixed samples on a linear scale, genes x samples. `notes` say what reading had to decide."""

    genes: Names
    samples: Names
    values: Floats
    units: Units = "linear"
    notes: tuple[str, ...] = ()
    aliases: Aliases = field(default=(), repr=False)

    def __post_init__(self) -> None:
        genes = np.asarray(self.genes, dtype=str)
        order = gene_order(genes)
        self.genes, self.values = genes[order], np.asarray(self.values, dtype=np.float64)[order]
        self.samples = np.asarray(self.samples, dtype=str)

    def take_genes(self, index: Index | Mask) -> Self:
        return replace(self, genes=self.genes[index], values=self.values[index])

    def take_samples(self, index: Index | Mask) -> Self:
        return replace(self, samples=self.samples[index], values=self.values[:, index])


@dataclass(eq=False)
class Signature:
    """Expression of each cell type on a linear scale, genes x types.

    `basis` is "cell" when the columns carry each type's RNA content, so that regression on them gives cell
    shares, and "rna" otherwise. `spread` is the standard deviation of each entry between replicates.
    """

    genes: Names
    cell_types: Names
    values: Floats
    basis: Basis = "rna"
    spread: Floats | None = None
    notes: tuple[str, ...] = ()
    aliases: Aliases = field(default=(), repr=False)

    def __post_init__(self) -> None:
        genes = np.asarray(self.genes, dtype=str)
        order = gene_order(genes)
        self.genes, self.values = genes[order], np.asarray(self.values, dtype=np.float64)[order]
        self.spread = None if self.spread is None else self.spread[order]
        self.cell_types = np.asarray(self.cell_types, dtype=str)

    def take_genes(self, index: Index | Mask) -> Self:
        spread = None if self.spread is None else self.spread[index]
        return replace(self, genes=self.genes[index], values=self.values[index], spread=spread)

    def take_types(self, index: Index | Mask) -> Self:
        spread = None if self.spread is None else self.spread[:, index]
        return replace(self, cell_types=self.cell_types[index], values=self.values[:, index], spread=spread)


@dataclass(eq=False)
class Markers:
    """Marker genes, one row a gene and type, best first within each type. A gene may mark several types.

    `values` is the figure that the genes were ranked by, or their level in the signature; NaN if unknown.
    """

    genes: Names
    cell_types: Names
    values: Floats

    def __post_init__(self) -> None:
        self.genes = np.asarray(self.genes, dtype=str)
        self.cell_types = np.asarray(self.cell_types, dtype=str)
        self.values = np.asarray(self.values, dtype=np.float64)

    def take(self, index: Index | Mask) -> Self:
        return type(self)(self.genes[index], self.cell_types[index], self.values[index])

    def of(self, cell_type: str) -> Names:
        return self.genes[self.cell_types == cell_type]

    def ranks(self) -> Index:
        """Each row's place within its type, from 1."""
        ranks = np.empty(len(self.genes), dtype=np.intp)
        for cell_type in np.unique(self.cell_types):
            rows = np.flatnonzero(self.cell_types == cell_type)
            ranks[rows] = np.arange(1, len(rows) + 1)
        return ranks


@dataclass(eq=False)
class Proportions:
    """Shares of 1, types x samples. NaN marks a share that was not measured."""

    cell_types: Names
    samples: Names
    values: Floats
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.cell_types = np.asarray(self.cell_types, dtype=str)
        self.samples = np.asarray(self.samples, dtype=str)
        self.values = np.asarray(self.values, dtype=np.float64)

    def of_samples(self, samples: Names) -> Self:
        """The columns of these samples, in their order; NaN for a sample that is not here."""
        position = {sample: at for at, sample in enumerate(self.samples)}
        padded = np.column_stack([self.values, np.full(len(self.cell_types), np.nan)])
        return replace(self, samples=samples, values=padded[:, [position.get(s, -1) for s in samples]])


@dataclass(eq=False)
class Mixtures:
    """Bulk samples with what is known of their composition, as shares of cells, of RNA, or both."""

    bulk: Bulk
    cell_shares: Proportions | None = None
    rna_shares: Proportions | None = None
