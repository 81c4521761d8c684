"""After CIBERSORTx: CIBERSORT with its own signature building, batch correction and expression by cell type."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, Signature, per_million, shared_genes
from deconvdb.errors import InputError, UnsuitableError, listing
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, Expression
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.methods import cibersort
from deconvdb.signatures.batch_modes import artificial_mixtures, harmonise
from deconvdb.signatures.condition import best_conditioned
from deconvdb.signatures.differential import draw_replicates, rank_markers, type_means
from deconvdb.signatures.quantile import quantile_normalize
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nnls import nnls
from deconvdb.solvers.purification import cohort_profiles, sample_profiles

# The q-value, and the fewest and most markers a type, for single cells and for sorted bulk samples.
_SINGLE_CELLS, _SORTED_BULK = (0.01, 300, 500), (0.3, 50, 150)
_FEWEST_CELLS = 3
_LARGEST_CONDITION = 999
_FEWEST_SAMPLES, _ADVISED_SAMPLES = 3, 10
_SAMPLES_PER_TYPE = 4
_EXPRESSION_Q_VALUE, _LARGEST_VARIATION = 0.05, 1.0
_EXPRESSION_VALUES = 20_000_000


@dataclass(frozen=True)
class Params(cibersort.Params):
    quantile_normalize: bool = param(False, "Give all samples one distribution first; meant for microarrays.")
    batch_correction: Literal["none", "B", "S"] = param(
        "none", "B-mode adjusts the bulk. S-mode adjusts bulk and signature, and needs single cells."
    )
    replicates: int = param(5, "Pseudo-bulk samples drawn from each type's cells.", minimum=2, maximum=100)
    sampling: float = param(0.5, "The share of a type's cells in each replicate.", exclusiveMinimum=0, maximum=1)
    min_expression: float = param(
        0.75, "A gene is 0 in a type whose cells have a lower mean log2(1 + counts per million).", minimum=0
    )
    signature_seed: int = param(0, "Seeds the draw of cells, so that all runs share one signature.", minimum=0)
    q_value: float | None = param(
        None, "The cut-off of the marker test: 0.01 for cells, 0.3 for sorted bulk.", exclusiveMinimum=0, maximum=1
    )
    min_markers: int | None = param(
        None, "The fewest markers a type to try: 300 for cells, 50 for sorted bulk.", minimum=1, maximum=10_000
    )
    max_markers: int | None = param(
        None, "The most markers a type to try: 500 for cells, 150 for sorted bulk.", minimum=1, maximum=10_000
    )
    expression: Literal["none", "cohort", "sample"] = param(
        "none", "Expression by type: `cohort` is group mode, and `sample` adds high-resolution mode."
    )
    expression_genes: tuple[str, ...] = param((), "The genes whose expression is wanted; all by default.")
    resamples: int = param(30, "Resamples of the cohort in group mode.", minimum=2, maximum=1000)
    window: int | None = param(None, "Samples in a window of high-resolution mode; 4 a type by default.", minimum=6)


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    signature = _signature(reference, bulk.genes, params)
    if params.quantile_normalize:
        bulk = replace(bulk, values=quantile_normalize(bulk.values))
    corrected, converged = bulk, True
    if params.batch_correction != "none":
        corrected, signature, converged = _correct_batch(bulk, signature, reference, params, context)

    result = cibersort.estimate(corrected, Reference(signature), replace(params, quantile_normalize=False), context)
    result.output = result.output or signature.basis
    result.notes += signature.notes
    result.diagnostics["converged"] &= converged
    condition = result.diagnostics["condition_number"] = np.linalg.cond(signature.values)
    if condition > _LARGEST_CONDITION:
        result.notes.append(f"The signature's condition number is {condition:.3g}: some types are hard to tell apart.")
    if params.expression != "none":
        _add_expression(result, bulk, params, context)
    return result


def _signature(reference: Reference, genes: Names, params: Params) -> Signature:
    """The signature among the bulk's genes, with notes on how it came about."""
    if reference.kind != "cells":
        return replace(reference.signature(genes), notes=())
    purified = reference.cells.purified
    q_value, fewest, most = _SORTED_BULK if purified else _SINGLE_CELLS
    if params.min_markers and params.max_markers and params.min_markers > params.max_markers:
        raise InputError(f"min_markers: {params.min_markers} is above max_markers, {params.max_markers}. Lower it.")
    fewest = params.min_markers or min(fewest, params.max_markers or fewest)
    sizes, q_value = range(fewest, max(fewest, params.max_markers or most) + 1), params.q_value or q_value
    draw = params.replicates, params.sampling, params.min_expression

    def build() -> Signature:
        if purified:
            pure, types = reference.replicates, reference.cell_types
        else:
            cells, rng = _usable_cells(reference), np.random.default_rng(params.signature_seed)
            pure, types = draw_replicates(cells, *draw, rng), cells.types
        notes = []
        if len(small := np.setdiff1d(reference.cell_types, types)):
            notes.append(f"Left out for having fewer than {_FEWEST_CELLS} cells: {listing(small)}.")
        chosen = genes if reference.marker_choice is None else reference.signature(genes).genes
        shared = shared_genes(pure.genes, chosen)[0]
        signature = Signature(pure.genes[shared], types, type_means(pure.values[shared], pure.type_index))
        if reference.marker_choice is None:
            ranking = rank_markers(pure.values[shared], pure.type_index, q_value)
            signature = signature.take_genes(best_conditioned(signature.values, ranking.rows, sizes).rows)
            if len(untested := types[ranking.untested]):
                notes.append(f"No gene passed the test, so markers go by fold change alone, for {listing(untested)}.")
        if len(signature.genes) < len(types):
            raise UnsuitableError(f"found only {len(signature.genes)} signature genes for {len(types)} cell types")
        return replace(signature, notes=tuple(notes))

    return reference.memo(("cibersortx", draw, params.signature_seed, q_value, sizes, genes.tobytes()), build)


