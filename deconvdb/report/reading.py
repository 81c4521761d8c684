"""From the catalogue to the report's evidence."""

from collections.abc import Mapping
from dataclasses import fields

import duckdb
import numpy as np
import polars as pl

from deconvdb.catalog.queries import canned
from deconvdb.errors import DeconvdbError
from deconvdb.report.evidence import Detail, Experiment, Run, in_order, matrix

_MOST_VARIANTS = 3

_EXPERIMENTS = """
    SELECT
        experiment AS name, description, revision, planned, finished,
        coalesce(spec ->> '$.scenarios[*].name', []) AS spec_order
    FROM experiments ORDER BY name
"""
_STANDINGS = """
    FROM standings LEFT JOIN (
        SELECT
            experiment, kind, label, count(*) AS other_cases, round(avg(loss), 9) AS other_loss,
            avg(CASE WHEN kind LIKE '%scores' THEN type_r ELSE rmsd END) AS other_value
        FROM ranked_runs WHERE NOT common GROUP BY ALL
    ) USING (experiment, kind, label)
"""
_RUNS = """
    SELECT
        run_id, experiment, scenario, variant, replicate, method, label, status, output, reference_free, basis,
        baseline, grid::VARCHAR AS grid, pearson, rmsd
    FROM runs LEFT JOIN (SELECT run_id, pearson, rmsd FROM stored.scores WHERE ranked) USING (run_id)
    ORDER BY scenario, variant, replicate, label
"""


def read_tables(connection: duckdb.DuckDBPyConnection) -> dict[str, pl.DataFrame]:
    tables = {}
    for name, query in canned().items():
        try:
            tables[name] = connection.sql(query.sql).pl()
        except duckdb.ProgrammingError as error:
            raise DeconvdbError(f"The canned query {name!r} does not run: {error}") from error
    return tables


def read_experiments(connection: duckdb.DuckDBPyConnection, tables: Mapping[str, pl.DataFrame]) -> list[Experiment]:
    runs, keys = connection.sql(_RUNS).pl(), ["experiment", "kind", "label"]
    bootstrap = tables["ranking"].select(*keys, "metric", "value", "lower", "upper", "best_in", "replicates")
    standings = (
        tables["leaderboard"]
        .drop_nulls("scored")
        .select(keys)
        .join(connection.sql(_STANDINGS).pl(), keys, maintain_order="left")
        .join(bootstrap, keys, "left", maintain_order="left")
    )
    return [
        Experiment(
            **row,
            runs=runs.filter(experiment=row["name"]),
            standings=standings.filter(experiment=row["name"]),
            tables={name: table.filter(experiment=row["name"]) for name, table in tables.items()},
        )
        for row in connection.sql(_EXPERIMENTS).pl().rows(named=True)
    ]


def read_detail(connection: duckdb.DuckDBPyConnection, experiment: Experiment, scenario: str) -> Detail:
    runs = experiment.runs.filter(scenario=scenario, status="ok")
    variants = _shown_variants(experiment, scenario, in_order(runs["variant"]))
    middle = variants[len(variants) // 2]
    first_replicate = pl.col("replicate") == pl.col("replicate").min().over("variant")
    runs = runs.filter(pl.col("variant").is_in(variants), first_replicate)
    runs = runs.filter(pl.col("label").is_in(experiment.among(runs["label"])))

    def rows_of(table: str, columns: str) -> pl.DataFrame:
        ids = runs["run_id"].unique().to_list()
        sql = f"SELECT run_id, {columns} FROM stored.{table} WHERE run_id IN ({', '.join('?' * len(ids))})"
        return connection.sql(sql, params=ids).pl()

    estimates = rows_of("estimates", "sample, cell_type, estimate, coalesce(truth_cell, truth_rna) AS truth")
    # True types come first, so that they get the most distinct colours.
    true_types = in_order(estimates.drop_nulls("truth")["cell_type"].unique())
    cell_types = list(dict.fromkeys([*true_types, *in_order(estimates["cell_type"].unique())]))
    loaded = [run for group in runs.partition_by("variant") for run in _runs(group, estimates, cell_types)]
    best_first = experiment.tables["method_by_scenario"].filter(scenario=scenario, variant=middle)["label"]
    order = [*best_first, *experiment.labels]
    loaded.sort(key=lambda run: order.index(run.label))
    return Detail(scenario, variants, middle, cell_types, loaded, rows_of("signature_levels", "gene, cell_type, value"))


def _shown_variants(experiment: Experiment, scenario: str, variants: list[str]) -> list[str]:
    """The variations of the first grid point if it has several, else the first, middle and last variant."""
    first = experiment.grids[scenario, variants[0]]
    variations = [variant for variant in variants if experiment.grids[scenario, variant] == first]
    chosen = variations if len(variations) > 1 else variants
    return [chosen[at] for at in np.unique(np.linspace(0, len(chosen) - 1, _MOST_VARIANTS).round().astype(int))]


def _runs(runs: pl.DataFrame, estimates: pl.DataFrame, cell_types: list[str]) -> list[Run]:
    """The runs of one variant, on the same axes."""
    estimates = estimates.join(runs, "run_id", "semi")
    samples = in_order(estimates["sample"].unique())
    loaded = []
    for row in runs.join(estimates, "run_id", "semi", maintain_order="left").rows(named=True):
        own = estimates.filter(run_id=row["run_id"])
        row |= {
            each: matrix(own, each, ("cell_type", cell_types), ("sample", samples)) for each in ("estimate", "truth")
        }
        row |= {"samples": samples, "basis": row["basis"] if own["truth"].count() else None}
        loaded.append(Run(**{field.name: row[field.name] for field in fields(Run)}))
    return loaded
