"""Figures of one scenario's samples. Each is None where it has nothing to show."""

import math
from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from deconvdb.arrays import Floats, Index
from deconvdb.report import drawing
from deconvdb.report.colours import Colours
from deconvdb.report.drawing import GREY, INK, PALE, Plot
from deconvdb.report.evidence import TRUTHS, Detail, Run
from deconvdb.report.formats import display
from deconvdb.report.shares import stacked_bars
from deconvdb.scoring.metrics import Pairs, pearson, rmsd

_MOST_POINTS = 2000
_MOST_SAMPLES = 100


def estimated_against_true(detail: Detail, colours: Colours) -> Plot | None:
    runs = {(run.label, run.variant): run for run in detail.runs if run.basis}
    if not runs:
        return None
    labels = list(dict.fromkeys(label for label, _ in runs))
    # Methods go across, in bands that have one row for each variant.
    across = math.ceil(len(labels) / math.ceil(len(labels) / 7))
    bands = [labels[start : start + across] for start in range(0, len(labels), across)]
    rows = [(band, variant) for band in bands for variant in detail.variants]
    places = [(band[at], variant) if at < len(band) else None for band, variant in rows for at in range(across)]
    titles = [None if key is None else key[0] if key[1] == detail.variants[0] else "" for key in places]
    side = min(1.7, 8.2 / across)
    figure, axes = drawing.panels(titles, across, (side, side), (0.13, 0.13))
    shares = [run for run in runs.values() if run.output != "score"]
    values = [*(run.truth for run in runs.values()), *(run.estimate[np.isfinite(run.truth)] for run in shares)]
    top = 1.03 * max(float(np.nanmax(each, initial=0.05)) for each in values)
    bottom = min(float(np.nanmin(each, initial=0)) for each in values) - 0.03 * top
    ticks = drawing.round_ticks(0, 0.98 * top)
    palette = to_rgba_array([colours[name] for name in detail.cell_types], alpha=0.8)
    for at, panel in axes.items():
        label, variant = places[at] or ("", "")
        panel.set(xlim=(bottom, top), ylim=(bottom, top), xticks=[], yticks=[])
        if at + across not in axes:
            panel.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            panel.set_xlabel("True share")
        if at % across == 0:
            panel.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
            panel.set_ylabel(f"{drawing.wrapped(variant, side + 0.1)}\nEstimate".strip())
        if run := runs.get((label, variant)):
            _scatter(panel, run, palette, top)
        else:
            panel.text(top / 2, top / 2, "no result", ha="center", color=GREY)
    drawing.legend(figure, drawing.swatches(_names(detail, _present(run.truth for run in runs.values())), colours))
    caption = f"Each point is one type in one sample, against {next(iter(runs.values())).truth_name}; r is pooled."
    if len(shares) < len(runs):
        caption += " Scores have no scale, and are stretched to fill their panel."
    return Plot("estimated-against-true", "Estimated against true", caption, figure)


def _scatter(axes: Axes, run: Run, palette: Floats, top: float) -> None:
    # Shuffled, so that no type hides the others.
    points = np.random.default_rng(0).permutation(np.argwhere(np.isfinite(run.truth + run.estimate)))
    types, samples = points[:_MOST_POINTS].T
    values = run.estimate[types, samples]
    if run.output == "score":
        values = 0.8 * top * _unit_range(values)
    else:
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.5, zorder=0)
    size = 14 if len(values) < 100 else 6 if len(values) < 600 else 3
    true = run.truth[types, samples]
    axes.scatter(true, values, size, palette[types], linewidths=0, rasterized=True)
    correlation = "r undefined" if run.pearson is None else f"r {run.pearson:.3f}"
    summary = f"{correlation}\n" + ("scores" if run.rmsd is None else f"RMSD {display(run.rmsd)}")
    upper_left, lower_right = (true < top / 2) & (values > 0.8 * top), (true > top / 2) & (values < 0.2 * top)
    corner = (0.99, 0.02, "right", "bottom") if upper_left.sum() > lower_right.sum() else (0.04, 0.98, "left", "top")
    x, y, across, down = corner
    axes.text(x, y, summary, transform=axes.transAxes, ha=across, va=down, size=7, in_layout=False)


def _unit_range(values: Floats) -> Floats:
    return (values - values.min()) / (np.ptp(values) or 1) if values.size else values


def _present(matrices: Iterable[Floats]) -> Index:
    """The types that have a value in any of these."""
    return np.flatnonzero(np.any([np.isfinite(values).any(axis=1) for values in matrices], axis=0))


def _names(detail: Detail, types: Index) -> list[str]:
    return [detail.cell_types[at] for at in types]


