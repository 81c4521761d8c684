"""Stacked bars of the cell types in each sample."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from deconvdb.arrays import Floats, Index, Names
from deconvdb.errors import InputError
from deconvdb.report.colours import Colours, assign_colours
from deconvdb.report.drawing import GREY, encode, legend, name_columns, panels, styled, swatches

FORMATS = ("png", "svg", "pdf")
_MOST_APART = 60
_MISSING = {"facecolor": "white", "edgecolor": GREY, "hatch": "////", "linewidth": 0}


def plot_shares(
    samples: Sequence[str] | Names,
    cell_types: Sequence[str] | Names,
    values: Floats,
    path: str | os.PathLike[str],
    label: str,
) -> None:
    """Save one bar a sample, in the format of the path's extension.

    `values` is types x samples, with a column of NaN where a sample has no estimate. `label` says what they are.
    """
    path, names = Path(path), [str(name) for name in cell_types]
    format = path.suffix.lower().removeprefix(".")
    if format not in FORMATS:
        raise InputError(f"Cannot tell the format of the plot {str(path)!r}. End its name in .png, .svg or .pdf.")
    with styled():
        figure = stacked_bars([str(name) for name in samples], names, [("", values)], assign_colours([names]), label)
        content = encode(figure, [format])[format]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write the plot {str(path)!r}: {error.strerror}.") from error


def stacked_bars(
    samples: Sequence[str],
    cell_types: Sequence[str],
    layers: Sequence[tuple[str, Floats]],
    colours: Colours,
    label: str,
    most_named: int = _MOST_APART,
) -> Figure:
    """A panel for each titled matrix of types x samples, one above the other.

    Up to `most_named` samples keep their order and their names. More are sorted by the first panel's composition.
    """
    named = len(samples) <= most_named
    order = np.arange(len(samples)) if named else _by_composition(layers[0][1])
    width = float(np.clip(0.4 * len(samples), 0.8, 8.4))
    figure, axes = panels([title for title, _ in layers], 1, (width, 3.0 if len(layers) == 1 else 1.05), (0, 0.12))
    stacked = np.nan_to_num([values for _, values in layers])
    low, high = np.minimum(stacked, 0).sum(axis=1).min(), np.maximum(stacked, 0).sum(axis=1).max()
    high = high if high > low else 1.0
    entries: dict[str, Artist] = swatches(cell_types[::-1], colours)
    for panel, (_, values) in zip(axes.values(), layers, strict=True):
        _stack(panel, values[:, order], [colours[name] for name in cell_types], low, high)
        panel.set(xticks=[], ylabel=label)
        if np.isnan(values).all(axis=0).any():
            entries["(no value)"] = Patch(**_MISSING)  # type: ignore[arg-type]
    if named:
        name_columns(panel, samples, width / len(samples))
    else:
        panel.set_xlabel(f"{len(samples):,} samples, sorted by their largest cell type")
    legend(figure, entries)
    return figure


def _by_composition(values: Floats) -> Index:
    filled = np.nan_to_num(values)
    return np.lexsort((-filled.max(axis=0), filled.argmax(axis=0), np.isnan(values).all(axis=0)))


def _stack(axes: Axes, values: Floats, colours: Sequence[str], low: float, high: float) -> None:
    """Negative scores stack downwards. Each type is one polygon, however many samples there are."""
    count = values.shape[1]
    edges = np.arange(count + 1) - 0.5
    steps = np.pad(np.nan_to_num(values), ((0, 0), (0, 1)))
    for side in filter(np.any, (np.maximum(steps, 0), np.minimum(steps, 0))):
        axes.stackplot(edges, side, colors=colours, step="post", linewidth=0, antialiased=False, rasterized=count > 500)
    if (missing := np.isnan(values).all(axis=0)).any():
        axes.fill_between(edges, low, np.where(np.append(missing, False), high, low), step="post", **_MISSING)  # type: ignore[arg-type]
    if count <= _MOST_APART:
        axes.vlines(edges[1:-1], low, high, color="white", linewidth=1)
    axes.set(xlim=edges[[0, -1]], ylim=(low, high * 1.001))
