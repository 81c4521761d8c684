"""Labelled single cells, or purified samples, whose counts stay sparse and may stay on disk."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from deconvdb.arrays import Floats, Index, Mask, Names
from deconvdb.data.tables import Aliases, Units, gene_order

BLOCK_ENTRIES = 8_000_000
"""Stored values that one block holds, which bounds the memory of a pass over the cells."""

Blocks = Iterable[sparse.csr_array]
"""Consecutive rows of a stored cells x genes matrix. Each iteration starts again from the first row."""

# With more non-zero weights than this share, a dense product beats a sparse one.
_DENSE_WEIGHTS = 0.08


def row_blocks(row_starts: Index) -> list[slice]:
    """Cut the rows of a CSR matrix, given its index pointer, into runs of about BLOCK_ENTRIES values."""
    cuts = np.searchsorted(row_starts, np.arange(BLOCK_ENTRIES, row_starts[-1], BLOCK_ENTRIES))
    edges = np.unique([0, *cuts, len(row_starts) - 1]).tolist()
    return [slice(start, stop) for start, stop in pairwise(edges)]


@dataclass(frozen=True, eq=False)
class Cells:
    """A selection of the cells and genes of a stored matrix. Build one with `Cells.of`.

    Genes are sorted, and cells are sorted by type, subject and name. Every statistic is a pass over
    `blocks`, through `sums` or `totals`, so an atlas is never held whole. `purified` marks rows that are
    bulk samples of one type each, whose totals say nothing of RNA content.
    """

    blocks: Blocks
    rows: Index
    columns: Index
    genes: Names
    names: Names
    cell_types: Names
    subjects: Names | None = None
    conditions: Names | None = None
    states: Names | None = None
    units: Units = "counts"
    purified: bool = False
    notes: tuple[str, ...] = ()
    aliases: Aliases = field(default=(), repr=False)

    @classmethod
    def of(
        cls,
        counts: "Blocks | sparse.sparray | np.ndarray",
        genes: ArrayLike,
        names: ArrayLike,
        cell_types: ArrayLike,
        subjects: ArrayLike | None = None,
        conditions: ArrayLike | None = None,
        states: ArrayLike | None = None,
        **about: Any,
    ) -> Self:
        """Wrap a cells x genes matrix, or its blocks, with one label a row and one unique gene a column."""
        if sparse.issparse(counts) or isinstance(counts, np.ndarray):
            matrix = sparse.csr_array(counts)
            counts = [matrix[rows] for rows in row_blocks(matrix.indptr)]
        gene_names = np.asarray(genes, dtype=str)
        columns = np.arange(len(gene_names))[gene_order(gene_names)]
        name, kind = np.asarray(names, dtype=str), np.asarray(cell_types, dtype=str)
        subject, condition, state = (
            None if labels is None else np.asarray(labels, dtype=str) for labels in (subjects, conditions, states)
        )
        rows = np.arange(len(name))
        stored = cls(counts, rows, columns, gene_names[columns], name, kind, subject, condition, state, **about)
        return stored.relabel(kind)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def types(self) -> Names:
        """The distinct cell types, sorted."""
        return np.unique(self.cell_types)

    @cached_property
    def type_index(self) -> Index:
        """Each cell's position in `types`."""
        return np.searchsorted(self.types, self.cell_types)

    def take(self, index: Index | Mask) -> Self:
        """These cells, each at most once. Nothing is read or copied."""
        labels = ("rows", "names", "cell_types", "subjects", "conditions", "states")
        return replace(self, **{n: v[index] for n in labels if (v := getattr(self, n)) is not None})

    def take_genes(self, index: Index | Mask) -> Self:
        """These genes; `index` must be a mask or ascending."""
        return replace(self, genes=self.genes[index], columns=self.columns[index])

    def relabel(self, cell_types: Names) -> Self:
        """The same cells under other type names, sorted anew."""
        keys = [keys for keys in (self.names, self.subjects, cell_types) if keys is not None]
        return replace(self, cell_types=cell_types).take(np.lexsort(keys))

    def sums(
        self,
        weights: "sparse.sparray | Floats",
        transform: Callable[[Floats], Floats] | None = None,
        scale: Floats | None = None,
    ) -> Floats:
        """Weighted sums over cells, genes x groups, for groups x cells `weights`.

        Each cell's values are first multiplied by its `scale` and then go through `transform`, which works
        entry by entry and must map 0 to 0 (`np.square`, `np.log1p`, `np.sign`).
        """
        by_cell = sparse.csr_array(sparse.csr_array(weights, dtype=np.float64).T)
        dense = by_cell.nnz > _DENSE_WEIGHTS * by_cell.shape[0] * by_cell.shape[1]
        total = np.zeros((len(self.genes), by_cell.shape[1]))
        for cells, block in self._pass(np.diff(by_cell.indptr) > 0):
            data = block.data.astype(np.float64, copy=False)
            if scale is not None:
                data = data * np.repeat(scale[cells], np.diff(block.indptr))
            if transform is not None:
                data = transform(data)
            block = sparse.csr_array((data, block.indices, block.indptr), shape=block.shape)
            if dense:
                total += (block.T @ by_cell[cells].toarray())[self.columns]
            else:
                total += (by_cell[cells].T.tocsr() @ block).toarray().T[self.columns]
        return total

    def group_sums(self, group: Index, transform: Callable[[Floats], Floats] | None = None) -> Floats:
        """`sums` over disjoint groups, given each cell's group number from 0."""
        return self.sums(sparse.coo_array((np.ones(len(self)), (group, np.arange(len(self))))), transform)

    @cached_property
    def totals(self) -> Floats:
        """Each cell's sum over `genes`."""
        totals = np.zeros(len(self))
        for cells, block in self._pass(np.ones(len(self), dtype=bool)):
            kept = np.zeros(block.shape[1])
            kept[self.columns] = 1
            totals[cells] = block @ kept
        return totals

    def matrix(self) -> sparse.csr_array:
        """All values in memory, cells x genes. Take few cells or genes first."""
        parts = [(cells, block[:, self.columns]) for cells, block in self._pass(np.ones(len(self), bool))]
        order = np.argsort(np.concatenate([cells for cells, _ in parts]))
        return sparse.vstack([block for _, block in parts], format="csr", dtype=np.float64)[order]

    def _pass(self, wanted: Mask) -> Iterator[tuple[Index, sparse.csr_array]]:
        """The wanted cells of each block: their positions here, and their stored rows."""
        cells = np.flatnonzero(wanted)
        cells = cells[np.argsort(self.rows[cells])]
        stored, first = self.rows[cells], 0
        for block in self.blocks:
            start, stop = np.searchsorted(stored, [first, first + block.shape[0]])
            if stop - start == block.shape[0]:
                yield cells[start:stop], block
            elif stop > start:
                yield cells[start:stop], block[stored[start:stop] - first]
            first += block.shape[0]
