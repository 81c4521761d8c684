"""Marker genes from the expression profiles of the types."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Markers, Signature


@dataclass(frozen=True)
class Selection:
    """How markers are chosen. A gene can only mark the type in which it is highest.

    "ratio" ranks by the ratio to the next-highest type, "fold" by the ratio to the mean of the other types,
    and "all" keeps every expressed gene, in the order of "ratio".
    """

    by: Literal["ratio", "fold", "all"] = "ratio"
    per_type: int = 50


def select_markers(profiles: Signature, selection: Selection, floor: Floats | float = 0.0) -> Markers:
    """The best markers of each type, with their level in `profiles`.

    `floor`, one number or one a type, is added to the level in the other types, so that a few stray reads
    of a silent gene do not rank as a perfect marker.
    """
    values = profiles.values
    owner = values.argmax(axis=1)
    level = values[np.arange(len(values)), owner]
    if selection.by == "fold":
        others = (values.sum(axis=1) - level) / (values.shape[1] - 1)
    else:
        others = np.partition(values, -2, axis=1)[:, -2]
    others = others + np.broadcast_to(floor, values.shape[1])[owner]
    order = np.lexsort((-level, others / np.where(level > 0, level, 1), owner))
    order = order[level[order] > 0]
    markers = Markers(profiles.genes[order], profiles.cell_types[owner[order]], level[order])
    return markers if selection.by == "all" else markers.take(markers.ranks() <= selection.per_type)


def signature_genes(signature: Signature) -> Markers:
    """Every gene of a signature under the type in which it is highest, most specific first."""
    return select_markers(signature, Selection(by="all"))
