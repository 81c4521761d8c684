"""The settings of a simulation and of the synthetic tissue."""

from dataclasses import dataclass
from typing import Literal

from deconvdb import limits
from deconvdb.interface.params import param

Scope = Literal["global", "type", "gene"]

_POSITIVE = {"type": "number", "minimum": 1e-6, "maximum": 1e6}


@dataclass(frozen=True)
class Simulation:
    cells: str = param(..., "The dataset to mix: cells, purified samples or a signature.")
    samples: int = param(50, "The number of mixtures.", minimum=1, maximum=limits.SAMPLES)
    cells_per_sample: int = param(
        500, "Cells in each mixture, drawn with replacement.", minimum=1, maximum=limits.CELLS_PER_SAMPLE
    )
    dirichlet: dict[str, float] | None = param(
        None,
        "The types to mix -> their Dirichlet parameters. By default every type, at 3.",
        minProperties=2,
        maxProperties=limits.CELL_TYPES,
        additionalProperties=_POSITIVE,
    )
    variation: Literal["small", "medium", "large"] = param(
        "small", "How far compositions differ: the Dirichlet parameters are divided by 1, 10 or 100."
    )
    mixing: Literal["held_out", "ideal"] = param(
        "held_out", "Keep the donors of the mixtures out of the reference, or use all cells for both."
    )
    rename: dict[str, tuple[str, ...]] | None = param(
        None, "New type name -> the types that it replaces, applied first."
    )
    conditions: tuple[str, ...] | None = param(
        None, "Mix only the cells of these conditions.", minItems=1, uniqueItems=True
    )
    by_condition: bool = param(False, "Make `samples` mixtures for each condition, from its cells alone.")
    one_donor: bool = param(False, "Take each mixture's cells from a single donor.")

    pure: bool = param(False, "Make each sample of one type alone, in turn, to measure spillover.")
    spike_in: str | None = param(None, "A type whose share steps through `spike_shares`, to find its detection limit.")
    spike_shares: tuple[float, ...] = param(
        (0.0, 0.002, 0.004, 0.01, 0.02, 0.05, 0.1),
        "The cell shares of `spike_in`, which the samples take in turn.",
        minItems=1,
        items={"type": "number", "minimum": 0, "maximum": 1},
    )
    unknown_share: float = param(0.0, "The mean cell share of content that no reference has.", minimum=0, maximum=0.9)
    unknown_types: tuple[str, ...] = param(
        (), "The types that serve as unknown content. By default a synthetic, tumour-like profile.", uniqueItems=True
    )

    scdesign: bool = param(False, "Mix cells simulated by scDesign, fitted type by type, in place of the real ones.")
    scdesign_redraw: bool = param(
        False, "Redraw the gene means, as scDesign does by default. Genes lose their identity, so no reference fits."
    )
    scdesign_low_counts: bool = param(True, "Keep the low counts and rare genes that the original turns into zeros.")
    truncate: Literal["top", "bottom"] | None = param(
        None, "Leave out each type's cells with the most, or the fewest, total counts."
    )
    truncate_share: float = param(
        0.1, "The share of cells that `truncate` leaves out.", exclusiveMinimum=0, maximum=0.9
    )
    mrna_bias: dict[str, float] | Literal["equal"] | None = param(
        None,
        "Type -> a factor on its cells' RNA content; `equal` gives every cell the same content.",
        additionalProperties=_POSITIVE,
    )
    factor: float = param(1.0, "Multiply expression by this.", minimum=1e-6, maximum=1e6)
    factor_by: Scope = param("global", "Apply `factor` everywhere, to half of the types, or to half of the genes.")
    mean_shift: float = param(
        0.0, "Add this multiple of each gene's mean in the type to every cell.", minimum=0, maximum=1e6
    )
    mean_shift_by: Scope = param(
        "global", "Apply `mean_shift` everywhere, to half of the types, or to half of the genes."
    )

    platform_shift: float = param(
        0.0, "The standard deviation, in log2, of a factor that each gene has in all mixtures.", minimum=0, maximum=10
    )
    read_depth: int | None = param(
        None, "Reads sampled from each mixture. By default it keeps all its cells' counts.", minimum=1, maximum=10**12
    )
    min_count: float = param(0.0, "The gene filter's threshold, before normalisation; 0 keeps every gene.", minimum=0)
    min_prevalence: float = param(
        0.2, "A gene stays if it reaches `min_count` in more than this share of samples.", minimum=0, exclusiveMaximum=1
    )
    normalization: Literal["none", "cpm"] = param("none", "With `cpm`, each mixture sums to a million.")


@dataclass(frozen=True)
class SyntheticTissue:
    seed: int = param(0, "Each seed gives another tissue.", minimum=0)
    genes: int = param(2000, "The number of genes.", minimum=100, maximum=100_000)
    cell_types: int = param(
        6, "The number of types: `A1`, `A2`, `B1` and so on. Types of one letter are related.", minimum=2, maximum=52
    )
    donors: int = param(8, "The number of donors, `healthy` and `diseased` in turn.", minimum=1, maximum=1000)
    cells_per_type: int = param(20, "The mean number of cells of a type in a donor.", minimum=1, maximum=10_000)


def reference_types(simulation: Simulation) -> list[str] | None:
    """The types that the default reference keeps, or None for all that the split leaves it."""
    return None if simulation.dirichlet is None else sorted(simulation.dirichlet)


def sample_count(simulation: Simulation) -> int:
    """The number of mixtures, taking two conditions where the cells would have to be read to count them."""
    if not simulation.by_condition:
        return simulation.samples
    return simulation.samples * (len(simulation.conditions) if simulation.conditions else 2)
