"""What all figures share: the style, grids of panels, legends, heat maps and saving."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from deconvdb.arrays import Floats
from deconvdb.report.colours import Colours
from deconvdb.report.formats import display

INK, GREY, PALE = "#222222", "#777777", "#DDDDDD"
MOST_PRINTED_TYPES = 10
"""A matrix of more cell types than this has no room for numbers."""
_LINE_INCHES = 0.15
_CHARACTERS_PER_INCH = 14
_MOST_PRINTED_CELLS = 500

# Paul Tol's muted colours, so that no method looks like one of the first cell types.
_MARKS = (
    *(("#000000", "o"), ("#CC6677", "s"), ("#44AA99", "^"), ("#332288", "D")),
    *(("#999933", "v"), ("#AA4499", "P"), ("#117733", "X")),
    *(("#88CCEE", "<"), ("#882255", ">"), ("#DDCC77", "*")),
)

_STYLE = {
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "axes.titlesize": 8.5,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "xtick.major.size": 2,
    "ytick.major.size": 2,
    "legend.frameon": False,
    "figure.dpi": 150,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "deconvdb",
}
_OPTIONS: dict[str, dict[str, Any]] = {"svg": {"metadata": {"Date": None}}}


class Plot(NamedTuple):
    name: str
    """The start of its file's name."""
    title: str
    caption: str
    figure: Figure


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and saved inside this, whatever the user's own matplotlib settings."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def encode(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    """The figure in each format, cropped to its content, which is measured once."""
    for axis in chain.from_iterable((axes.xaxis, axes.yaxis) for axes in figure.axes):
        # An axis with nothing on it would still be laid out three times.
        axis.set_visible(bool(axis.get_label_text()) or len(axis.get_majorticklocs()) > 0)
    box = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()).padded(0.08)
    files = {}
    for format in formats:
        buffer = io.BytesIO()
        figure.savefig(buffer, format=format, bbox_inches=box, **_OPTIONS.get(format, {}))
        files[format] = buffer.getvalue()
    return files


def wrapped(text: str, inches: float, lines: int = 3) -> str:
    """A name on lines of this width. One that is too long loses its middle: labels often differ at their ends."""
    width = max(int(inches * _CHARACTERS_PER_INCH), 4)
    parts = textwrap.wrap(display(text), width)
    if len(parts) > lines:
        text, half = display(text), (width * lines - 1) // 2
        parts = textwrap.wrap(text if len(text) <= width * lines else f"{text[:half]}…{text[-half:]}", width)
    return "\n".join(parts)


def panels(
    titles: Sequence[str | None], columns: int, size: tuple[float, float], gap: tuple[float, float] = (0.2, 0.2)
) -> tuple[Figure, dict[int, Axes]]:
    """A grid filled by rows, with the panels by position; None leaves a place empty. Sizes are in inches.

    Panels have a fixed size and labels spill over the figure's edge, which saving crops to. That is several
    times quicker than a layout engine, and long names never squeeze a panel.
    """
    columns = min(columns, len(titles))
    texts = [wrapped(title or "", size[0] + 0.7 * gap[0] if columns > 1 else max(size[0], 3)) for title in titles]
    rows = [texts[start : start + columns] for start in range(0, len(texts), columns)]
    heads = [_LINE_INCHES * max(len(text.splitlines()) for text in row) for row in rows]
    bottoms = np.cumsum([size[1], *(size[1] + gap[1] + head for head in heads[1:])])
    width, height = columns * (size[0] + gap[0]) - gap[0], bottoms[-1]
    figure, axes = Figure(figsize=(width, height)), {}
    for place, title in enumerate(titles):
        if title is not None:
            row, column = divmod(place, columns)
            left, bottom = column * (size[0] + gap[0]) / width, 1 - bottoms[row] / height
            axes[place] = figure.add_axes((left, bottom, size[0] / width, size[1] / height), title=texts[place])
    return figure, axes


def single_panel(width: float, height: float) -> tuple[Figure, Axes]:
    figure, axes = panels([""], 1, (width, height))
    return figure, axes[0]


def round_ticks(low: float, high: float, most: int = 3) -> list[float]:
    ticks = MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    return [round(float(tick), 12) for tick in ticks if low <= tick <= high]


def name_rows(axes: Axes, names: Sequence[str], inches: float = 3.2) -> None:
    axes.set_yticks(range(len(names)), [wrapped(name, inches, 1) for name in names])


def name_columns(axes: Axes, names: Sequence[str], room: float, inches: float = 2.8) -> None:
    """Names under columns that are each `room` inches wide, turned if they do not fit."""
    texts = [wrapped(name, inches, 1) for name in names]
    if all(len(left) + len(right) <= 2 * room * _CHARACTERS_PER_INCH for left, right in pairwise(texts)):
        axes.set_xticks(range(len(names)), texts)
    else:
        angle = 45 if room >= 0.19 else 90
        axes.set_xticks(range(len(names)), texts, rotation=angle, ha="right", va="center", rotation_mode="anchor")
        axes.tick_params(axis="x", pad=5)


