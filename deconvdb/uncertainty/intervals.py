"""Intervals for any reference-based method, from its errors on simulated cohorts that resemble the real one."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data.tables import Bulk
from deconvdb.errors import MethodError, UnsuitableError
from deconvdb.interface.estimate import Estimate
from deconvdb.signatures.reference import Reference
from deconvdb.uncertainty.lookalike import Lookalikes

Estimator = Callable[[Bulk, Reference], Estimate]
Grouping = Callable[[Names, Floats], tuple[Names, Floats]]

_COHORT_SAMPLES = 40
# Most of the error is shared by a cohort's samples, so many small cohorts are worth more than a few large ones.
_COHORTS = 24
_FEWEST_SAMPLES = 100
# So few cohorts miss some of the tail, and this share of the allowed misses is held back for it.
_RESERVE = 0.2
_BIN_SAMPLES = 150
_MOST_BINS = 5


def intervals(
    estimator: Estimator,
    bulk: Bulk,
    reference: Reference,
    estimate: Estimate,
    level: float,
    seed: int,
    group: Grouping,
) -> tuple[Floats, Floats]:
    """Lower and upper bounds, grouped types x samples, in the order of `group(estimate.cell_types, ...)`.

    `estimator` reruns the method that gave `estimate` for `bulk`. A type that the reference lacks has NaN bounds.
    """
    if reference.kind == "markers":
        raise UnsuitableError("they are simulated from expression profiles, and the reference is a list of markers")
    lookalikes, rng = Lookalikes(bulk, reference), np.random.default_rng(seed)
    samples = min(len(bulk.samples), _COHORT_SAMPLES)
    cohorts = max(_COHORTS, -(-_FEWEST_SAMPLES // samples))
    # A grouping may rescale by what was measured in each real sample, so it is always given that many columns.
    columns = np.resize(np.arange(samples), len(bulk.samples))

    def aligned(cell_types: Names, values: Floats) -> dict[str, Floats]:
        names, rows = group(cell_types, values[:, columns])
        return dict(zip(names.tolist(), rows[:, :samples], strict=True))

    estimated, true = [], []
    for _ in range(cohorts):
        mixtures, shares = lookalikes.draw(samples, rng)
        if estimate.output == "rna" and reference.profiles.basis == "cell":
            shares *= reference.profiles.values.sum(axis=0)[:, None]
        with suppress(UnsuitableError, MethodError):
            result = estimator(mixtures, reference)
            estimated.append(aligned(result.cell_types, result.values))
            true.append(aligned(reference.cell_types, shares / shares.sum(axis=0)))
    if len(estimated) < cohorts / 2:
        raise UnsuitableError(f"the method gave no result on {cohorts - len(estimated)} of {cohorts} simulated cohorts")

    cell_types, values = group(estimate.cell_types, estimate.values)
    margins = np.full_like(values, np.nan)
    for row, name in enumerate(cell_types.tolist()):
        pairs = [
            (one[name], other[name])
            for one, other in zip(estimated, true, strict=True)
            if name in one and name in other
        ]
        if pairs:
            margins[row] = _margins(np.hstack(pairs), values[row], level + _RESERVE * (1 - level))
    return np.maximum(values - margins, 0), np.minimum(values + margins, 1)


def _margins(simulated: Floats, wanted: Floats, level: float) -> Floats | float:
    """The `level` quantile of a type's absolute error, among simulated estimates of about each `wanted` size.

    `simulated` has two rows: the estimates, and the truth.
    """
    estimated, true = simulated
    order = np.argsort(estimated)[: np.isfinite(estimated).sum()]
    if not true[order].any():
        return np.nan
    errors = np.abs(estimated - true)
    bins = np.array_split(order, np.clip(len(order) // _BIN_SAMPLES, 1, _MOST_BINS))
    centres, quantiles = np.array([(estimated[each].mean(), np.quantile(errors[each], level)) for each in bins]).T
    return np.interp(wanted, centres, quantiles)
