"""How well an estimate explains the bulk, judged in the same way for every method and without any truth."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.interface.estimate import Estimate
from deconvdb.scoring.alignment import rows_of
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.standardize import paired_correlations

_BLOCK_VALUES = 200_000


@dataclass(frozen=True, eq=False)
class FitCheck:
    """What the check needs of a bulk and a set of profiles, prepared once for all methods."""

    bulk: Bulk
    profiles: Signature
    """The profiles of the genes that the bulk has."""
    rows: Index
    """Those genes' rows in the bulk."""
    informative: Index
    """The signature genes' rows in `profiles`."""

    @classmethod
    def of(cls, bulk: Bulk, profiles: Signature, genes: Names) -> "FitCheck":
        rows, kept = shared_genes(bulk.genes, profiles.genes)
        profiles = profiles.take_genes(kept)
        return cls(bulk, profiles, rows, shared_genes(profiles.genes, np.unique(genes))[0])

    @classmethod
    def against(cls, bulk: Bulk, reference: Reference) -> "FitCheck":
        genes = bulk.genes if reference.is_whole_table else reference.markers(bulk.genes).genes
        return cls.of(bulk, reference.profiles, genes)

    def __call__(self, estimate: Estimate) -> dict[str, Floats]:
        """Compare each sample with the profiles mixed in its estimated shares.

        `fit_r` is the Pearson r of their square roots over the signature genes. `unexplained` is the share of
        the sample's expression, over all shared genes, that exceeds the mixture scaled to the same total.
        """
        shares = np.maximum(rows_of(self.profiles.cell_types, estimate.cell_types, estimate.values, 0.0), 0)
        totals = self.profiles.values.sum(axis=0)
        if estimate.output == "rna" and self.profiles.basis == "cell":
            shares = shares / np.where(totals > 0, totals, 1)[:, None]
        shares = shares / _positive(totals @ shares)
        fit_r, unexplained = np.full((2, shares.shape[1]), np.nan)
        width = max(16, _BLOCK_VALUES // max(len(self.rows), 1))
        for start in range(0, shares.shape[1], width):
            samples = slice(start, start + width)
            observed = self.bulk.values[self.rows, samples]
            depth = observed.sum(axis=0)
            fitted = self.profiles.values @ (shares[:, samples] * depth)
            if len(self.informative):
                fit_r[samples] = paired_correlations(*np.sqrt([observed[self.informative], fitted[self.informative]]))
            unexplained[samples] = 1 - np.minimum(observed, fitted, out=fitted).sum(axis=0) / _positive(depth)
        return {"fit_r": fit_r, "unexplained": unexplained}


def implied_profiles(bulk: Bulk, estimate: Estimate) -> Signature:
    """The profiles that best rebuild the samples, each at the same total, from these shares."""
    totals = bulk.values.sum(axis=0)
    weights = np.linalg.pinv(np.nan_to_num(estimate.values)) / np.where(totals > 0, totals, 1)[:, None]
    return Signature(bulk.genes, estimate.cell_types, np.maximum(bulk.values @ weights, 0) * 1e6)


def signature_coverage(reference: Reference, genes: Names) -> Floats:
    """For each of the reference's types, the share of its signature genes that are among `genes`."""
    if reference.is_whole_table:
        markers = reference.memo("signature genes", lambda: signature_genes(reference.profiles))
    else:
        markers = reference.markers(reference.genes)
    owner = np.searchsorted(reference.cell_types, markers.cell_types)
    found = genes[np.minimum(np.searchsorted(genes, markers.genes), len(genes) - 1)] == markers.genes
    count = len(reference.cell_types)
    return np.bincount(owner, found, count) / _positive(np.bincount(owner, minlength=count))


def _positive(values: np.ndarray) -> Floats:
    return np.where(values > 0, values, np.nan)
