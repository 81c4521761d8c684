"""Which figures a report has, and their files."""

from collections.abc import Iterator
from typing import NamedTuple

from deconvdb.report import accuracy_figures, sample_figures, stress_figures
from deconvdb.report.colours import Colours
from deconvdb.report.drawing import Plot, encode, styled
from deconvdb.report.evidence import MOST_TYPES, Detail, Experiment
from deconvdb.report.folder import slug
from deconvdb.report.signature_figures import signature_maps


class Image(NamedTuple):
    title: str
    caption: str
    stem: str
    """Its files' path in the report's folder, without the extension."""
    contents: dict[str, bytes]
    """By extension."""


def draw(experiment: Experiment, detail: Detail | None, colours: Colours) -> list[Image]:
    """The figures of one scenario's samples or, without `detail`, of the whole experiment."""
    plots = _samples(experiment, detail, colours) if detail else _overview(experiment)
    owner = slug(experiment.name) + (f".{slug(detail.scenario)}" if detail else "")
    with styled():
        return [
            Image(plot.title, plot.caption, f"figures/{plot.name}.{owner}", encode(plot.figure, ["svg", "png"]))
            for plot in filter(None, plots)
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
    yield accuracy_figures.composition_map(experiment, detail.scenario, detail.variant)
    yield sample_figures.bar_mixtures(detail, colours)
    if len(detail.all_types) <= MOST_TYPES:
        yield sample_figures.cell_signatures(detail, colours)
        yield sample_figures.corrplot(detail)
        yield from signature_maps(detail, colours)
