"""Heat maps of the marker genes that the methods used."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from scipy.cluster.hierarchy import leaves_list, linkage

from deconvdb.arrays import Floats, Index
from deconvdb.report import drawing
from deconvdb.report.colours import Colours
from deconvdb.report.drawing import Plot
from deconvdb.report.evidence import Detail, in_order, matrix

_MOST_NAMED_GENES = 60
_FLOOR = 0.05
"""Added before the log, as a share of the gene's highest level, so that neither units nor zeros shape a map."""


class Signature(NamedTuple):
    label: str
    genes: list[str]
    cell_types: list[str]
    scores: Floats
    """Genes x types: log expression, standardised for each gene. Both axes are in clustered order."""

    @property
    def marked_types(self) -> list[str]:
        """For each gene, the type in which it is highest."""
        return [self.cell_types[at] for at in self.scores.argmax(axis=1)]


def signature_maps(detail: Detail, colours: Colours) -> list[Plot]:
    """For the best method that stored a signature, and the best reference-free one."""
    found: dict[bool, Signature] = {}
    for run in detail.runs:
        if run.variant == detail.variant and run.reference_free not in found:
            levels = detail.levels.filter(run_id=run.run_id)
            genes, types = (in_order(levels[axis]) for axis in ("gene", "cell_type"))
            values = np.fmax(matrix(levels, "value", ("gene", genes), ("cell_type", types)), 0)
            if types and len(varied := np.flatnonzero(np.ptp(values, axis=1) > 1e-9 * values.max(axis=1))) > 1:
                found[run.reference_free] = _clustered(run.label, [genes[at] for at in varied], types, values[varied])
    signatures = list(found.values())
    return [_expression(signatures), _correlation(signatures, colours)] if signatures else []


def _clustered(label: str, genes: list[str], types: list[str], values: Floats) -> Signature:
    logs = np.log(values / values.max(axis=1, keepdims=True) + _FLOOR)
    scores = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    rows, columns = _leaves(scores), _leaves(scores.T)
    return Signature(label, [genes[at] for at in rows], [types[at] for at in columns], scores[np.ix_(rows, columns)])


def _leaves(points: Floats) -> Index:
    return leaves_list(linkage(points, "average"))


def _expression(signatures: list[Signature]) -> Plot:
    genes = max(len(each.genes) for each in signatures)
    named = genes <= _MOST_NAMED_GENES
    height = 0.19 * max(len(each.cell_types) for each in signatures)
    width = min(8.0, max(0.13 * genes, 3))
    figure, axes = drawing.panels([each.label for each in signatures], 1, (width, height), (0, 1.0 if named else 0.3))
    limit = max(np.abs(each.scores).max() for each in signatures)
    scale = ScalarMappable(Normalize(-limit, limit), "PuOr_r")
    for panel, each in zip(axes.values(), signatures, strict=True):
        drawing.heat_map(panel, each.scores.T, scale)
        drawing.name_rows(panel, each.cell_types)
        panel.set_xticks([])
        if named:
            # Plain text is several times quicker than a tick for each gene.
            for at, gene in enumerate(each.genes):
                name = drawing.wrapped(gene, 1.2, 1) + " "
                panel.text(at, len(each.cell_types) - 0.5, name, rotation=90, ha="center", va="top", size=6.5)
        else:
            panel.set_xlabel(f"{len(each.genes)} genes")
    drawing.colour_bar(figure, scale, "z-score")
    caption = (
        "Each type's ten best marker genes, as log expression standardised by gene, with genes and types clustered."
        " A reference-free method's levels are regressed from the bulk."
    )
    return Plot("signature-expression", "Signature expression", caption, figure)


def _correlation(signatures: list[Signature], colours: Colours) -> Plot:
    figure, axes = drawing.panels([each.label for each in signatures], 2, (2.9, 2.9), (0.35, 0))
    scale = drawing.correlation_scale()
    for panel, each in zip(axes.values(), signatures, strict=True):
        drawing.heat_map(panel, np.asarray(np.corrcoef(each.scores)), scale)
        _mark_genes(panel, to_rgba_array([colours[name] for name in each.marked_types]))
    drawing.colour_bar(figure, scale, "Pearson r")
    marked = {name for each in signatures for name in each.marked_types}
    drawing.legend(figure, drawing.swatches([name for name in colours if name in marked], colours), gap=1.05)
    caption = (
        "Correlation between the marker genes, across types. The strip gives the type in which each gene is highest."
        " Distinct types make separate blocks; types whose blocks merge are hard to tell apart."
    )
    return Plot("signature-correlation", "Signature correlation", caption, figure)


def _mark_genes(axes: Axes, colours: Floats) -> None:
    """A strip of one colour a gene, to the left of a genes x genes map."""
    genes = len(colours)
    left, bottom = -0.5 - 0.06 * genes, genes - 0.5
    axes.imshow(colours[:, None], extent=(left, left + 0.04 * genes, bottom, -0.5), aspect="auto", interpolation="none")
    axes.set(xticks=[], yticks=[], xlim=(left, bottom), xlabel=f"{genes} genes")