def corrplot(detail: Detail) -> Plot | None:
    runs = [
        run for run in detail.featured(6 if len(detail.cell_types) <= drawing.MOST_PRINTED_TYPES else 4) if run.basis
    ]
    if not runs or len(runs[0].samples) < 3:
        return None
    true = _present(run.truth for run in runs)
    estimated = np.union1d(true, _present(np.where(run.estimate == 0, np.nan, run.estimate) for run in runs))
    titles = [run.label for run in runs]
    figure, axes = drawing.matrices(titles, _names(detail, estimated), _names(detail, true), ("Estimated", "True"))
    scale = drawing.correlation_scale()
    roomy = len(estimated) <= drawing.MOST_PRINTED_TYPES
    rows, columns = np.indices((len(estimated), len(true)))
    for panel, run in zip(axes, runs, strict=True):
        values = np.array([pearson(Pairs(run.estimate[at], run.truth[true])) for at in estimated])
        points = 72 * panel.get_position().width * figure.get_figwidth() / len(true)
        sizes = np.abs(np.nan_to_num(values)) * (0.94 * points) ** 2
        panel.scatter(
            columns, rows, sizes, scale.to_rgba(np.nan_to_num(values).ravel()), linewidths=0, rasterized=not roomy
        )
        panel.spines[:].set(visible=True, color=PALE)
        for row, column in np.argwhere((estimated[:, None] == true) & np.isfinite(values)):
            if roomy:
                ink = "white" if abs(values[row, column]) > 0.6 else INK
                text = f"{values[row, column]:.2f}"
                panel.text(column, row, text, ha="center", va="center", size=7, color=ink, in_layout=False)
    drawing.colour_bar(figure, scale, "Pearson r")
    caption = (
        "Every estimated type against every true type, across samples. A good method has a strong diagonal; shares sum"
        " to 1, so weak negative values beside it are expected. A constant estimate is blank."
    )
    return Plot("corrplot", "Corrplot", caption, figure)


def cell_signatures(detail: Detail, colours: Colours) -> Plot | None:
    runs = [run for run in detail.featured(3, shares_only=True) if run.basis]
    if not runs:
        return None
    types = _present(run.truth for run in runs)
    across = math.ceil(len(types) / math.ceil(len(types) / (3 if len(types) <= 9 else 5)))
    size = (min(2.5, 9 / across - 0.45), 1.35 if len(types) <= 9 else 0.95)
    figure, axes = drawing.panels(_names(detail, types), across, size, (0.52, 0.2))
    styles = drawing.method_styles([run.label for run in runs])
    for style in styles.values():
        style.update(linestyle="", markersize=3 if len(runs[0].samples) <= 30 else 2)
    for (at, panel), row in zip(axes.items(), types, strict=True):
        truth = runs[0].truth[row]
        order = np.argsort(truth, kind="stable")[: np.isfinite(truth).sum()]
        order = order[:: math.ceil(len(order) / _MOST_SAMPLES)]
        edges = np.arange(len(order) + 1) - 0.5
        panel.stairs(truth[order], edges, fill=True, color=colours[detail.cell_types[row]], alpha=0.55, linewidth=0)
        for line, run in enumerate(runs):
            style = styles[run.label]
            panel.plot(run.estimate[row, order], **style, zorder=5 - line, clip_on=False, in_layout=False)
            if np.isfinite(error := float(rmsd(Pairs(run.estimate[row], truth)))):
                where = (0.03 + 0.32 * line, 0.99)
                panel.text(*where, f"{error:.4f}", transform=panel.transAxes, va="top", size=7, color=style["color"])
        values = [truth, *(run.estimate[row] for run in runs)]
        top = 1.2 * np.nanmax(values, initial=1e-3)
        panel.set(
            xticks=[], xlim=edges[[0, -1]], ylim=(np.nanmin(values, initial=0), top), yticks=drawing.round_ticks(0, top)
        )
        if at + across not in axes:
            panel.set_xlabel("Samples")
    truth_key = {"(truth)": Line2D([], [], color="#BBBBBB", linewidth=6)}
    drawing.legend(figure, truth_key | drawing.method_legend(styles))
    caption = (
        "Each type's true share (filled) and the best methods' estimates (points), with samples sorted by the true"
        " share. The numbers are each method's RMSD for the type."
    )
    return Plot("cell-signature", "Cell-signature plot", caption, figure)


def bar_mixtures(detail: Detail, colours: Colours) -> Plot | None:
    runs = detail.featured(4, shares_only=True) or detail.featured(4)
    if not runs:
        return None
    layers = [
        (run.label if run.basis else f"{run.label}: {TRUTHS.get(run.output, 'scores')}", run.estimate) for run in runs
    ]
    if scored := next((run for run in runs if run.basis), None):
        layers.insert(0, (f"True {scored.truth_name}", scored.truth))
    types = _present(values for _, values in layers)
    if not types.size:
        return None
    label = "Score" if runs[0].output == "score" else "Share"
    layers = [(title, values[types]) for title, values in layers]
    figure = stacked_bars(runs[0].samples, _names(detail, types), layers, colours, label, most_named=24)
    caption = "The composition of each sample" + (", true and as the best methods estimate it." if scored else ".")
    return Plot("bar-mixture", "Bar-mixture plot", caption, figure)
