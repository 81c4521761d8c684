"""Run one method under the rules that all methods share: needs, canonical order, unusable samples."""

from dataclasses import replace
from typing import Any

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.errors import MethodError, UnsuitableError
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method, Needs
from deconvdb.signatures.reference import Kind, Reference

_SERVES = {
    "cells": ("cells",),
    "signature": ("cells", "signature"),
    "markers": ("cells", "signature", "markers"),
}
_WANTED = {
    "cells": "single cells",
    "signature": "cells or a signature",
    "markers": "cells, a signature or markers",
}
COHORT_NOTE = "Each sample's result depends on the other samples of the cohort."


def unmet_reference(needs: Needs, kind: Kind | None) -> str | None:
    """Why a reference of this kind cannot serve, if it cannot."""
    if needs.reference not in _SERVES or kind in _SERVES[needs.reference]:
        return None
    given = f"the reference is a {kind} table" if kind else "none was given"
    return f"needs {_WANTED[needs.reference]} as its reference, and {given}"


def apply_method(method: Method, bulk: Bulk, reference: Reference | None, params: Any, context: Context) -> Estimate:
    """The method's estimate, with a column for every sample of `bulk`, in its order.

    `params` is an instance of `method.params`. A sample without an estimate is NaN, and has a reason.
    """
    if reason := unmet_reference(method.needs, reference.kind if reference else None):
        raise UnsuitableError(reason)
    reference = reference if method.needs.reference in _SERVES else None
    rows = shared_genes(bulk.genes, reference.genes)[0] if reference else np.arange(len(bulk.genes))
    usable = _has_signal(bulk.values, rows)
    order = np.argsort(bulk.samples)
    order = order[usable[order]]
    _check_needs(method.needs, bulk, reference, len(order))

    given = bulk if np.array_equal(order, np.arange(len(usable))) else bulk.take_samples(order)
    upstream = {name: replace(e, values=e.values[:, order]) for name, e in context.upstream.items()}
    try:
        estimate = method.estimate(given, reference, params, replace(context, upstream=upstream))
    except np.linalg.LinAlgError as error:
        raise MethodError(f"linear algebra broke down ({error}): types or samples may be collinear") from error
    _settle(estimate, len(order))
    _spread(estimate, order, len(usable))
    where = "the reference's genes" if reference else "any gene"
    estimate.reasons.update(dict.fromkeys(np.flatnonzero(~usable).tolist(), f"has no expression in {where}"))

    if estimate.output is None:
        if method.output != "signature":
            estimate.output = method.output
        else:
            estimate.output = reference.profiles.basis if reference and reference.kind != "markers" else "rna"
    if reference and reference.is_whole_table and len(rows) < len(reference.genes):
        estimate.notes.append(f"The bulk has {len(rows):,} of the signature's {len(reference.genes):,} genes.")
    if len(order) > 1 and (method.cohort(params) if callable(method.cohort) else method.cohort):
        estimate.notes.append(COHORT_NOTE)
    return estimate


def _has_signal(values: Floats, rows: Index) -> Mask:
    """Which samples have any expression in these rows. A product needs no copy of a large matrix."""
    counted = np.zeros(len(values))
    counted[rows] = 1
    return counted @ values != 0


def _check_needs(needs: Needs, bulk: Bulk, reference: Reference | None, samples: int) -> None:
    if samples < needs.samples:
        raise UnsuitableError(f"needs at least {needs.samples} samples with expression, and has {samples}")
    if bulk.units not in needs.units:
        raise UnsuitableError(f"needs bulk values in {' or '.join(needs.units)}, not {bulk.units}")
    if reference is None:
        return
    if len(reference.cell_types) < 2:
        raise UnsuitableError("needs a reference of at least 2 cell types")
    if needs.subjects > 1 and (subjects := len(reference.summary.subjects)) < needs.subjects:
        raise UnsuitableError(f"needs cells of at least {needs.subjects} subjects, and has {subjects}")


def _settle(estimate: Estimate, samples: int) -> None:
    """Check the shape, and make every sample either finite throughout or NaN with a reason."""
    estimate.cell_types = np.asarray(estimate.cell_types, dtype=str)
    values = estimate.values = np.array(estimate.values, dtype=np.float64)
    if values.shape != (len(estimate.cell_types), samples):
        raise MethodError(
            f"returned values of shape {values.shape} for {len(estimate.cell_types)} types x {samples} samples"
        )
    if len(np.unique(estimate.cell_types)) < len(values):
        raise MethodError("returned a cell type more than once")
    for sample in np.flatnonzero(~np.isfinite(values).all(axis=0)).tolist():
        estimate.reasons.setdefault(sample, "the fit gave no finite result")
    values[:, list(estimate.reasons)] = np.nan
    if len(estimate.reasons) == samples:
        raise UnsuitableError(f"no sample could be estimated: {estimate.reasons[0]}")


def _spread(estimate: Estimate, order: Index, samples: int) -> None:
    """Move every per-sample figure from the method's order to the bulk's."""
    if np.array_equal(order, np.arange(samples)):
        return

    def moved(values: Any, fill: Any = np.nan) -> Any:
        if values is None or np.ndim(values) == 0:
            return values
        values = np.asarray(values)
        wide = np.full((*values.shape[:-1], samples), fill, dtype=values.dtype if fill == "" else float)
        wide[..., order] = values
        return wide

    for name in ("values", "raw", "lower", "upper"):
        setattr(estimate, name, moved(getattr(estimate, name)))
    estimate.diagnostics = {name: moved(values) for name, values in estimate.diagnostics.items()}
    estimate.reasons = {int(order[sample]): reason for sample, reason in estimate.reasons.items()}
    for expression in estimate.expression:
        if expression.values.ndim == 3:
            expression.values, expression.flags = moved(expression.values), moved(expression.flags, "")
    if estimate.outliers is not None:
        estimate.outliers.sample_index = order[estimate.outliers.sample_index]
