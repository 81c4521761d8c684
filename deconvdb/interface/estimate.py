"""What a method returns."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from deconvdb.arrays import Floats, Index, Names
from deconvdb.data.tables import Markers

Output = Literal["cell", "rna", "score"]

# Negative coefficients that add up to more than this share of the positive ones earn a note.
_LARGE_CLIPPED_MASS = 0.1


def component_names(count: int) -> Names:
    """Names for the unnamed components of a reference-free method."""
    return np.array([f"component {number}" for number in range(1, count + 1)])


@dataclass(eq=False)
class Expression:
    """Expression by cell type: genes x types for the cohort, or genes x types x samples. NaN is stored as NULL.

    `flags`, of the same shape, says why a value is doubtful; "" where it is not.
    """

    genes: Names
    values: Floats
    flags: Names | None = None


@dataclass(eq=False)
class Outliers:
    """Genes that a method left out of a sample's fit, one row a gene and sample."""

    genes: Names
    sample_index: Index
    residuals: Floats


@dataclass(eq=False)
class Estimate:
    """One method's answer for the samples that it was given, in their order."""

    cell_types: Names
    values: Floats
    """Types x samples. A column of NaN marks a sample that could not be estimated; `reasons` says why."""
    output: Output | None = None
    """What `values` are, where that depends on the input or on a parameter. By default, what is declared."""
    raw: Floats | None = None
    """The original's own numbers, where `values` were clipped or rescaled from them."""
    reasons: dict[int, str] = field(default_factory=dict)
    """Why a sample, by position, has no estimate."""
    diagnostics: dict[str, Any] = field(default_factory=dict)
    """A number for the run, one for each sample, or types x samples. Every loop records `converged`."""
    type_diagnostics: dict[str, Floats] = field(default_factory=dict)
    """A number for each type."""
    genes: Markers | None = None
    """The signature or marker genes that the method used."""
    expression: list[Expression] = field(default_factory=list)
    outliers: Outliers | None = None
    notes: list[str] = field(default_factory=list)
    """Sentences for the user: a fallback that was taken, genes that were removed."""
    calibrated: bool = False
    """Whether known proportions of calibration samples were used."""
    lower: Floats | None = None
    upper: Floats | None = None

    @classmethod
    def shares(cls, cell_types: Names, raw: Floats, **more: Any) -> Self:
        """Shares from coefficients: negative ones become 0, and each sample is scaled to sum to 1."""
        positive = np.maximum(raw, 0)
        total = positive.sum(axis=0)
        divisor = np.where(total > 0, total, np.nan)
        estimate = cls(cell_types, positive / divisor, raw=raw, **more)
        for sample in np.flatnonzero(total == 0).tolist():
            estimate.reasons.setdefault(sample, "no cell type has a positive coefficient")
        estimate.diagnostics["raw_total"] = raw.sum(axis=0)
        if (raw < 0).any():
            clipped = estimate.diagnostics["clipped_mass"] = (positive - raw).sum(axis=0) / divisor
            if large := int((clipped > _LARGE_CLIPPED_MASS).sum()):
                estimate.notes.append(
                    f"In {large} of {len(total)} samples the negative coefficients that were set to 0 exceed "
                    f"{_LARGE_CLIPPED_MASS:.0%} of the positive ones: the reference may not suit them."
                )
        return estimate
