"""A reference, and what it yields for any method: profiles, a signature, markers, pure samples."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.cells import Cells
from deconvdb.data.tables import Markers, Signature, per_million, shared_genes
from deconvdb.errors import UnsuitableError
from deconvdb.recent import Recent
from deconvdb.signatures.markers import Selection, select_markers
from deconvdb.signatures.summary import Summary, summarise

T = TypeVar("T")
Kind = Literal["cells", "signature", "markers"]

# Marker ratios get a floor of this share of the average gene's level, and of this many reads of the type.
_FLOOR_SHARE = 0.1
_FLOOR_READS = 2
_MEMO_ENTRIES = 32


@dataclass(frozen=True, eq=False)
class Replicates:
    """Pure samples, genes x samples, with each one's position in the reference's `cell_types`."""

    genes: Names
    values: Floats
    type_index: Index


class Reference:
    """Cells, a signature table or a marker list, with everything derived from it computed once.

    Parameters
    ----------
    source
        What the user brought.
    markers
        A list that fixes the signature's genes, or a rule that chooses them. By default cells use
        `Selection()`, and a signature table is used whole.
    normalization
        For single cells: "cell" keeps each type's RNA content in the profiles, "cpm" removes it.
    others
        Further references, for the methods that combine several.
    """

    def __init__(
        self,
        source: Cells | Signature | Markers,
        markers: Markers | Selection | None = None,
        normalization: Literal["cell", "cpm"] = "cell",
        others: tuple["Reference", ...] = (),
    ) -> None:
        if isinstance(source, Signature):
            source = source.take_types(np.argsort(source.cell_types))
        self.source = source
        self.marker_choice = source if isinstance(source, Markers) else markers
        self.normalization = normalization
        self.others = others
        self.cell_types: Names = source.types if isinstance(source, Cells) else np.unique(source.cell_types)
        self.genes: Names = np.unique(source.genes) if isinstance(source, Markers) else source.genes
        self._memo = Recent(_MEMO_ENTRIES)

    @property
    def kind(self) -> Kind:
        if isinstance(self.source, Cells):
            return "cells"
        return "signature" if isinstance(self.source, Signature) else "markers"

    @property
    def is_whole_table(self) -> bool:
        """Whether this is a signature table with no choice of markers, so that all its genes are signature genes."""
        return isinstance(self.source, Signature) and self.marker_choice is None

    @property
    def cells(self) -> Cells:
        if not isinstance(self.source, Cells):
            raise UnsuitableError(f"needs cells as its reference, not a {self.kind} table")
        return self.source

    def memo(self, key: Hashable, build: Callable[[], T]) -> T:
        """Share costly work between the runs that use this reference. `key` must hold all that shapes it."""
        return self._memo.get(key, build)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.cells)

    @cached_property
    def replicates(self) -> Replicates:
        """Purified samples as they are, donor pseudo-bulks per million, or a signature's own columns."""
        if not isinstance(self.source, Cells):
            return Replicates(self.genes, self.profiles.values, np.arange(len(self.cell_types)))
        if self.source.purified:
            return Replicates(self.genes, self.source.matrix().toarray().T, self.source.type_index)
        return Replicates(self.genes, per_million(self.summary.sums), self.summary.type_of_pair)

    @cached_property
    def profiles(self) -> Signature:
        """Every gene's level in every type. From single cells, the average column sums to a million."""
        if isinstance(self.source, Markers):
            raise UnsuitableError("needs expression profiles, and the reference is only a list of markers")
        if isinstance(self.source, Signature):
            return self.source
        summary = self.summary
        means = summary.by_type(summary.sums) / summary.by_type(summary.sizes.astype(float))
        if self.source.purified:
            return Signature(self.genes, self.cell_types, means)
        if self.normalization == "cpm":
            return Signature(self.genes, self.cell_types, per_million(means))
        return Signature(self.genes, self.cell_types, means * (1e6 / means.sum(axis=0).mean()), "cell")

    def markers(self, genes: Names) -> Markers:
        """The markers of each type among `genes`, which are the bulk's: the user's list, or chosen ones."""
        choice = self.marker_choice
        if isinstance(choice, Markers):
            usable = np.isin(choice.genes, genes[shared_genes(genes, self.genes)[0]])
            return choice.take(usable & np.isin(choice.cell_types, self.cell_types))
        return self.select(genes, choice or Selection())

    def select(self, genes: Names, selection: Selection) -> Markers:
        """Markers among `genes` by this rule, whatever the reference's own choice of markers is."""
        return self.memo(("markers", selection, genes.tobytes()), lambda: self._select(genes, selection))

    def signature(self, genes: Names) -> Signature:
        """The profiles of the signature genes among `genes`, which are the bulk's."""
        if not self.is_whole_table:
            genes = np.unique(self.markers(genes).genes)
        signature = self.profiles.take_genes(shared_genes(self.genes, genes)[0])
        if len(signature.genes) < len(self.cell_types):
            raise UnsuitableError(
                f"the bulk has only {len(signature.genes)} signature genes for {len(self.cell_types)} cell types"
            )
        return signature

    def _select(self, genes: Names, selection: Selection) -> Markers:
        profiles = self.profiles
        floor = np.full(len(self.cell_types), _FLOOR_SHARE * profiles.values.mean())
        if isinstance(self.source, Cells) and not self.source.purified:
            # A deeply sequenced type must not look raised in every gene.
            profiles = replace(profiles, values=per_million(profiles.values))
            if self.source.units == "counts":
                floor += _FLOOR_READS * 1e6 / np.maximum(self.summary.by_type(self.summary.sums.sum(axis=0)), 1)
        return select_markers(profiles.take_genes(shared_genes(self.genes, genes)[0]), selection, floor)