def _usable_cells(reference: Reference) -> Cells:
    """The cells that have counts, of the types that have enough such cells."""

    def select() -> Cells:
        cells = reference.cells
        counted = cells.totals > 0
        enough = np.bincount(cells.type_index, counted) >= _FEWEST_CELLS
        if enough.sum() < 2:
            raise UnsuitableError(f"needs at least 2 types of {_FEWEST_CELLS} or more cells, and has {enough.sum()}")
        usable = counted & enough[cells.type_index]
        return cells if usable.all() else cells.take(usable)

    return reference.memo("cibersortx cells", select)


def _correct_batch(
    bulk: Bulk, signature: Signature, reference: Reference, params: Params, context: Context
) -> tuple[Bulk, Signature, bool]:
    """The bulk with its signature genes adjusted, the signature to fit it with, and whether ComBat converged."""
    mode, samples = params.batch_correction, len(bulk.samples)
    if samples < _FEWEST_SAMPLES:
        raise UnsuitableError(f"{mode}-mode needs at least {_FEWEST_SAMPLES} samples, and has {samples}")
    if samples < _ADVISED_SAMPLES:
        note = f"Batch correction is unreliable with {samples} samples; {_ADVISED_SAMPLES} or more are advised."
        signature = replace(signature, notes=(*signature.notes, note))
    if mode == "B":
        shares = cibersort.estimate(bulk, Reference(signature), cibersort.Params(False), context).values
        artificial: Floats = signature.values @ shares[:, np.isfinite(shares[0])]
    elif reference.kind == "cells" and not reference.cells.purified:
        cells, rng = _usable_cells(reference), np.random.default_rng(params.signature_seed)
        artificial, shares = reference.memo(("S-mode", params.signature_seed), lambda: artificial_mixtures(cells, rng))
        artificial = artificial[shared_genes(cells.genes, signature.genes)[0]]
    else:
        raise UnsuitableError("S-mode needs single cells as its reference; B-mode works with any signature")

    rows, values = shared_genes(bulk.genes, signature.genes)[0], bulk.values.copy()
    # A flat sample stays flat, so that it is still named as having no fit.
    varied = np.ptp(values[rows], axis=0) > 0
    if not (varied.any() and artificial.any()):
        raise UnsuitableError("no sample can be fitted, so there is nothing to correct")
    block = np.ix_(rows, varied)
    values[block], artificial, converged = harmonise(values[block], bulk.values.sum(axis=0)[varied], artificial)
    if mode == "S":
        signature = replace(signature, values=nnls(shares.T, artificial.T).T)
    return replace(bulk, values=values), signature, converged


