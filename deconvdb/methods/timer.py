"""TIMER: ComBat between the bulk and pure samples, then least squares that drops types until none is negative."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Mask
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import InputError, UnsuitableError, listing, nearest
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.combat import combat
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference

# As a share of the diagonal, so that collinear types share their coefficient.
_RIDGE = 1e-13


@dataclass(frozen=True)
class Params:
    outliers_per_sample: int = param(
        5, "The highest genes of each sample that are removed from all samples.", minimum=0, maximum=1000
    )
    excluded_types: tuple[str, ...] = param((), "Types that take part in ComBat but not in the regression.")


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    fitted = np.flatnonzero(_fitted_types(reference, params.excluded_types))
    outliers = _highest_genes(bulk.values, params.outliers_per_sample)
    pure = reference.replicates
    in_bulk, in_reference = shared_genes(bulk.genes, pure.genes)
    in_bulk, in_reference = in_bulk[~outliers[in_bulk]], in_reference[~outliers[in_bulk]]
    if len(in_bulk) < len(fitted):
        raise UnsuitableError(f"only {len(in_bulk)} shared genes are left once each sample's highest are removed")
    genes, mixed, profiles = bulk.genes[in_bulk], bulk.values[in_bulk], pure.values[in_reference]
    adjust_bulk, adjust_profiles = combat(mixed, profiles)

    rows = shared_genes(genes, reference.signature(genes).genes)[0]
    profiles = adjust_profiles(profiles, rows)
    design = np.column_stack([np.median(profiles[:, pure.type_index == at], axis=1) for at in fitted])
    solved = context.map_samples(lambda chunk: {"scores": _eliminate(design, adjust_bulk(chunk, rows))}, mixed)

    signature = Signature(genes[rows], reference.cell_types[fitted], design)
    result = Estimate(signature.cell_types, solved["scores"], genes=signature_genes(signature))
    result.diagnostics.update(converged=adjust_bulk.converged and adjust_profiles.converged, genes_used=len(rows))
    if outliers.any():
        result.notes.append(f"Removed as the highest genes of some sample: {listing(bulk.genes[outliers], most=20)}.")
    if len(bulk.samples) == 1:
        result.notes.append("With one sample, ComBat takes most of what sets it apart for a batch effect.")
    return result


def _fitted_types(reference: Reference, excluded: tuple[str, ...]) -> Mask:
    for name in excluded:
        if name not in reference.cell_types:
            raise InputError(f"excluded_types: the reference has no {name!r}. {nearest(name, reference.cell_types)}")
    fitted = ~np.isin(reference.cell_types, excluded)
    if fitted.sum() < 2:
        raise InputError(f"excluded_types: {listing(excluded)} leave fewer than 2 types. Exclude fewer.")
    return fitted


def _highest_genes(values: Floats, count: int) -> Mask:
    """The genes that are among the `count` highest of any sample. The later gene wins a tie."""
    highest = np.zeros(len(values), dtype=bool)
    count = min(count, len(values))
    for column in map(np.ascontiguousarray, values.T if count else ()):
        candidates = np.flatnonzero(column >= np.partition(column, -count)[-count])
        highest[candidates[np.argsort(column[candidates], kind="stable")[-count:]]] = True
    return highest


def _eliminate(design: Floats, observed: Floats) -> Floats:
    """Least squares, types x samples, refitted without the lowest type while a coefficient is not positive."""
    gram, linear = design.T @ design, observed.T @ design
    gram += np.diag(np.where(gram.diagonal() > 0, _RIDGE * gram.diagonal(), 1))
    kept, scores, todo = np.ones(linear.shape, dtype=bool), np.zeros(linear.shape), np.arange(len(linear))
    while len(todo):
        mask = kept[todo]
        system = np.where(mask[:, :, None] & mask[:, None], gram, np.eye(len(gram)))
        scores[todo] = np.linalg.solve(system, (linear[todo] * mask)[:, :, None])[:, :, 0]
        coefficients = np.where(mask, scores[todo], np.inf)
        again = coefficients.min(axis=1) <= 0
        todo = todo[again]
        kept[todo, coefficients[again].argmin(axis=1)] = False
    return scores.T


METHOD = Method(
    name="timer",
    estimate=estimate,
    summary="Least squares with elimination of negative types, after ComBat between bulk and reference",
    output="score",
    params=Params,
    citation="Li et al. 2016, Genome Biology 17:174, doi:10.1186/s13059-016-1028-7",
    cohort=True,
)
