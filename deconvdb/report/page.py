"""The report's page: one HTML file with its figures inside it, and no script."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import jinja2
import polars as pl

from deconvdb import __version__
from deconvdb.catalog.queries import canned
from deconvdb.report.evidence import MOST_LABELS, MOST_TYPES, Detail, Experiment
from deconvdb.report.findings import Finding, count, find, names
from deconvdb.report.formats import display, numeric_columns
from deconvdb.report.gallery import Image

_MOST_ROWS = 150


class Section(NamedTuple):
    """The figures of one scenario or, without `detail`, of the whole experiment."""

    experiment: Experiment
    detail: Detail | None
    images: list[Image]


class Chapter(NamedTuple):
    experiment: Experiment
    finding: Finding
    overview: list[Image]
    scenarios: list[Section]
    undrawn: list[str]


class Excerpt(NamedTuple):
    """The first rows of a table, as text, without the columns that say nothing."""

    columns: list[str]
    numeric: list[bool]
    rows: list[list[str]]


def _excerpt(table: pl.DataFrame) -> Excerpt:
    head = table.drop("experiment").head(_MOST_ROWS)
    head = head.select(column for column in head if any(value not in (None, "") for value in column))
    rows = head.rows()
    return Excerpt(head.columns, numeric_columns(head.columns, rows), [list(map(display, row)) for row in rows])


def _chapter(experiment: Experiment, sections: Sequence[Section]) -> Chapter:
    own = {each.detail.scenario if each.detail else None: each for each in sections if each.experiment is experiment}
    drawn = [own[name] for name in experiment.scenarios if name in own]
    undrawn = [name for name in experiment.scenarios if name not in own]
    return Chapter(experiment, find(experiment), own[None].images, drawn, undrawn)


def _embedded(image: Image) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(image.contents["svg"]).decode()


def render_page(experiments: Sequence[Experiment], sections: Sequence[Section]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("deconvdb.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(excerpt=_excerpt, embedded=_embedded, counted=count, names=names)
    chapters = [_chapter(each, sections) for each in experiments]
    return environment.get_template("page.html.jinja").render(
        chapters=chapters, queries=canned(), version=__version__, most_labels=MOST_LABELS, most_types=MOST_TYPES
    )
