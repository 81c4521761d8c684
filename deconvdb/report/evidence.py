"""What the report knows about one experiment: plain data, which figures and findings are made from."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl

from deconvdb.arrays import Floats

T = TypeVar("T")

VARIATIONS = ("small", "medium", "large")
MOST_LABELS, MOST_TYPES = 40, 60
"""How many methods and cell types a figure names. The tables have them all."""
SCORE_NAMES = {"pearson": "pooled r", "rmsd": "RMSD", "mad": "mean absolute error", "mean_type_r": "mean per-type r"}
TRUTHS = {"cell": "cell shares", "rna": "RNA shares", "mixed": "cell shares, or RNA shares where there are none"}


def in_order(names: Iterable[str]) -> list[str]:
    """The distinct names, with 2 before 10, and small before medium before large."""
    return sorted(sorted(set(names)), key=_natural)


def _natural(text: str) -> list[Any]:
    parts = re.split(r"(\d+(?:\.\d+)?(?:e-?\d+)?|\b(?:small|medium|large)\b)", text)
    parts[1::2] = [VARIATIONS.index(part) if part in VARIATIONS else float(part) for part in parts[1::2]]
    return parts


def _one_of_each_first(items: Sequence[T], method: Callable[[T], str]) -> list[T]:
    """Each method's first item, then the others, so that one method's parameter grid does not crowd out the rest."""
    firsts = {method(item): item for item in reversed(items)}
    return sorted(items, key=lambda item: item != firsts[method(item)])


def place(scenario: str, variant: str) -> str:
    return f"{scenario} ({variant})" if variant else scenario


def matrix(
    frame: pl.DataFrame, value: str, rows: tuple[str, Sequence[str]], columns: tuple[str, Sequence[str]]
) -> Floats:
    """A long table's values as rows x columns, each given as a column's name and its values. NaN where absent."""
    known = frame.filter(pl.col(rows[0]).is_in(rows[1]), pl.col(columns[0]).is_in(columns[1]))
    values = np.full((len(rows[1]), len(columns[1])), np.nan)
    positions = tuple(known[name].cast(pl.Enum(names)).to_physical().to_numpy() for name, names in (rows, columns))
    values[positions] = known[value].cast(pl.Float64).to_numpy()
    return values


@dataclass(frozen=True, eq=False)
class Run:
    """One run's values, types x samples, for the cell types of its `Detail`."""

    run_id: str
    method: str
    label: str
    variant: str
    output: str
    reference_free: bool
    basis: str | None
    pearson: float | None
    rmsd: float | None
    samples: list[str]
    estimate: Floats
    truth: Floats

    @property
    def truth_name(self) -> str:
        return TRUTHS[self.basis or "cell"]


@dataclass(frozen=True, eq=False)
class Detail:
    """The first replicate of a few variants of one scenario, with its runs best first."""

    scenario: str
    variants: list[str]
    variant: str
    """The variant of the figures that show only one."""
    cell_types: list[str]
    runs: list[Run]
    levels: pl.DataFrame
    """The rows of `signature_levels` for these runs."""

    @property
    def all_types(self) -> list[str]:
        """With those of the signatures, which scoring may have grouped or left out."""
        return list(dict.fromkeys([*self.cell_types, *in_order(self.levels["cell_type"].unique())]))

    def featured(self, most: int, shares_only: bool = False) -> list[Run]:
        """The best runs of `variant`, always with the best reference-free one."""
        runs = [run for run in self.runs if run.variant == self.variant and not (shares_only and run.output == "score")]
        runs = _one_of_each_first(runs, lambda run: run.method)
        free = [run for run in runs if run.reference_free][:1]
        return runs[:most] if set(free) <= set(runs[:most]) else runs[: most - 1] + free


@dataclass(frozen=True, eq=False)
class Experiment:
    name: str
    description: str | None
    revision: int
    spec_order: list[str]
    """The scenarios' names as the spec lists them."""
    planned: int
    finished: int
    runs: pl.DataFrame
    standings: pl.DataFrame
    """The `standings` view in the leaderboard's order, with the columns of the `ranking` query.

    The columns `other_*` are for the cases outside the common ground.
    """
    tables: Mapping[str, pl.DataFrame]
    """Its rows of every canned query."""

    @cached_property
    def labels(self) -> list[str]:
        """Every label with a result, in the leaderboard's order."""
        others = self.runs.filter(status="ok").sort("reference_free", "label")["label"]
        return list(dict.fromkeys([*self.standings["label"], *others]))

    def among(self, labels: Iterable[str]) -> list[str]:
        """As many of these labels as a figure has room for, in the leaderboard's order."""
        return sorted(set(labels), key=self.labels.index)[:MOST_LABELS]

    def foremost(self, labels: Iterable[str]) -> list[str]:
        """These labels in the order in which a figure with room for a few takes them."""
        return _one_of_each_first(self.among(labels), dict(self.runs.select("label", "method").rows()).__getitem__)

    @cached_property
    def scenarios(self) -> list[str]:
        """Those with a result, in the spec's order, with the unaltered ones first."""
        altered = dict(self.runs.filter(status="ok").select("scenario", pl.col("baseline").is_not_null()).rows())
        listed = [name for name in dict.fromkeys([*self.spec_order, *altered]) if name in altered]
        return sorted(listed, key=altered.__getitem__)

    @cached_property
    def grids(self) -> dict[tuple[str, str], dict[str, Any]]:
        """Each scenario and variant's grid point, less its variation."""
        points = self.runs.select("scenario", "variant", "grid").unique()
        return {
            (scenario, variant): {key: value for key, value in json.loads(grid or "{}").items() if key != "variation"}
            for scenario, variant, grid in points.rows()
        }
