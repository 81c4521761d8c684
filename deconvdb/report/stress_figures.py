"""Figures of how methods respond to a setting: degradation, detection and spillover. None where there is none."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from deconvdb.report import drawing
from deconvdb.report.drawing import Plot
from deconvdb.report.evidence import MOST_TYPES, Experiment, in_order, matrix, place
from deconvdb.report.formats import display, is_number

_BASELINE = "baseline"
_MOST_PANELS = 20
_MOST_MATRICES = 6
_PANEL = (1.75, 1.25)


class Curves(NamedTuple):
    """One panel: `points` has the columns label, step and value, and `steps` orders the x axis."""

    title: str
    axis: str
    steps: list[str]
    points: pl.DataFrame


def degradation_curves(experiment: Experiment) -> Plot | None:
    """RMSD along the grid of each scenario that has a baseline or a numeric setting."""
    paired = experiment.tables["degradation"]
    unpaired = experiment.tables["method_by_scenario"].join(paired, "scenario", "anti", maintain_order="left")
    points: dict[tuple[str, str], list[tuple]] = defaultdict(list)
    for row in pl.concat([paired, unpaired], how="diagonal_relaxed").drop_nulls("rmsd").rows(named=True):
        grid = experiment.grids[row["scenario"], row["variant"]]
        numeric = [key for key, value in grid.items() if is_number(value) and key != "seed"]
        if not numeric and row["baseline"] is None:
            continue
        axis = (numeric or list(grid) or [""])[-1]
        others = ", ".join(f"{key}={display(value)}" for key, value in grid.items() if key != axis)
        panel = points[place(row["scenario"], others), axis]
        panel.append((row["label"], _step(grid.get(axis, "altered")), row["rmsd"]))
        if row["baseline"] is not None:
            panel.append((row["label"], _BASELINE, row["baseline_rmsd"]))
    curves = []
    for (title, axis), rows in points.items():
        frame = pl.DataFrame(rows, ["label", "step", "value"], orient="row").group_by("label", "step").mean()
        steps = sorted(in_order(frame["step"]), key=lambda step: step != _BASELINE)
        curves.append(Curves(title, axis, steps, frame))
    if not curves:
        return None
    titles = in_order(each.title for each in curves)
    shown = sorted(sorted(curves, key=_spread, reverse=True)[:_MOST_PANELS], key=lambda each: titles.index(each.title))
    caption = "RMSD at each setting, beside the unaltered baseline, averaged over replicates and variations."
    if len(curves) > len(shown):
        caption += f" These are the {len(shown)} of {len(curves)} panels in which the error moves most."
    return Plot("degradation", "Degradation", caption, _lines(experiment, shown, "RMSD"))


def _step(value: Any) -> str:
    return f"{value:g}" if is_number(value) else display(value)


def _brief(steps: list[str]) -> list[str]:
    """Steps that are JSON objects, by their values alone if those tell them apart."""
    values = [re.sub(r'"[^"]*": |["{}\[\]]', "", step) for step in steps]
    return values if len(set(values)) == len(steps) else [re.sub(r'["{}]', "", step) for step in steps]


def _spread(curves: Curves) -> float:
    ranges = curves.points.group_by("label").agg(pl.col("value").max() - pl.col("value").min())
    return round(float(np.median(ranges["value"].to_numpy())), 9)


def detection_curves(experiment: Experiment) -> Plot | None:
    table = experiment.tables["detection_limit"].drop_nulls("detected")
    curves = []
    for (scenario, variant, cell_type), rows in table.group_by("scenario", "variant", "cell_type", maintain_order=True):
        steps = {share: f"{100 * share:g}" for share in rows["true_share"].unique().sort()}
        points = rows.select("label", step=pl.col("true_share").replace_strict(steps), value="detected")
        curves.append(Curves(place(scenario, variant), f"% {cell_type}", list(steps.values()), points))
    if not curves:
        return None
    caption = "The share of samples in which the spiked-in type stands out from the samples without it."
    return Plot("detection", "Detection of a rare type", caption, _lines(experiment, curves[:_MOST_PANELS], "Detected"))


def _lines(experiment: Experiment, curves: Sequence[Curves], quantity: str) -> Figure:
    styles = drawing.method_styles(experiment.foremost(label for each in curves for label in each.points["label"]))
    size = _PANEL if len(curves) > 2 else (3.2, 2.0)
    figure, axes = drawing.panels([each.title for each in curves], 4, size, (0.55, 0.95))
    for (at, panel), each in zip(axes.items(), curves, strict=True):
        values = matrix(each.points, "value", ("label", list(styles)), ("step", each.steps))
        # The baseline stands apart from a series, since it need not lie at the series' start.
        gaps = [1] if each.steps[0] == _BASELINE and len(each.steps) > 2 else []
        positions = np.insert(np.arange(len(each.steps), dtype=float), gaps, np.nan)
        for line, style in zip(np.insert(values, gaps, np.nan, axis=1), styles.values(), strict=True):
            if np.isfinite(line).any():
                panel.plot(positions, line, **style)
        top = float(np.nanmax(values, initial=1e-3)) * 1.08
        panel.set(xlim=(-0.4, len(each.steps) - 0.6), ylim=(-0.02 * top, top), yticks=drawing.round_ticks(0, top, 4))
        panel.set(xlabel=drawing.wrapped(each.axis, size[0], 1), ylabel="" if at % 4 else quantity)
        drawing.name_columns(panel, _brief(each.steps), size[0] / len(each.steps), 0.9)
    drawing.legend(figure, drawing.method_legend(styles))
    return figure


def spillover_map(experiment: Experiment) -> Plot | None:
    table = experiment.tables["spillover"].drop_nulls("share")
    if table.is_empty():
        return None
    table = max(table.partition_by("scenario", "variant"), key=lambda rows: rows["pure_type"].n_unique())
    labels = experiment.foremost(table["label"])[:_MOST_MATRICES]
    table = table.filter(pl.col("label").is_in(labels))
    pure = in_order(table["pure_type"])[:MOST_TYPES]
    estimated = list(dict.fromkeys([*pure, *table["estimated_type"].sort()]))[:MOST_TYPES]
    figure, axes = drawing.matrices(labels, pure, estimated, ("Pure sample of", "Estimated as"))
    scale = ScalarMappable(PowerNorm(0.5, 0, 1), "Blues")
    for panel, label in zip(axes, labels, strict=True):
        values = matrix(table.filter(label=label), "share", ("pure_type", pure), ("estimated_type", estimated))
        texts = drawing.printed(np.where(values >= 0.005, values, np.nan), 2)
        drawing.heat_map(panel, values, scale, texts if len(estimated) <= drawing.MOST_PRINTED_TYPES else ())
    drawing.colour_bar(figure, scale, "Estimated share")
    caption = (
        f"The best methods in {place(table['scenario'][0], table['variant'][0])}. Anything off the diagonal is wrong."
    )
    return Plot("spillover", "Spillover", caption, figure)
