"""One run's metrics at every level, and the figures that rankings use."""

from typing import NamedTuple

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.scoring.metrics import CORRELATIONS, METRICS, Pairs, mad, pearson, rmsd


class Scores(NamedTuple):
    names: list[str]
    """The metrics, which are the first axis of the three levels. The second is the kind of truth."""
    overall: Floats
    by_type: Floats
    by_sample: Floats
    summary: dict[str, Floats]
    """The columns of the `scores` view, one value for each kind of truth."""


def score(estimates: Floats, truths: Floats, shares: bool, estimable: Mask) -> Scores:
    """Score types x samples `estimates` against kinds x types x samples `truths`.

    `estimable` marks the samples that have any expression: leaving out the others costs a method nothing.
    """
    metrics = METRICS if shares else CORRELATIONS
    flat = truths.reshape(len(truths), -1)
    levels = Pairs(estimates.ravel(), flat), Pairs(estimates, truths), Pairs(estimates.T, truths.swapaxes(1, 2))
    overall, by_type, by_sample = (np.array([metric(pairs) for metric in metrics.values()]) for pairs in levels)

    varies = levels[1].variances[1] > 0
    type_r = np.where(varies & (levels[1].variances[0] > 0), by_type[0], 0).sum(axis=1)
    expected = ~np.isnan(truths).all(axis=1) & estimable
    missed = expected & np.isnan(estimates).any(axis=0)
    summary = {name: overall[at] for at, name in enumerate(metrics) if name in ("pearson", "rmsd", "mad")}
    summary["mean_type_r"] = type_r / np.where(varies.any(axis=1), varies.sum(axis=1), np.nan)
    summary["scored"] = 1 - missed.sum(axis=1) / np.maximum(expected.sum(axis=1), 1)
    if shares:
        summary["ranked_rmsd"] = _rmsd_at_worst(estimates, truths, missed) if missed.any() else summary["rmsd"]
    return Scores(list(metrics), overall, by_type, by_sample, summary)


def null_scores(truths: Floats) -> dict[str, Floats]:
    """The figures for guessing the cohort's mean composition."""
    guess = np.broadcast_to(Pairs(truths, truths).means[0][..., None], truths.shape)
    pairs = Pairs(guess.reshape(len(truths), -1), truths.reshape(len(truths), -1))
    return {"null_rmsd": rmsd(pairs), "null_mad": mad(pairs), "null_pearson": pearson(pairs)}


def _rmsd_at_worst(estimates: Floats, truths: Floats, missed: Mask) -> Floats:
    """RMSD with each missed sample estimated as nothing but its rarest type, the composition farthest from it."""
    rarest = np.where(np.isnan(truths), np.inf, truths).argmin(axis=1, keepdims=True)
    worst = np.arange(truths.shape[1])[:, None] == rarest
    filled = np.where(missed[:, None], worst, estimates)
    return rmsd(Pairs(filled.reshape(len(truths), -1), truths.reshape(len(truths), -1)))