def legend(figure: Figure, entries: dict[str, Artist], gap: float = 0.15) -> None:
    """`gap` inches to the right of the panels, in as many columns as their height asks for."""
    width, height = figure.get_size_inches()
    figure.legend(
        list(entries.values()),
        [wrapped(name, 2.2, 2) for name in entries],
        loc="upper left",
        bbox_to_anchor=(1 + gap / width, 1),
        borderaxespad=0,
        borderpad=0,
        handlelength=1.3,
        labelspacing=0.3,
        columnspacing=1,
        ncols=math.ceil(len(entries) / max(height / 0.13, 14)),
    )


def swatches(cell_types: Sequence[str], colours: Colours) -> dict[str, Artist]:
    return {name: Patch(color=colours[name]) for name in cell_types}


def method_styles(labels: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Line styles. The first few labels get a colour and a marker each, and the rest lie behind them in grey."""
    marked = [{"color": colour, "marker": marker, "markersize": 3.5, "linewidth": 1.1} for colour, marker in _MARKS]
    plain = {"color": "#C4C4C4", "marker": ".", "markersize": 2, "linewidth": 0.6, "zorder": 1}
    # By name, not by rank, so that the same methods look the same in every figure.
    styles = dict(zip(sorted(labels[: len(marked)]), marked, strict=False))
    return {label: styles.get(label, plain) for label in labels}


def method_legend(styles: dict[str, dict[str, Any]]) -> dict[str, Artist]:
    names = list(styles)
    if len(names) > len(_MARKS) + 1:
        names[len(_MARKS) :] = [f"({len(names) - len(_MARKS)} others)"]
    return {name: Line2D([], [], **style) for name, style in zip(names, styles.values(), strict=False)}


def correlation_scale() -> ScalarMappable:
    return ScalarMappable(Normalize(-1, 1), "RdBu")


def colour_bar(figure: Figure, scale: ScalarMappable, label: str, ticks: dict[float, str] | None = None) -> None:
    width, height = figure.get_size_inches()
    length = min(max(height, 1.0), 1.6) / height
    bar = figure.colorbar(scale, cax=figure.add_axes((1 + 0.15 / width, 1 - length, 0.12 / width, length)), label=label)
    bar.outline.set_visible(False)
    if ticks:
        bar.set_ticks(list(ticks), labels=list(ticks.values()))


def heat_map(axes: Axes, values: Floats, scale: ScalarMappable, texts: Sequence[Sequence[str]] = ()) -> None:
    """Rows x columns, with NaN hatched. `texts` are printed in the cells of a map that is small enough."""
    colours = scale.to_rgba(np.ma.masked_invalid(values))
    axes.imshow(colours, aspect="auto", interpolation="none")
    if np.isnan(values).any():
        axes.patch.set(hatch="////", hatchcolor=PALE)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if values.size <= _MOST_PRINTED_CELLS:
        dark = (colours[..., :3] @ [0.3, 0.59, 0.11] < 0.5) & np.isfinite(values)
        for row, line in enumerate(texts):
            for column, text in enumerate(line):
                ink = "white" if dark[row, column] else INK
                axes.text(column, row, text, ha="center", va="center", size=7, color=ink, in_layout=False)


def matrices(
    titles: Sequence[str], rows: Sequence[str], columns: Sequence[str], axis_labels: tuple[str, str]
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, all with the same named rows and columns. `axis_labels` are for rows, then columns."""
    cell = float(np.clip(3.4 / max(len(rows), len(columns)), 0.15, 0.36))
    size = (cell * len(columns), cell * len(rows))
    across = max(1, min(int(9.3 // (size[0] + 0.3)), 3 if len(titles) > 4 else 4))
    across = math.ceil(len(titles) / math.ceil(len(titles) / across))
    figure, axes = panels(titles, across, size, (0.3, 0.2))
    for place, panel in axes.items():
        panel.set(xticks=[], yticks=[], xlim=(-0.5, len(columns) - 0.5), ylim=(len(rows) - 0.5, -0.5))
        if place % across == 0:
            name_rows(panel, rows)
            panel.set_ylabel(axis_labels[0])
        if place + across not in axes:
            name_columns(panel, columns, cell)
            panel.set_xlabel(axis_labels[1])
    return figure, list(axes.values())


def printed(values: Floats, decimals: int) -> list[list[str]]:
    return [
        [f"{round(value, decimals) + 0:.{decimals}f}" if np.isfinite(value) else "" for value in row] for row in values
    ]
