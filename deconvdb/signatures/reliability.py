"""How far a reference's profiles can be trusted: their variance, their stable genes and their RNA content."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.signatures.reference import Reference
from deconvdb.signatures.summary import Summary

# A stable gene's log level has a standard deviation between types of less than this.
_STABLE_SD = 0.5
_FEWEST_STABLE = 30
# Depth varies between a donor's types by about as much as the mean of this many cells does by chance.
_CELLS_PER_DEPTH = 50


@dataclass(frozen=True, eq=False)
class Reliability:
    """Variances of the log profiles, genes x types. Only single cells tell of them: otherwise all is 0."""

    sampling: Floats
    """From the limited number of cells and reads."""
    donors: Floats
    read: Floats
    """What one read adds to each type's profile."""
    depth: Floats
    """The part of each type's log RNA content that only reflects how deeply its donors were sequenced."""


def reliability(reference: Reference) -> Reliability:
    return reference.memo("reliability", lambda: _reliability(reference))


def stable_genes(profiles: Floats) -> Mask:
    """The genes whose level differs least between types. None, if too few are alike, as in a table of markers."""
    stable = profiles.min(axis=1) > 0
    if stable.any():
        logs = np.log(profiles[stable])
        logs -= logs.mean(axis=1, keepdims=True)
        spread = (logs - np.median(logs, axis=0)).std(axis=1)
        stable[stable] = spread <= min(np.median(spread), _STABLE_SD)
    return stable & (stable.sum() >= _FEWEST_STABLE)


def _reliability(reference: Reference) -> Reliability:
    profiles = reference.profiles.values
    if reference.kind != "cells" or reference.cells.purified:
        nothing = np.zeros_like(profiles)
        return Reliability(nothing, nothing, nothing[0], nothing[0])
    cells, summary = reference.cells, reference.summary
    sums, sizes = summary.by_type(summary.sums), summary.by_type(summary.sizes.astype(float))
    squares = cells.group_sums(cells.type_index, np.square)
    sampling = np.clip((squares + 1) / (sums + 1) ** 2 - 1 / sizes, 0, 1)
    totals = np.maximum(sums.sum(axis=0), np.finfo(float).tiny)
    donors = np.column_stack(
        [_donor_variance(summary, summary.type_of_pair == at) for at in range(len(summary.cell_types))]
    )
    read = profiles.sum(axis=0) / totals * (cells.units == "counts")
    depth = _donor_depth(summary) * (reference.profiles.basis == "cell")
    return Reliability(sampling, donors, read, depth)


def _donor_variance(summary: Summary, pairs: Mask) -> Floats:
    sums, sizes = summary.sums[:, pairs], summary.sizes[pairs]
    expected = np.outer(sums.sum(axis=1), sums.sum(axis=0) / (sums.sum() or 1))
    return np.log((sums + 2) / (expected + 2)) ** 2 @ (sizes / sizes.sum())


def _donor_depth(summary: Summary) -> Floats:
    """Each type's log mean total, less its effect in a regression on type and donor."""
    types = len(summary.cell_types)
    totals = summary.sums.sum(axis=0) + 1
    design = np.hstack([np.eye(types)[summary.type_of_pair], np.eye(len(summary.subjects))[summary.subject_of_pair]])
    pooled = np.log(summary.by_type(totals) / summary.by_type(summary.sizes.astype(float)))
    departures = np.log(totals / summary.sizes) - pooled[summary.type_of_pair]
    weights = (1 / summary.sizes + 1 / _CELLS_PER_DEPTH) ** -0.5
    effects = np.linalg.lstsq(design * weights[:, None], departures * weights)[0][:types]
    return effects.mean() - effects
