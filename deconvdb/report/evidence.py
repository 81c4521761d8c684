"""What the report reads from the catalogue about one experiment."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import duckdb
import numpy as np
import polars as pl

from deconvdb.arrays import Floats
from deconvdb.catalog.queries import canned

T = TypeVar("T")

_VARIATIONS = ("small", "medium", "large")
_MOST_VARIANTS = 3
TRUTHS = {"cell": "cell shares", "rna": "RNA shares", "mixed": "cell shares, or RNA shares where there are none"}


def in_order(names: Iterable[str]) -> list[str]:
    """The distinct names, with 2 before 10, and small before medium before large."""
    return sorted(sorted(set(names)), key=_natural)


def _natural(text: str) -> list[Any]:
    parts = re.split(r"(\d+(?:\.\d+)?(?:e-?\d+)?|\b(?:small|medium|large)\b)", text)
    parts[1::2] = [_VARIATIONS.index(part) if part in _VARIATIONS else float(part) for part in parts[1::2]]
    return parts


def one_of_each_first(items: Sequence[T], method: Callable[[T], str]) -> list[T]:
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
    """One run's values, types x samples, on the axes of its `Detail`."""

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
    cell_types: list[str]
    runs: list[Run]
    levels: pl.DataFrame
    """The rows of `signature_levels` for these runs."""

    @property
    def variant(self) -> str:
        """The variant of the figures that show only one."""
        return self.variants[len(self.variants) // 2]

    @property
    def all_types(self) -> list[str]:
        """With those of the signatures, which scoring may have grouped or left out."""
        return list(dict.fromkeys([*self.cell_types, *self.levels["cell_type"].unique().sort()]))

    def featured(self, most: int, shares_only: bool = False) -> list[Run]:
        """The best runs of `variant`, always with the best reference-free one."""
        runs = [run for run in self.runs if run.variant == self.variant and not (shares_only and run.output == "score")]
        runs = one_of_each_first(runs, lambda run: run.method)
        free = [run for run in runs if run.reference_free][:1]
        return runs[:most] if set(free) <= set(runs[:most]) else runs[: most - 1] + free


@dataclass(frozen=True, eq=False)
class Experiment:
    connection: duckdb.DuckDBPyConnection
    name: str
    description: str | None
    revision: int
    spec_order: list[str]
    """The scenarios' names as the spec lists them."""
    planned: int
    finished: int
    tables: Mapping[str, pl.DataFrame]
    """Its rows of every canned query."""

    @cached_property
    def runs(self) -> pl.DataFrame:
        return self.connection.sql(
            "SELECT run_id, scenario, variant, replicate, method, label, status, output, reference_free, basis,"
            " baseline, grid::VARCHAR AS grid, pearson, rmsd"
            " FROM runs LEFT JOIN (SELECT run_id, pearson, rmsd FROM stored.scores WHERE ranked) USING (run_id)"
            " WHERE experiment = ? ORDER BY scenario, variant, replicate, label",
            params=[self.name],
        ).pl()

    @cached_property
    def standings(self) -> pl.DataFrame:
        """The `standings` view in the leaderboard's order, with the bootstrap's columns."""
        figures = self.connection.sql("FROM standings WHERE experiment = ?", params=[self.name]).pl()
        keys = ["kind", "label"]
        bootstrap = self.tables["ranking"].select(*keys, "metric", "value", "lower", "upper", "best_in", "replicates")
        ordered = self.tables["leaderboard"].drop_nulls("scored").select(keys)
        return ordered.join(figures, keys, maintain_order="left").join(bootstrap, keys, "left", maintain_order="left")

    @cached_property
    def labels(self) -> list[str]:
        """Every label with a result, in the leaderboard's order."""
        return list(dict.fromkeys([*self.standings["label"], *self.runs.filter(status="ok")["label"].sort()]))

    def among(self, labels: Iterable[str]) -> list[str]:
        """These labels in the leaderboard's order."""
        return sorted(set(labels), key=self.labels.index)

    def foremost(self, labels: Iterable[str]) -> list[str]:
        """These labels in the order in which a figure with room for a few takes them."""
        return one_of_each_first(self.among(labels), dict(self.runs.select("label", "method").rows()).__getitem__)

    @cached_property
    def scenarios(self) -> list[str]:
        """Those with a result, in the spec's order, with the unaltered ones first."""
        altered = dict(self.runs.filter(status="ok").select("scenario", pl.col("baseline").is_not_null()).rows())
        return sorted(
            (name for name in dict.fromkeys([*self.spec_order, *altered]) if name in altered), key=altered.__getitem__
        )

    @cached_property
    def grids(self) -> dict[tuple[str, str], dict[str, Any]]:
        """Each scenario and variant's grid point, less its variation."""
        points = self.runs.select("scenario", "variant", "grid").unique()
        return {
            (scenario, variant): {key: value for key, value in json.loads(grid or "{}").items() if key != "variation"}
            for scenario, variant, grid in points.rows()
        }

    def detail(self, scenario: str) -> Detail:
        runs = self.runs.filter(scenario=scenario, status="ok")
        variants = self._shown_variants(scenario, in_order(runs["variant"]))
        runs = runs.filter(
            pl.col("variant").is_in(variants), pl.col("replicate") == pl.col("replicate").min().over("variant")
        )
        best_first = self.tables["method_by_scenario"].filter(scenario=scenario, variant=variants[len(variants) // 2])
        order = list(dict.fromkeys([*best_first["label"], *self.labels]))
        estimates = self._rows(
            "estimates", "sample, cell_type, estimate, coalesce(truth_cell, truth_rna) AS truth", runs
        )
        # True types come first, so that they get the most distinct colours.
        true_types = in_order(estimates.drop_nulls("truth")["cell_type"].unique())
        cell_types = list(dict.fromkeys([*true_types, *in_order(estimates["cell_type"].unique())]))
        by_run = estimates.partition_by("run_id", as_dict=True)
        loaded = []
        for variant in variants:
            members = [row for row in runs.filter(variant=variant).rows(named=True) if (row["run_id"],) in by_run]
            samples = in_order(name for row in members for name in by_run[row["run_id"],]["sample"].unique())
            for row in members:
                estimate, truth = (
                    matrix(by_run[row["run_id"],], column, ("cell_type", cell_types), ("sample", samples))
                    for column in ("estimate", "truth")
                )
                row |= {"samples": samples, "estimate": estimate, "truth": truth}
                loaded.append(Run(**{field.name: row[field.name] for field in fields(Run)}))
        loaded.sort(key=lambda run: order.index(run.label))
        levels = self._rows("signature_levels", "gene, cell_type, value", runs)
        return Detail(scenario, variants, cell_types, loaded, levels)

    def _shown_variants(self, scenario: str, variants: list[str]) -> list[str]:
        """The variations of the first grid point if it has several, else the first, middle and last variant."""
        variations = [each for each in variants if self.grids[scenario, each] == self.grids[scenario, variants[0]]]
        chosen = variations if len(variations) > 1 else variants
        return [
            chosen[index] for index in np.unique(np.linspace(0, len(chosen) - 1, _MOST_VARIANTS).round().astype(int))
        ]

    def _rows(self, table: str, columns: str, runs: pl.DataFrame) -> pl.DataFrame:
        ids = runs["run_id"].unique().to_list()
        sql = f"SELECT run_id, {columns} FROM stored.{table} WHERE run_id IN ({', '.join('?' * len(ids))})"
        return self.connection.sql(sql, params=ids).pl()


def read_tables(connection: duckdb.DuckDBPyConnection) -> dict[str, pl.DataFrame]:
    return {name: connection.sql(query.sql).pl() for name, query in canned().items()}


def read_experiments(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, pl.DataFrame]) -> list[Experiment]:
    sql = (
        "SELECT experiment AS name, description, revision, planned, finished,"
        " coalesce(spec ->> '$.scenarios[*].name', []) AS spec_order FROM experiments ORDER BY name"
    )
    return [
        Experiment(connection, tables={key: each.filter(experiment=row["name"]) for key, each in tables.items()}, **row)
        for row in connection.sql(sql).pl().rows(named=True)
    ]