def _add_expression(result: Estimate, bulk: Bulk, params: Params, context: Context) -> None:
    """Group mode, and high-resolution mode if it is wanted, from the samples that have shares."""
    from scipy.stats import false_discovery_control

    assert result.raw is not None
    fitted = result.raw.any(axis=0)
    shares = result.raw[:, fitted] / result.raw[:, fitted].sum(axis=0)
    types, samples = shares.shape
    if samples <= types:
        raise UnsuitableError(f"expression by type needs more samples than its {types} types, and has {samples}")
    if samples < _SAMPLES_PER_TYPE * types:
        result.notes.append(f"Expression by type is unreliable with fewer than {_SAMPLES_PER_TYPE * types} samples.")
    genes, values = _expression_input(bulk, params.expression_genes, result.notes)
    values = values if fitted.all() else values[:, fitted]
    window = _window(params, len(genes), types, samples) if params.expression == "sample" else None

    profiles = cohort_profiles(values, shares, params.resamples, context.rng())
    absent = np.broadcast_to(~shares.any(axis=1), profiles.values.shape)
    weak = false_discovery_control(profiles.p_values) > _EXPRESSION_Q_VALUE
    flags = np.select([absent, weak, profiles.variation > _LARGEST_VARIATION], ["absent", "weak", "unstable"], "")
    result.expression.append(Expression(genes, np.where(absent, np.nan, profiles.values), flags))
    if window:
        by_sample = np.full((len(genes), types, len(bulk.samples)), np.nan)
        by_sample[:, :, fitted], varying = sample_profiles(values, shares, window)
        by_sample[absent] = np.nan
        flags = np.where(varying, "", np.where(flags == "", "constant", flags))
        result.expression.append(Expression(genes, by_sample, np.broadcast_to(flags[:, :, None], by_sample.shape)))


def _expression_input(bulk: Bulk, wanted: tuple[str, ...], notes: list[str]) -> tuple[Names, Floats]:
    """The wanted genes and their values: per million where the bulk has counts, whose depth differs by sample."""
    values = per_million(bulk.values) if bulk.units == "counts" else bulk.values
    if not wanted:
        return bulk.genes, values
    rows = np.isin(bulk.genes, wanted)
    if not rows.any():
        raise InputError(f"expression_genes: the bulk has none of {listing(wanted)}. Spell them as the reference does.")
    if len(missing := np.setdiff1d(wanted, bulk.genes)):
        notes.append(f"The bulk lacks these expression_genes: {listing(missing)}.")
    return bulk.genes[rows], values[rows]


def _window(params: Params, genes: int, types: int, samples: int) -> int:
    window = params.window or _SAMPLES_PER_TYPE * types
    if window < 2 * types + 2:
        raise InputError(f"window: {window} is too narrow for {types} types. Use at least {2 * types + 2}.")
    if samples < window:
        raise UnsuitableError(f"expression by sample needs at least its window of {window} samples, and has {samples}")
    if (size := genes * types * samples) > _EXPRESSION_VALUES:
        raise UnsuitableError(f"expression by sample would be {size:,} values: name fewer in expression_genes")
    return window


METHOD = Method(
    name="cibersortx",
    estimate=estimate,
    summary="CIBERSORT with signature building, batch correction and expression by cell type",
    params=Params,
    citation="Newman et al. 2019, Nature Biotechnology 37:773, doi:10.1038/s41587-019-0114-2",
    cohort=lambda params: cibersort.depends_on_cohort(params) or params.batch_correction != "none",
)
