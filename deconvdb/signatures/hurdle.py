"""The markers of DWLS: genes raised in one type against all other cells, by the hurdle test of MAST.

Finak et al. 2015, Genome Biol 16:278. With one group term the model needs only three sums for each gene and
type, so no cell is fitted on its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import betaln, chdtrc, digamma, expit, log_expit

from deconvdb.arrays import Floats, Index
from deconvdb.signatures.reference import Reference

_PSEUDOCOUNT = 0.1
_DETECTED = 1 - _PSEUDOCOUNT
_INTERCEPT_SD, _SLOPE_SD = 10, 2.5
_NEWTON_STEPS = 50
_PRIOR_BOUNDS = np.log([1e-3, 1e6])


@dataclass(frozen=True, eq=False)
class Raised:
    """The candidate markers of one type, by falling fold change."""

    rows: Index
    """Positions in the reference's genes."""
    p_values: Floats

    def significant(self, false_discovery_rate: float) -> Index:
        """The rows that pass the Benjamini-Hochberg procedure."""
        ordered = np.sort(self.p_values)
        passing = ordered * len(ordered) < false_discovery_rate * np.arange(1, len(ordered) + 1)
        return self.rows[self.p_values <= ordered[passing].max(initial=-1)]


def raised_genes(reference: Reference, least_log2_fold: float) -> tuple[Floats, list[Raised]]:
    """The mean cell of each type (genes x types), and each type's tested candidates."""
    cells = reference.cells
    membership = sparse.eye_array(len(cells.types), format="csc")[:, cells.type_index]
    sizes, scale = membership.sum(axis=1), None
    if reference.normalization == "cpm":
        scale = cells.totals.mean() / np.where(cells.totals > 0, cells.totals, 1)
        sums = cells.sums(membership, scale=scale)
    else:
        sums = reference.summary.by_type(reference.summary.sums)
    transforms = (lambda x: (x > _DETECTED).astype(float), _level, lambda x: _level(x) ** 2)
    moments = np.stack([cells.sums(membership, transform, scale) for transform in transforms])
    overall, means = moments.sum(axis=2), sums / sizes
    rest = (sums.sum(axis=1, keepdims=True) - sums) / (len(cells) - sizes)
    folds = np.log2((means + _PSEUDOCOUNT) / (rest + _PSEUDOCOUNT))

    raised = []
    for at, fold in enumerate(folds.T):
        rows = np.flatnonzero(fold > least_log2_fold)
        p_values = _p_values(moments[:, rows, at], overall[:, rows], sizes[at], len(cells)) if len(rows) else fold[rows]
        order = np.lexsort((p_values, -fold[rows]))
        raised.append(Raised(rows[order], p_values[order]))
    return means, raised


def _level(values: Floats) -> Floats:
    """log2(x + 0.1), counted from its value at 0; 0 in a cell where the gene is not detected."""
    return np.log2(1 + values / _PSEUDOCOUNT) * (values > _DETECTED)


def _p_values(inside: Floats, overall: Floats, size: float, cells: int) -> Floats:
    """The moments are 3 x genes: detected cells, and the sums of their levels and squared levels."""
    detected, total, squares = overall
    found, sizes = np.stack([inside[0], detected - inside[0]]), np.array([[size], [cells - size]])
    statistic = 2 * (_detection_likelihood(found, sizes, _SLOPE_SD) - _detection_likelihood(found, sizes, 1e-8))

    prior = 2 * _prior_rate(np.maximum(squares - total**2 / cells, 0), (cells - 1) / 2)
    one_mean = squares - total**2 / np.maximum(detected, 1)
    two_means = squares - (np.stack([inside[1], total - inside[1]]) ** 2 / np.maximum(found, 1)).sum(axis=0)
    tested = found.all(axis=0) & (detected > 3)
    statistic += tested * detected * np.log((one_mean + prior) / (two_means + prior))
    return chdtrc(1 + tested, np.maximum(statistic, 0))


def _detection_likelihood(found: Floats, sizes: Floats, slope_sd: float) -> Floats:
    """The log-likelihood of a penalised logistic fit to the detected cells of two groups (2 x genes)."""
    covariate = np.array([[1], [0]]) - sizes[0] / sizes.sum()
    intercept, slope = np.zeros((2, found.shape[1]))
    for _ in range(_NEWTON_STEPS):
        chance = expit(intercept + slope * covariate)
        excess, weight = found - sizes * chance, sizes * chance * (1 - chance)
        pull = excess.sum(axis=0) - intercept / _INTERCEPT_SD**2
        tilt = (excess * covariate).sum(axis=0) - slope / slope_sd**2
        a, b, c = ((weight * covariate**power).sum(axis=0) for power in range(3))
        a, c = a + _INTERCEPT_SD**-2, c + slope_sd**-2
        step = np.stack([c * pull - b * tilt, a * tilt - b * pull]) / (a * c - b**2)
        length = np.abs(step).max(axis=0)
        intercept, slope = np.stack([intercept, slope]) + step / np.maximum(length, 1)
        if length.max() < 1e-8:
            break
    predictor = intercept + slope * covariate
    return (found * log_expit(predictor) + (sizes - found) * log_expit(-predictor)).sum(axis=0)


def _prior_rate(scatter: Floats, half_df: float) -> float:
    """The rate of the gamma prior on a gene's precision, by marginal likelihood of the genes' sums of squares."""
    from scipy.optimize import minimize

    def loss(logs: Floats) -> tuple[float, Floats]:
        shape, rate = np.exp(logs)
        spread = np.log1p(scatter / (2 * rate)).mean()
        value = betaln(half_df, shape) + half_df * logs[1] + (half_df + shape) * spread
        by_shape = shape * (digamma(shape) - digamma(half_df + shape) + spread)
        return value, np.array([by_shape, half_df - (half_df + shape) * (scatter / (scatter + 2 * rate)).mean()])

    best = minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B", bounds=[_PRIOR_BOUNDS] * 2, tol=1e-12)
    return float(np.exp(best.x[1]))
