"""Figures that compare the methods over a whole experiment. Each is None where it has nothing to show."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from deconvdb.arrays import Floats
from deconvdb.report import drawing
from deconvdb.report.drawing import INK, Plot
from deconvdb.report.evidence import (
    MOST_LABELS,
    MOST_TYPES,
    SCORE_NAMES,
    VARIATIONS,
    Experiment,
    in_order,
    matrix,
    place,
)

_BAR, _BEST = "#A9B4BF", "#34495E"
_METRICS = {"rmsd": "RMSD", "mad": "Mean absolute error", "type_r": "Mean per-type r", "pooled_r": "Pooled r"}
_NULLS = {"rmsd": "null_rmsd", "pooled_r": "null_r"}
_SHADES = dict(zip(VARIATIONS, ("#C5CDD5", "#7C8B9A", "#26343F"), strict=True))
_MOST_VARIANT_ROWS, _MOST_SCENARIO_ROWS = 36, 100


def metric_bars(experiment: Experiment) -> Plot | None:
    standings = experiment.standings.filter(pl.col("rank").is_not_null())
    if standings.is_empty():
        return None
    groups = [group.head(MOST_LABELS) for group in standings.partition_by("kind")]
    names = []
    for group in groups:
        names.append(group["kind"][0])
        names += [f"{label} (missed {n})" if n else label for label, n in group.select("label", "missed").rows()]
    figure, axes = _bar_panels(names, 0.21)
    start = 1
    for group in groups:
        rows = start + np.arange(len(group), dtype=float)
        axes["rmsd"].get_yticklabels()[start - 1].set(weight="bold")
        for metric, panel in axes.items():
            _bars(panel, rows, group[metric].to_numpy(), 0.7, [_BEST if n == 1 else _BAR for n in group["rank"]])
            if metric in _NULLS and (null := group[_NULLS[metric]][0]) is not None:
                panel.plot([null, null], [rows[0] - 0.6, rows[-1] + 0.6], "--", color="#B2182B", linewidth=1)
        ranked_by = axes[group["metric"][0]]
        ranked_by.hlines(rows, group["lower"].to_numpy(), group["upper"].to_numpy(), color="black", linewidth=1.2)
        start += len(group) + 1
    caption = (
        "Means over the common cases, in order of rank, which missed cases lower. Low errors and high correlations are"
        " better. Black lines are 95% intervals, where there are replicates; the dashed line is the null."
    )
    return Plot("metric-bars", "Accuracy by method", caption, figure)


def variation_bars(experiment: Experiment, scenario: str) -> Plot | None:
    table = experiment.tables["method_by_variation"].filter(scenario=scenario)
    variations = [each for each in VARIATIONS if each in table["variation"]]
    if len(variations) < 2:
        return None
    labels = experiment.among(table["label"])
    figure, axes = _bar_panels(labels, 0.32)
    height = 0.8 / len(variations)
    for metric, panel in axes.items():
        values = matrix(table, metric, ("variation", variations), ("label", labels))
        for at, variation in enumerate(variations):
            rows = np.arange(len(labels)) - 0.4 + height * (at + 0.5)
            _bars(panel, rows, values[at], height, [_SHADES[variation]])
    drawing.legend(figure, drawing.swatches(variations, _SHADES))
    caption = "Means over replicates, at each level of variation in composition."
    return Plot("variation-bars", "Accuracy by variation", caption, figure)


def _bars(axes: Axes, rows: Floats, values: Floats, height: float, colours: list[str]) -> None:
    """Like `barh`, as one artist instead of one a bar."""
    ends = np.nan_to_num(values)[:, None] * [0, 1, 1, 0]
    sides = rows[:, None] + np.array([-1, -1, 1, 1]) * height / 2
    bars = PolyCollection(list(np.dstack([ends, sides])), facecolors=colours)
    bars.sticky_edges.x.append(0)
    axes.add_collection(bars)
    axes.autoscale_view()


def _bar_panels(names: list[str], row_inches: float) -> tuple[Figure, dict[str, Axes]]:
    figure, axes = drawing.panels(list(_METRICS.values()), 4, (1.7, row_inches * len(names) + 0.1), (0.35, 0))
    for panel in axes.values():
        panel.set(yticks=[], ylim=(len(names) - 0.3, -0.6), axisbelow=True)
        panel.locator_params(axis="x", nbins=3)
        panel.grid(axis="x", color=drawing.PALE, linewidth=0.5)
    drawing.name_rows(axes[0], names)
    axes[0].tick_params(axis="y", length=0)
    for panel in (axes[2], axes[3]):
        panel.update_datalim([(0, 0), (1, 0)])
    return figure, dict(zip(_METRICS, axes.values(), strict=True))


def scenario_map(experiment: Experiment) -> Plot | None:
    table = experiment.tables["method_by_scenario"].drop_nulls("rmsd")
    places = table.select("scenario", "variant").unique()
    if len(places) < 2:
        return None
    by_variant = len(places) <= _MOST_VARIANT_ROWS
    names = [place(*row) if by_variant else row[0] for row in table.select("scenario", "variant").rows()]
    means = (
        table.with_columns(name=pl.Series(names))
        .group_by("name", "label")
        .agg(pl.col("rmsd", "null_rmsd").mean(), pl.col("scored").sum(), variants=pl.len())
        .with_columns(pl.col("scored") / pl.col("variants").max().over("name"))
    )
    rows, labels = in_order(names)[:_MOST_SCENARIO_ROWS], experiment.among(table["label"])
    rmsd, null, scored = (
        matrix(means, each, ("name", rows), ("label", labels)) for each in ("rmsd", "null_rmsd", "scored")
    )
    scale = ScalarMappable(Normalize(-3, 3), "RdBu_r")
    ratios = np.maximum(rmsd, 1e-9) / np.maximum(null, 1e-9)
    figure = _named_map(np.log2(ratios), rows, labels, scale, drawing.printed(rmsd, 3))
    partial = np.argwhere(scored < 0.999)
    figure.axes[0].scatter(partial[:, 1] + 0.42, partial[:, 0] - 0.25, 10, "white", edgecolors=INK, linewidths=0.6)
    drawing.colour_bar(figure, scale, "RMSD ÷ null's", {-3: "≤ 1/8", 0: "1", 3: "≥ 8"})
    caption = (
        f"RMSD in each scenario{'' if by_variant else ', averaged over its grid'}. Blue is better than guessing the"
        " mean composition and red is worse. A hatched cell has no result, and a dot marks a partial one."
    )
    return Plot("scenario-map", "Where each method fails", caption, figure)


def cell_type_errors(experiment: Experiment) -> Plot | None:
    means = experiment.tables["error_by_cell_type"].group_by("cell_type", "label").agg(value=pl.mean("rmsd"))
    scale = ScalarMappable(Normalize(0, means.select(pl.max("value")).item() or 1), "YlOrBr")
    caption = "Across samples, averaged over the scenarios in which the method has a result for the type."
    return _cell_type_map(experiment, means, "RMSD", caption, scale, 3)


def cell_type_correlations(experiment: Experiment) -> Plot | None:
    # Where any method has an r the truth varies, so that a run without one has a constant estimate.
    varies = pl.col("runs_with_r").max().over("scenario", "variant", "cell_type") > 0
    value = (pl.col("pearson").fill_null(0) * pl.col("runs_with_r") / pl.col("runs")).mean()
    means = experiment.tables["error_by_cell_type"].filter(varies).group_by("cell_type", "label").agg(value=value)
    caption = "Across samples, averaged over scenarios. A constant estimate counts as 0."
    return _cell_type_map(experiment, means, "Pearson r", caption, drawing.correlation_scale(), 2)


def _cell_type_map(
    experiment: Experiment, means: pl.DataFrame, name: str, caption: str, scale: ScalarMappable, decimals: int
) -> Plot | None:
    means = means.drop_nulls()
    if means.is_empty():
        return None
    # Each tissue's types stay together.
    scenarios = experiment.tables["error_by_cell_type"].join(means, "cell_type", "semi", maintain_order="left")
    types = list(
        dict.fromkeys(name for each in scenarios.partition_by("scenario") for name in in_order(each["cell_type"]))
    )
    types, labels = types[:MOST_TYPES], experiment.among(means["label"])
    values = matrix(means, "value", ("cell_type", types), ("label", labels))
    figure = _named_map(values, types, labels, scale, drawing.printed(values, decimals))
    drawing.colour_bar(figure, scale, name)
    return Plot(f"cell-type-{name.split()[0].lower()}", f"{name} by cell type", caption, figure)


def composition_map(experiment: Experiment, scenario: str, variant: str) -> Plot | None:
    table = experiment.tables["composition"].filter(pl.col("output") != "score", scenario=scenario, variant=variant)
    table = table.drop_nulls("mean")
    if table["label"].n_unique() < 2:
        return None
    types, labels = in_order(table["cell_type"])[:MOST_TYPES], experiment.among(table["label"])
    values = matrix(table, "mean", ("cell_type", types), ("label", labels))
    scale = ScalarMappable(Normalize(0, float(np.nanmax(values, initial=1e-3))), "Blues")
    figure = _named_map(values, types, labels, scale, drawing.printed(values, 3))
    drawing.colour_bar(figure, scale, "Mean share")
    caption = "Each type's mean share of the samples. The composition table says which are cell shares and which RNA."
    return Plot("composition", "Composition by method", caption, figure)


def agreement_map(experiment: Experiment) -> Plot | None:
    means = experiment.tables["agreement"].group_by("label", "other").agg(pl.col("type_r").mean()).drop_nulls()
    if means.is_empty():
        return None
    labels = experiment.among([*means["label"], *means["other"]])
    values = matrix(means, "type_r", ("label", labels), ("other", labels))
    values, scale = np.fmax(values, values.T), drawing.correlation_scale()
    figure = _named_map(values, labels, labels, scale, drawing.printed(values, 2))
    drawing.colour_bar(figure, scale, "Mean per-type r")
    caption = "On the samples without a truth. Methods that share a reference can agree and all be wrong."
    return Plot("agreement", "Agreement between methods", caption, figure)


def _named_map(
    values: Floats, rows: list[str], columns: list[str], scale: ScalarMappable, texts: list[list[str]]
) -> Figure:
    room = float(np.clip(7.8 / len(columns), 0.2, 0.75))
    figure, axes = drawing.single_panel(room * len(columns), 0.21 * len(rows))
    drawing.heat_map(axes, values, scale, texts if room >= 0.36 else ())
    drawing.name_rows(axes, rows, 5)
    drawing.name_columns(axes, columns, room)
    return figure


def published_against_ours(experiment: Experiment) -> Plot | None:
    table = experiment.tables["published"].drop_nulls("ours")
    if table.is_empty():
        return None
    groups = table.sort("metric").partition_by("metric")
    figure, axes = drawing.panels([SCORE_NAMES[group["metric"][0]] for group in groups], 3, (2.3, 2.3), (0.7, 0.5))
    styles = drawing.method_styles(experiment.foremost(table["label"]))
    for panel, group in zip(axes.values(), groups, strict=True):
        both = group.select("published", "ours").to_numpy()
        panel.plot(*[[min(both.min(), 0), both.max()]] * 2, color=drawing.PALE, linewidth=1)
        for (label, real), points in group.group_by("label", pl.col("stand_in").is_null(), maintain_order=True):
            (line,) = panel.plot(points["published"], points["ours"], **styles[label])
            line.set(linestyle="", markersize=5, fillstyle="full" if real else "none")
        panel.set(xlabel="Published", ylabel="Ours")
    stand_in = {"(stand-in data)": Line2D([], [], color=INK, marker="o", linestyle="", fillstyle="none")}
    drawing.legend(figure, drawing.method_legend(styles) | (stand_in if table["stand_in"].count() else {}))
    caption = "Points on the diagonal agree with the paper. The table of published figures names each point."
    return Plot("published", "Ours beside the published figures", caption, figure)
