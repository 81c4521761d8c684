"""The report's page: one HTML file with its figures inside it, and no script."""

import base64
from collections.abc import Sequence
from typing import NamedTuple

import jinja2
import polars as pl

from deconvdb import __version__
from deconvdb.catalog.queries import canned
from deconvdb.report.evidence import Detail, Experiment
from deconvdb.report.findings import Finding, count, names
from deconvdb.report.formats import display, numeric_columns

_MOST_ROWS = 150


class Image(NamedTuple):
    title: str
    caption: str
    stem: str
    """Its files' path in the report's folder, without the extension."""
    svg: bytes

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


class Chapter(NamedTuple):
    experiment: Experiment
    finding: Finding
    overview: list[Image]
    scenarios: list[tuple[Detail, list[Image]]]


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


def render_page(chapters: Sequence[Chapter]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("deconvdb.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(excerpt=_excerpt, counted=count, names=names)
    return environment.get_template("page.html.jinja").render(chapters=chapters, queries=canned(), version=__version__)
