"""Write the report: a page, every canned table and every figure, from the catalogue alone."""

import os
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path

import duckdb
import joblib
import polars as pl

from deconvdb.catalog.database import connect, damaged
from deconvdb.catalog.manifest import Location, catalog_folder, require_catalog
from deconvdb.errors import InputError, nearest
from deconvdb.report.colours import assign_colours
from deconvdb.report.evidence import Detail, Experiment
from deconvdb.report.folder import replace_report
from deconvdb.report.formats import Format, render
from deconvdb.report.gallery import Image, draw
from deconvdb.report.page import Section, render_page
from deconvdb.report.reading import read_detail, read_experiments, read_tables

_TABLE_FORMATS: dict[str, Format] = {"csv": "csv", "md": "markdown", "tex": "latex"}
_DETAILED_SCENARIOS = 8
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
        with connect(folder, experiment) as connection:
            tables = read_tables(connection)
            experiments = read_experiments(connection, tables)
            parts: list[tuple[Experiment, Detail | None]] = [
                (each, read_detail(connection, each, name)) for each, name in _detailed(experiments, scenarios)
            ]
    except duckdb.IOException as error:
        raise damaged(folder, error) from error
    parts += [(each, None) for each in experiments]
    sections = [Section(*part, images) for part, images in zip(parts, _draw_all(parts), strict=True)]
    files = _table_files(tables) | {"index.html": render_page(experiments, sections).encode()}
    for image in (image for section in sections for image in section.images):
        files |= {f"{image.stem}.{extension}": content for extension, content in image.contents.items()}
    replace_report(Path(out), files)
    return Path(out) / "index.html"


def _detailed(experiments: Sequence[Experiment], wanted: Sequence[str]) -> list[tuple[Experiment, str]]:
    """The scenarios whose samples are drawn: those wanted, or else each experiment's first, then its second, ..."""
    turns = [(turn, each, name) for each in experiments for turn, name in enumerate(each.scenarios)]
    turns.sort(key=lambda entry: entry[0])
    known = [name for *_, name in turns]
    for name in wanted:
        if name not in known:
            raise InputError(f"There is no scenario {name!r} with results. {nearest(name, known)}")
    if wanted:
        return [(each, name) for _, each, name in turns if name in wanted]
    return [(each, name) for _, each, name in turns[: max(_DETAILED_SCENARIOS, len(experiments))]]


def _draw_all(parts: Sequence[tuple[Experiment, Detail | None]]) -> list[list[Image]]:
    colours = assign_colours(detail.all_types for _, detail in parts if detail)
    # Starting a worker takes about as long as drawing one part. Ctrl-C is for this process, which then stops them.
    jobs = max(1, min(joblib.cpu_count(), (len(parts) - 1) // 2))
    parallel = joblib.Parallel(
        jobs, max_nbytes=None, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    return parallel(joblib.delayed(draw)(*part, colours) for part in parts)


def _table_files(tables: Mapping[str, pl.DataFrame]) -> dict[str, bytes]:
    return {
        f"tables/{name}.{extension}": render(table.columns, table.iter_rows(), format).encode()
        for name, table in tables.items()
        for extension, format in _TABLE_FORMATS.items()
        if table.height
    }
