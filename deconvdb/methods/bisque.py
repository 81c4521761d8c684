"""Bisque: the bulk is moved onto the scale of the subjects' pseudo-bulks, gene by gene, and then decomposed."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from deconvdb.arrays import Floats, Index, Mask, Names
from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import UnsuitableError, listing
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nnls import nonnegative_quadratic

# A row whose range is below this share of its largest value is constant but for rounding.
_ROUNDING = 1e-12
_FEW = 5
_BLOCK_VALUES = 2_000_000


@dataclass(frozen=True)
class Params:
    overlap: bool | None = param(
        None,
        "Learn the transformation from the samples that are named like a subject of the cells. "
        "By default, if some samples are and others are not.",
    )
    scale_all_genes: bool = param(False, "Scale to a million over all genes, not over the shared genes or markers.")


@dataclass(frozen=True, eq=False)
class _Lines:
    """Each gene's map from the bulk's scale to the reference's, and whether the gene has one."""

    intercepts: Floats
    slopes: Floats
    usable: Mask


def _varies(values: Floats) -> Mask:
    return np.ptp(values, axis=1) > _ROUNDING * values.max(axis=1)


def _match_moments(values: Floats, rows: Index, scales: Floats, pseudo: Floats) -> _Lines:
    """Give these rows of the scaled bulk the pseudo-bulks' mean and a shrunken form of their spread."""
    blocks = (values[block] * scales for block in np.array_split(rows, 1 + len(rows) * len(scales) // _BLOCK_VALUES))
    moments = [(_varies(block), block.mean(axis=1), block.std(axis=1, ddof=1)) for block in blocks]
    usable, means, deviations = map(np.concatenate, zip(*moments, strict=True))
    subjects = pseudo.shape[1]
    slopes = pseudo.std(axis=1) * np.sqrt(subjects / (subjects + 1)) / np.where(usable, deviations, 1)
    return _Lines(pseudo.mean(axis=1) - slopes * means, slopes, usable)


def _regress(observed: Floats, pseudo: Floats) -> _Lines:
    """Fit each gene's pseudo-bulks on the same subjects' bulks; by their ratio where both are constant."""
    varies, level = _varies(observed), observed.mean(axis=1)
    centred, target = observed - level[:, None], pseudo.mean(axis=1)
    slopes = np.vecdot(centred, pseudo - target[:, None]) / np.where(varies, np.vecdot(centred, centred), 1)
    slopes = np.where(varies, slopes, target / np.where(level > 0, level, 1))
    return _Lines(target - slopes * level, slopes, (varies == _varies(pseudo)) & (level > 0) & (target > 0))


def _profiles(cells: Cells, genes: Index, scale_all_genes: bool) -> tuple[Floats, Mask]:
    """Each type's mean cell per million, genes x types, and which cells have counts."""
    chosen = cells.take_genes(genes)
    totals = (cells if scale_all_genes else chosen).totals
    counted = totals > 0
    sizes = np.bincount(cells.type_index, counted)
    if not sizes.all():
        raise UnsuitableError(f"no cell of {listing(cells.types[sizes == 0])} has counts in the bulk's genes")
    weights = sparse.coo_array((1e6 / np.where(counted, totals, np.inf), (cells.type_index, np.arange(len(cells)))))
    return chosen.sums(weights) / sizes, counted


def _compositions(reference: Reference, counted: Mask) -> tuple[Names, Floats]:
    """The subjects, and the share of each one's cells in each type (types x subjects)."""
    summary = reference.summary
    counts = np.zeros((len(summary.cell_types), len(summary.subjects)))
    counts[summary.type_of_pair, summary.subject_of_pair] = np.bincount(summary.pair_of_cell, counted)
    totals = counts.sum(axis=0)
    return summary.subjects[totals > 0], counts[:, totals > 0] / totals[totals > 0]


def _training_samples(samples: Names, subjects: Names, overlap: bool | None) -> Mask:
    named = np.isin(samples, subjects)
    possible = named.any() and not named.all()
    if overlap and not possible:
        raise UnsuitableError(
            f"overlap needs some samples, but not all, to be named like a subject ({listing(subjects)}); "
            f"{named.sum()} of {len(samples)} are"
        )
    return named & (possible and overlap is not False)


def _notes(samples: Names, training: Mask, subjects: Names, counted: Mask) -> list[str]:
    notes = [] if counted.all() else [f"{(~counted).sum():,} cells without counts in the chosen genes were left out."]
    if training.any():
        notes.append(f"{listing(samples[training])} are taken to be the subjects of those names; overlap=false if not.")
    else:
        notes.append("The cohort's mean and spread are those of the reference's subjects: compare samples, not types.")
    if min(len(subjects), training.sum() or len(samples)) < _FEW:
        notes.append(f"The transformation rests on fewer than {_FEW} subjects or samples, and is unreliable.")
    return notes


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    if reference.cells.purified:
        raise UnsuitableError("needs single cells, whose numbers give each subject's composition, not purified samples")
    genes = bulk.genes if reference.marker_choice is None else np.unique(reference.markers(bulk.genes).genes)
    columns = shared_genes(reference.genes, genes)[0]
    profiles, counted = reference.memo(
        ("bisque", columns.tobytes(), params.scale_all_genes),
        lambda: _profiles(reference.cells, columns, params.scale_all_genes),
    )
    rows = np.searchsorted(bulk.genes, reference.genes[columns])
    depths = np.bincount(rows, minlength=len(bulk.genes)).astype(float) @ bulk.values
    scales = 1e6 / (bulk.values.sum(axis=0) if params.scale_all_genes else np.where(depths > 0, depths, 1))
    subjects, compositions = _compositions(reference, counted)
    training = _training_samples(bulk.samples, subjects, params.overlap)
    if training.any():
        pseudo = profiles @ compositions[:, np.searchsorted(subjects, bulk.samples[training])]
        lines = _regress(bulk.values[np.ix_(rows, training)] * scales[training], pseudo)
    elif _varies(compositions).any():
        lines = _match_moments(bulk.values, rows, scales, profiles @ compositions)
    else:
        raise UnsuitableError("every subject has the same composition, so every sample would get that one")

    kept = lines.usable & (profiles.max(axis=1) > 0)
    design, types = profiles[kept], reference.cell_types
    if len(design) < len(types):
        raise UnsuitableError(f"only {len(design)} genes vary between the samples, for {len(types)} cell types")
    gram = design.T @ design

    def solve(chunk: Floats, scale: Floats) -> Solved:
        moved = lines.intercepts[kept, None] + lines.slopes[kept, None] * (chunk[rows[kept]] * scale)
        shares = nonnegative_quadratic(gram, moved.T @ design, total=1).T
        return {"shares": shares, "residual_norm": np.linalg.norm(design @ shares - moved, axis=0)}

    solved = context.map_samples(solve, bulk.values, scales)
    reasons = dict.fromkeys(np.flatnonzero(depths == 0).tolist(), "has no expression in the markers")
    reasons |= dict.fromkeys(np.flatnonzero(training).tolist(), "trains the transformation, being a reference subject")
    return Estimate.shares(
        types,
        solved.pop("shares"),
        reasons=reasons,
        diagnostics=solved,
        type_diagnostics={"reference_share": compositions.mean(axis=1)},
        genes=signature_genes(Signature(bulk.genes[rows[kept]], types, design)),
        notes=_notes(bulk.samples, training, subjects, counted),
    )


METHOD = Method(
    name="bisque",
    estimate=estimate,
    summary="Gene-wise transformation of the bulk to the cells' scale, then least squares on the simplex",
    output="cell",
    needs=Needs(reference="cells", subjects=2, samples=2),
    params=Params,
    citation="Jew, Alvarez, Rahmani et al. 2020, Nat Commun 11:1971, doi:10.1038/s41467-020-15816-6",
    cohort=True,
)
