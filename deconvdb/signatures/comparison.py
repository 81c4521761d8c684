"""A bulk cohort set beside a reference: the genes to compare them on, a first robust fit, and how far they differ."""

from dataclasses import dataclass, replace

import numpy as np

from deconvdb.arrays import Floats, Index
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import UnsuitableError
from deconvdb.signatures.markers import Selection, select_markers
from deconvdb.signatures.reference import Reference
from deconvdb.signatures.reliability import reliability, stable_genes
from deconvdb.solvers.log_fit import LogModel, robust_sd

MARKERS_PER_TYPE = 40

# A larger cohort is represented by this many of its samples.
_MOST_SAMPLES = 200
_FIRST_STEPS = 5
_LEAST_SHIFT = 0.05
_MARKER_FLOOR = 0.1
# Floors, in units of the typical marker's level: of a profile, and of the offset inside the logarithms.
_PROFILE_FLOOR = 0.005
_OFFSET_FLOOR = 0.06
_OFFSET_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Comparison:
    """Arrays have one row a marker gene, and one column for each of `samples`."""

    in_bulk: Index
    in_reference: Index
    samples: Index
    """The positions in the bulk of the samples that represent it."""
    typical: Floats
    """The markers' mean share of a sample, genes x 1."""
    observed: Floats
    """The samples, as `rescaled` gives them."""
    model: LogModel
    weights: Floats
    """The first fit, types x samples."""

    @property
    def residuals(self) -> Floats:
        return self.model.residuals(self.observed, self.weights)

    @property
    def shift(self) -> float:
        """The standard deviation between genes of their mean residual, which the model's offset damps."""
        return max(float(robust_sd(self.residuals.mean(axis=1))), _LEAST_SHIFT)

    @property
    def platform_shift(self) -> float:
        """The standard deviation, in log2, of the factor by which a gene differs between bulk and reference."""
        fitted = self.model.profiles @ self.weights.mean(axis=1)
        logs = np.log2((self.observed.mean(axis=1) + _OFFSET_FLOOR) / (fitted + _OFFSET_FLOOR))
        return float(robust_sd(logs - np.median(logs)))


def compare(bulk: Bulk, reference: Reference, markers_per_type: int = MARKERS_PER_TYPE) -> Comparison:
    """Fit the cohort to the reference as it stands. No result depends on the order of the samples."""
    in_bulk, in_reference = _marker_rows(bulk, reference, markers_per_type)
    samples = np.argsort(bulk.samples)
    samples = samples[bulk.values[in_bulk].max(axis=0)[samples] > 0]
    samples = samples[np.linspace(0, len(samples) - 1, min(len(samples), _MOST_SAMPLES)).round().astype(int)]
    values = bulk.values[np.ix_(in_bulk, samples)]
    typical = (values / values.sum(axis=0)).mean(axis=1, keepdims=True)
    observed = rescaled(values, typical)

    profiles = reference.profiles.values[in_reference]
    unit = np.exp(np.log(profiles.mean(axis=1)).mean())
    profiles = (profiles + reliability(reference).read / 2) / unit + _PROFILE_FLOOR
    # Zeros say only that a gene is below one read in the whole cohort.
    read = np.median(observed.min(axis=0, where=observed > 0, initial=np.inf)) / len(samples)
    model = LogModel(profiles, _OFFSET_FLOOR + read + _OFFSET_SHARE * observed.mean(axis=1, keepdims=True))
    types = profiles.shape[1]
    weights, _ = model.fit(observed, np.full(types, 1 / types), _FIRST_STEPS)
    return Comparison(in_bulk, in_reference, samples, typical, observed, model, weights)


def rescaled(values: Floats, typical: Floats) -> Floats:
    """Samples, none of them all zero, scaled so that the typical marker is near 1."""
    shares = values / values.sum(axis=0)
    floor = 0.1 * (typical + 0.01 * np.median(typical[typical > 0]))
    return shares / np.exp(np.log(shares + floor).mean(axis=0))


def _marker_rows(bulk: Bulk, reference: Reference, per_type: int) -> tuple[Index, Index]:
    """The user's choice of markers or else the most specific genes, among those that both sides express."""
    genes = bulk.genes if reference.marker_choice is None else reference.signature(bulk.genes).genes
    genes = genes[shared_genes(genes, bulk.genes[bulk.values.any(axis=1)])[0]]
    rows = shared_genes(reference.genes, genes)[0]
    rows = rows[reference.profiles.values[rows].any(axis=1)]
    if len(rows) < len(reference.cell_types):
        raise UnsuitableError(
            f"the bulk expresses only {len(rows)} of the reference's genes, for {len(reference.cell_types)} cell types"
        )
    if reference.marker_choice is None:
        rows = reference.memo(("specific", per_type, rows.tobytes()), lambda: _most_specific(reference, rows, per_type))
    return shared_genes(bulk.genes, reference.genes[rows])[0], rows


def _most_specific(reference: Reference, rows: Index, per_type: int) -> Index:
    """Markers by the ratio to the next type, after taking one standard error off the highest type's level."""
    profiles: Signature = reference.profiles.take_genes(rows)
    values = profiles.values
    if (stable := stable_genes(values)).any():
        values = values / np.exp(np.log(values[stable]).mean(axis=0))
    highest = values == values.max(axis=1, keepdims=True)
    cautious = values * np.exp(-np.sqrt(reliability(reference).sampling[rows]) * highest)
    markers = select_markers(
        replace(profiles, values=cautious), Selection("ratio", per_type), _MARKER_FLOOR * values.mean()
    )
    return shared_genes(reference.genes, np.sort(markers.genes))[0]
