"""Donor-by-type sums of a set of cells: the one pass that most methods need."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.cells import Cells


@dataclass(frozen=True, eq=False)
class Summary:
    """One column for each pair of type and subject that has cells, sorted by type and then by subject.

    Cells without subject labels count as one subject.
    """

    genes: Names
    cell_types: Names
    subjects: Names
    sums: Floats
    """Summed values, genes x pairs."""
    sizes: Index
    """Cells in each pair."""
    type_of_pair: Index
    subject_of_pair: Index
    pair_of_cell: Index

    def by_type(self, values: Floats) -> Floats:
        """Add up the last axis, which runs over pairs, within each type."""
        return values @ np.eye(len(self.cell_types))[self.type_of_pair]


def summarise(cells: Cells) -> Summary:
    labels = np.full(len(cells), "") if cells.subjects is None else cells.subjects
    subjects, subject_index = np.unique(labels, return_inverse=True)
    pairs, pair_of_cell, sizes = np.unique(
        cells.type_index * len(subjects) + subject_index, return_inverse=True, return_counts=True
    )
    type_of_pair, subject_of_pair = np.divmod(pairs, len(subjects))
    sums = cells.group_sums(pair_of_cell)
    return Summary(cells.genes, cells.types, subjects, sums, sizes, type_of_pair, subject_of_pair, pair_of_cell)
