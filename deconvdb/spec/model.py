"""Every setting of a spec, declared once. The JSON Schema and the reference tables derive from these classes."""

from dataclasses import dataclass
from typing import Any, Literal

from deconvdb import limits
from deconvdb.interface.params import param
from deconvdb.simulate.settings import Simulation


@dataclass(frozen=True)
class MarkerRule:
    by: Literal["ratio", "fold", "all"] = param(
        "ratio", "Rank by the ratio to the next-highest type, or to the mean of the others; or keep all genes."
    )
    per_type: int = param(50, "Markers kept for each type.", minimum=1)


@dataclass(frozen=True)
class ReferenceChoice:
    dataset: str = param(..., "A dataset of cells, a signature or markers.")
    rename: dict[str, tuple[str, ...]] | None = param(
        None, "New type name -> the types that it replaces, applied first. Merged signature columns are averaged."
    )
    cell_types: tuple[str, ...] | Literal["all"] | None = param(
        None, "The types to keep. By default those that the simulation names, unless `score.groups` is set."
    )
    drop_types: tuple[str, ...] = param((), "Types to leave out, as when an atlas lacks one.")
    conditions: tuple[str, ...] | None = param(None, "Keep the cells of these conditions.")
    subjects: tuple[str, ...] | int | None = param(
        None, "Keep the cells of these subjects, or of this many drawn at random.", minimum=1
    )
    cells_per_type: int | None = param(None, "Keep at most this many cells of each type, at random.", minimum=1)
    markers: str | MarkerRule | None = param(
        None,
        'The signature genes: a markers dataset, or `{"by": "ratio", "per_type": 50}`, the default for cells;'
        " `by` may also be `fold` or `all`. A signature table is used whole by default.",
    )
    normalization: Literal["cell", "cpm"] = param(
        "cell", "Profiles from single cells keep each type's RNA content (`cell`) or sum to a million (`cpm`)."
    )


@dataclass(frozen=True)
class GeneChoice:
    dataset: str = param(..., "A markers or signature dataset.")
    top: int | None = param(None, "Keep only this many markers of each type.", minimum=1)
    cell_types: tuple[str, ...] | None = param(None, "Keep only the markers of these types.")


@dataclass(frozen=True)
class Scoring:
    groups: dict[str, tuple[str, ...]] | None = param(
        None, "Name to score -> the estimated or true types that add up to it. Other types keep their names."
    )
    cell_types: tuple[str, ...] | None = param(None, "Score only these true types, after grouping.", minItems=1)
    rescale: bool = param(False, "Rescale estimates and truth to sum to 1 over the scored types.")
    match: Literal["truth", "reference", "none"] | None = param(
        None, "How reference-free components get their names. By default the first of these that is possible."
    )


@dataclass(frozen=True)
class Published:
    method: str = param(..., "A method's name or label.")
    metric: Literal["pearson", "rmsd", "mad", "mean_type_r"] = param(..., "A column of the `scores` view.")
    value: float = param(..., "The published figure.")
    when: dict[str, Any] | None = param(None, 'The grid values to which it applies: `{"variation": "medium"}`.')


@dataclass(frozen=True)
class MethodChoice:
    method: str = param(..., "The method's name; for an outside method, a name of your choice.", minLength=1)
    params: dict[str, Any] | None = param(None, "Its parameters.")
    label: str | None = param(None, "Its name in tables.", minLength=1)
    time_limit: float | None = param(None, "Seconds after which a run is stopped and fails.", exclusiveMinimum=0)
    file: str | None = param(None, "A Python file that defines `METHOD`.")
    command: tuple[str, ...] | None = param(None, "A program and its arguments.", minItems=1)
    depends_on: tuple[str, ...] = param((), "Further files whose content shapes the result of an outside method.")
    estimates: str | None = param(None, "A table of estimates computed elsewhere.")
    needs: Literal["cells", "signature", "markers", "none"] = param(
        "signature", "The reference that `command` is given; `none` also marks `estimates` as reference-free."
    )
    output: Literal["cell", "rna", "score"] = param("rna", "What `command` or `estimates` gives.")


@dataclass(frozen=True)
class Scenario:
    name: str = param(..., "Its name in the catalogue.", minLength=1)
    description: str = param("", "Free text.")
    bulk: str | None = param(None, "A bulk dataset.")
    simulate: Simulation | None = param(None, "Mixtures to simulate.")
    reference: str | ReferenceChoice | None = param(
        None, "The reference. A simulation's default is its own cells, with donors held out."
    )
    extra_references: tuple[str | ReferenceChoice, ...] = param((), "Further references, for `scdc`'s ensemble.")
    samples: tuple[str, ...] | None = param(None, "Use only these samples of `bulk`.", minItems=1, uniqueItems=True)
    genes: str | GeneChoice | None = param(
        None,
        "Cut the bulk to the genes of a markers or signature dataset: its name, or"
        ' `{"dataset": ..., "top": 1000, "cell_types": [...]}`.',
    )
    calibration: tuple[str, ...] | int | None = param(
        None,
        "Samples of `bulk`, or a number drawn at random, whose truth methods may learn from. They are not scored.",
        minimum=1,
    )
    intervals: float | None = param(
        None, "Store intervals of this coverage in `lower` and `upper`.", minimum=0.5, maximum=0.99
    )
    score: Scoring = param(Scoring(), "How estimates meet the truth.")
    replicates: int = param(1, "Repeats with other seeds.", minimum=1, maximum=limits.RUNS)
    methods: tuple[str | MethodChoice, ...] | Literal["all"] | None = param(
        None, "Methods for this scenario, in place of the spec's.", minItems=1
    )
    baseline: str | None = param(None, "The unaltered scenario that the `degradation` query compares this one with.")
    tags: dict[str, str] | None = param(
        None, "Free labels, stored in `runs.tags`. With `bulk`, the tag `variation` fills that column."
    )
    published: tuple[Published, ...] = param((), "Published figures, which the `published` query shows beside ours.")


@dataclass(frozen=True)
class Spec:
    name: str = param(..., "The experiment's name. Running a changed spec of this name adds a revision.", minLength=1)
    datasets: dict[str, Any] = param(..., "Name -> dataset.")
    scenarios: tuple[Scenario, ...] = param(..., "What to deconvolve, and against what.", minItems=1)
    methods: tuple[str | MethodChoice, ...] | Literal["all"] | None = param(
        None, "The methods of every scenario that lists none of its own.", minItems=1
    )
    description: str = param("", "Free text, shown in the report.")
    seed: int = param(0, "The source of all randomness.", minimum=0)
    time_limit: float | None = param(None, "Seconds after which any run is stopped and fails.", exclusiveMinimum=0)
