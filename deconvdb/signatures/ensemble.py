"""SCDC's weights of several references, from how well each one's fitted bulk matches the observed bulk."""

from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.errors import UnsuitableError
from deconvdb.solvers.deviations import least_deviations
from deconvdb.solvers.nnls import nnls
from deconvdb.solvers.ranks import average_ranks
from deconvdb.solvers.standardize import paired_correlations, shares_of

Rule = Literal["lad", "nnls", "inverse_sse", "inverse_sae", "inverse_rmse", "grid_mae", "grid_rmse", "grid_spearman"]

_KEPT_QUANTILES = (0.15, 0.95)
_GRID_STEPS = 20
_GRID_REFERENCES = 4
_LAD_STEPS = 100
_LAD_RIDGE = 1e-9


def ensemble_weights(observed: Floats, fitted: Sequence[Floats], rule: Rule) -> tuple[Floats, bool]:
    """One weight for each reference's fit, summing to 1, and whether the rule converged. All are genes x samples."""
    totals = shares_of(observed).sum(axis=1)
    low, high = np.quantile(totals, _KEPT_QUANTILES) if len(totals) else (0, 0)
    kept = (totals > low) & (totals < high)
    if kept.sum() < len(fitted):
        raise UnsuitableError(f"the references and the bulk have only {len(totals)} genes in common")
    target, *columns = (kept.sum() * shares_of(each[kept]).ravel() for each in (observed, *fitted))
    design, converged = np.array(columns).T, True
    if rule == "lad":
        weights, converged = _least_deviations(design, target)
    elif rule == "nnls":
        weights = nnls(design, target[:, None])[:, 0]
    elif rule.startswith("inverse"):
        errors = np.linalg.norm(design - target[:, None], 1 if rule == "inverse_sae" else 2, axis=0)
        weights = np.maximum(errors, 1e-100) ** (-2 if rule == "inverse_sse" else -1)
    else:
        weights = _search(design, target, rule)
    if not weights.any():
        raise UnsuitableError("no reference's fit resembles the bulk")
    return weights / weights.sum(), converged


def _least_deviations(design: Floats, target: Floats) -> tuple[Floats, bool]:
    size, duals = design.shape[1], np.zeros((1, len(target)))
    ridge = np.full(size, _LAD_RIDGE)
    weights, converged = least_deviations(
        design[None], target[None], np.zeros((1, size)), ridge, duals, np.ones((1, 1)), _LAD_STEPS
    )
    return np.maximum(weights[0], 0), bool(converged[0])


def _search(design: Floats, target: Floats, rule: Rule) -> Floats:
    if design.shape[1] > _GRID_REFERENCES:
        raise UnsuitableError(f"{rule} searches at most {_GRID_REFERENCES} references: choose another ensemble rule")
    points = product(range(_GRID_STEPS + 1), repeat=design.shape[1])
    grid = np.array([point[::-1] for point in points if sum(point) == _GRID_STEPS]) / _GRID_STEPS
    if rule == "grid_spearman":
        ranks = average_ranks(target)[:, None]
        losses = [-paired_correlations(ranks, average_ranks(design @ point)[:, None])[0] for point in grid]
    else:
        losses = [np.linalg.norm(design @ point - target, 1 if rule == "grid_mae" else 2) for point in grid]
    return grid[np.argmin(losses)]
