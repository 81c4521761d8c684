"""Keep a mistake in someone else's method from reaching any run but its own."""

from copy import deepcopy
from dataclasses import replace
from functools import wraps
from typing import Any

import numpy as np

from deconvdb.data.tables import Bulk
from deconvdb.errors import MethodError
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method

# Unclipped coefficients stray a little outside 0 to 1. Past these, the values are something else.
_LOWEST_SHARE, _HIGHEST_SHARE = -1, 2


def guarded(method: Method) -> Method:
    """The method with its own copies of the inputs, which other runs share, and with its answer checked."""

    @wraps(method.estimate)
    def estimate(bulk: Bulk, reference: Any, params: Any, context: Context) -> Estimate:
        own = replace(context, calibration=deepcopy(context.calibration), upstream=deepcopy(context.upstream))
        return _checked(method.estimate(deepcopy(bulk), deepcopy(reference), params, own), method)

    return replace(method, estimate=estimate)


def _checked(estimate: Any, method: Method) -> Estimate:
    if not isinstance(estimate, Estimate):
        raise MethodError(f"returned {type(estimate).__name__}. Return deconvdb.Estimate(cell_types, values).")
    if estimate.output not in (None, "cell", "rna", "score"):
        raise MethodError(f"returned the output {estimate.output!r}, which is not 'cell', 'rna' or 'score'.")
    values = np.asarray(estimate.values, dtype=float)
    values = values[np.isfinite(values)]
    if (estimate.output or method.output) != "score" and ((values < _LOWEST_SHARE) | (values > _HIGHEST_SHARE)).any():
        raise MethodError(
            f"returned values from {values.min():.3g} to {values.max():.3g}, which are not shares of 1. Rescale them,"
            " or declare the output as 'score'."
        )
    notes = [estimate.notes] if isinstance(estimate.notes, str) else estimate.notes
    reasons = {int(sample): str(reason) for sample, reason in estimate.reasons.items()}
    return replace(estimate, notes=list(map(str, notes)), reasons=reasons)
