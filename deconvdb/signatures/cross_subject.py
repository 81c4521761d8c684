"""The reference of MuSiC and SCDC: each type's mean profile over subjects, its variance and its cell size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from deconvdb.arrays import Floats, Index, Mask, Names
from deconvdb.data.tables import Basis, Bulk, Signature, shared_genes
from deconvdb.errors import InputError, UnsuitableError, listing, nearest
from deconvdb.signatures.reference import Reference
from deconvdb.signatures.summary import Summary

# The share of the shorter gene list that the bulk and the cells must have in common.
_LEAST_COMMON = 0.2


@dataclass(frozen=True, eq=False)
class CrossSubject:
    """Statistics over the subjects that have each type. Matrices are genes x types, in shares of a type's RNA."""

    genes: Names
    cell_types: Names
    means: Floats
    variances: Floats
    """0 for a type that only one subject has."""
    cell_sizes: Floats
    subjects: Index
    """How many subjects have each type."""
    basis: Basis = "cell"

    @property
    def design(self) -> Signature:
        return Signature(self.genes, self.cell_types, self.means * self.cell_sizes, self.basis)

    @property
    def design_variances(self) -> Floats:
        return self.variances * self.cell_sizes**2

    @property
    def notes(self) -> list[str]:
        lone = self.cell_types[self.subjects == 1]
        if len(lone) == len(self.cell_types):
            return ["No type has cells of two subjects, so genes are weighted by their residuals alone."]
        return [f"Only one subject has {listing(lone)}: variance between subjects is taken as 0."] if len(lone) else []

    def take(self, genes: Index | Mask, types: Index | Mask | slice = slice(None)) -> Self:
        return replace(
            self,
            genes=self.genes[genes],
            cell_types=self.cell_types[types],
            means=self.means[genes][:, types],
            variances=self.variances[genes][:, types],
            cell_sizes=self.cell_sizes[types],
            subjects=self.subjects[types],
        )


def cross_subject(reference: Reference, cell_sizes: dict[str, float] | None = None) -> CrossSubject:
    """The statistics of a reference's cells, with their mean totals as cell sizes unless others are given."""
    statistics = reference.memo("cross_subject", lambda: _statistics(reference.summary))
    if cell_sizes is not None:
        return replace(statistics, cell_sizes=_given_sizes(cell_sizes, reference.cell_types))
    if reference.profiles.basis == "rna":
        return replace(statistics, cell_sizes=np.ones(len(reference.cell_types)), basis="rna")
    return statistics


def mean_profiles(summary: Summary, sums: Floats) -> tuple[Floats, Floats]:
    """Each type's mean share over subjects (genes x types), and each pair's deviation from it (genes x pairs).

    The deviations are scaled so that their squares add up to the sample variance. A pair without counts is missing.
    """
    totals = sums.sum(axis=0)
    present = totals > 0
    subjects = summary.by_type(present.astype(float))
    if not subjects.all():
        raise UnsuitableError(f"the cells of {listing(summary.cell_types[subjects == 0])} have no counts")
    shares = sums / np.where(present, totals, 1)
    means = summary.by_type(shares) / subjects
    shares -= means[:, summary.type_of_pair]
    shares *= present / np.sqrt(np.maximum(subjects - 1, 1))[summary.type_of_pair]
    return means, shares


def common_genes(bulk: Bulk, reference: Reference) -> tuple[Index, Index]:
    """Positions in the bulk and in the reference of the genes, or markers, that both express."""
    expressed, known = bulk.values.max(axis=1) > 0, reference.summary.sums.max(axis=1) > 0
    in_bulk, in_reference = shared_genes(bulk.genes, reference.genes)
    kept = expressed[in_bulk] & known[in_reference]
    possible = min(expressed.sum(), known.sum())
    if reference.marker_choice is not None:
        markers = reference.markers(bulk.genes).genes
        kept &= np.isin(bulk.genes[in_bulk], markers)
        possible = len(np.unique(markers))
    least = max(int(np.ceil(_LEAST_COMMON * possible)), len(reference.cell_types))
    if kept.sum() < least:
        raise UnsuitableError(
            f"needs {least:,} genes that both the bulk and the cells express, and has {kept.sum():,}: "
            "check that they name their genes in the same way"
        )
    return in_bulk[kept], in_reference[kept]


def _statistics(summary: Summary) -> CrossSubject:
    means, deviations = mean_profiles(summary, summary.sums)
    sizes = summary.sums.sum(axis=0) / summary.sizes
    subjects = summary.by_type((sizes > 0).astype(float)).astype(np.intp)
    variances = summary.by_type(np.square(deviations, out=deviations))
    return CrossSubject(
        summary.genes, summary.cell_types, means, variances, summary.by_type(sizes) / subjects, subjects
    )


def _given_sizes(cell_sizes: dict[str, float], cell_types: Names) -> Floats:
    for name in cell_types.tolist():
        if name not in cell_sizes:
            raise InputError(f"cell_sizes has no size for {name!r}. {nearest(name, cell_sizes)}")
        if not 0 < cell_sizes[name] < np.inf:
            raise InputError(f"cell_sizes gives {name!r} a size of {cell_sizes[name]}: make it a positive number.")
    return np.array([cell_sizes[name] for name in cell_types], dtype=float)
