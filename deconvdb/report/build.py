"""Write the report: a page, every canned table and every figure, from the catalogue alone."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import duckdb

from deconvdb.catalog.database import connect, damaged
from deconvdb.catalog.manifest import Location, catalog_folder, require_catalog
from deconvdb.errors import InputError, nearest
from deconvdb.report import accuracy_figures, sample_figures, stress_figures
from deconvdb.report.colours import Colours, assign_colours
from deconvdb.report.drawing import Plot, encode, styled
from deconvdb.report.evidence import Detail, Experiment, read_experiments, read_tables
from deconvdb.report.findings import find
from deconvdb.report.folder import replace_report, slug
from deconvdb.report.formats import Format, render
from deconvdb.report.page import Chapter, Image, render_page
from deconvdb.report.signature_figures import signature_maps

_TABLE_FORMATS: dict[str, Format] = {"csv": "csv", "md": "markdown", "tex": "latex"}
_DETAILED_SCENARIOS = 6
"""How many scenarios get figures of their samples, shared out among the experiments."""


def write_report(
    db: Location, out: str | os.PathLike[str], experiment: str | None = None, scenarios: Sequence[str] = ()
) -> Path:
    """Write `index.html`, `tables/` and `figures/` into `out`, replacing an earlier report. Returns the page's path.

    `experiment` restricts the report to one. `scenarios` names those whose samples are drawn, in place of the
    first few of each experiment.
    """
    folder = catalog_folder(db)
    require_catalog(folder)
    try:
        with connect(folder, experiment) as connection, styled():
            files = _files(connection, scenarios)
    except duckdb.IOException as error:
        raise damaged(folder, error) from error
    replace_report(Path(out), files)
    return Path(out) / "index.html"


def _files(connection: duckdb.DuckDBPyConnection, scenarios: Sequence[str]) -> dict[str, bytes]:
    tables = read_tables(connection)
    experiments = read_experiments(connection, tables)
    details = _details(experiments, scenarios)
    colours = assign_colours(detail.all_types for each in details for detail in each)
    files = {}
    for name, table in tables.items():
        if rows := table.rows():
            for suffix, format in _TABLE_FORMATS.items():
                files[f"tables/{name}.{suffix}"] = render(table.columns, rows, format).encode()

    def save(plots: Iterator[Plot | None], *owners: str) -> list[Image]:
        images = []
        for plot in filter(None, plots):
            stem = "figures/" + ".".join([plot.name, *map(slug, owners)])
            files.update({f"{stem}.{format}": data for format, data in encode(plot.figure, ["svg", "png"]).items()})
            images.append(Image(plot.title, plot.caption, stem, files[f"{stem}.svg"]))
        return images

    chapters = [
        Chapter(
            each,
            find(each),
            save(_overview(each), each.name),
            [(detail, save(_samples(each, detail, colours), each.name, detail.scenario)) for detail in its_details],
        )
        for each, its_details in zip(experiments, details, strict=True)
    ]
    return files | {"index.html": render_page(chapters).encode()}


def _details(experiments: Sequence[Experiment], wanted: Sequence[str]) -> list[list[Detail]]:
    """For each experiment, the scenarios whose samples are drawn."""
    known = [name for each in experiments for name in each.scenarios]
    for name in wanted:
        if name not in known:
            raise InputError(f"There is no scenario {name!r} with results. {nearest(name, known)}")
    # Each experiment's first, then each one's second, and so on.
    turns = sorted(turn for each in experiments for turn in range(len(each.scenarios)))
    depth = max(turns[_DETAILED_SCENARIOS], 1) if len(turns) > _DETAILED_SCENARIOS else len(turns)
    return [
        [each.detail(name) for name in each.scenarios if name in (wanted or each.scenarios[:depth])]
        for each in experiments
    ]


def _overview(experiment: Experiment) -> Iterator[Plot | None]:
    yield accuracy_figures.metric_bars(experiment)
    yield accuracy_figures.scenario_map(experiment)
    yield accuracy_figures.cell_type_errors(experiment)
    yield accuracy_figures.cell_type_correlations(experiment)
    yield stress_figures.degradation_curves(experiment)
    yield stress_figures.detection_curves(experiment)
    yield stress_figures.spillover_map(experiment)
    yield accuracy_figures.published_against_ours(experiment)
    yield accuracy_figures.agreement_map(experiment)


def _samples(experiment: Experiment, detail: Detail, colours: Colours) -> Iterator[Plot | None]:
    yield sample_figures.estimated_against_true(detail, colours)
    yield accuracy_figures.variation_bars(experiment, detail.scenario)
    yield sample_figures.bar_mixtures(detail, colours)
    yield sample_figures.cell_signatures(detail, colours)
    yield sample_figures.corrplot(detail)
    yield from signature_maps(detail, colours)
