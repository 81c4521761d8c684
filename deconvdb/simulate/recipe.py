"""Drawn cells and what has been done to them, held in a form that leaves the stored counts sparse and untouched."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.data.cells import Cells
from deconvdb.simulate.draws import Design


@dataclass(frozen=True)
class Recipe:
    """Cell c of type k expresses `cell_factors[c] * gene_factors * counts[c] + shift[:, k]`.

    `drawn` is samples x cells. `totals` is each cell's sum of `gene_factors * counts[c]`.
    """

    design: Design
    cells: Cells
    drawn: sparse.csr_array
    totals: Floats
    cell_factors: Floats
    gene_factors: Floats
    shift: Floats | None = None

    @classmethod
    def of(cls, design: Design, cells: Cells, drawn: sparse.csr_array) -> "Recipe":
        return cls(design, cells, drawn, cells.totals, np.ones(len(cells)), np.ones(len(cells.genes)))

    @property
    def membership(self) -> Mask:
        """Mixed types x cells."""
        return (self.design.types[:, None] == self.cells.types)[:, self.cells.type_index]

    def scale_types(self, factors: Floats | Index) -> Floats:
        """`cell_factors` times one factor for each mixed type."""
        return self.cell_factors * (factors @ self.membership)

    def sums(self, weights: "sparse.csr_array | Floats") -> Floats:
        """Weighted sums of the cells before any shift, genes x groups, for groups x cells `weights`."""
        values = self.cells.sums(weights * self.cell_factors)
        values *= self.gene_factors[:, None]
        return values

    def mix(self) -> tuple[Floats, Floats]:
        """The mixtures, genes x samples, and the RNA that each type gave them, types x samples."""
        values = self.sums(self.drawn)
        rna = (self.drawn @ (self.membership * (self.totals * self.cell_factors)).T).T
        if self.shift is not None:
            values += self.shift @ self.design.counts
            rna += self.shift.sum(axis=0)[:, None] * self.design.counts
        return values, rna
