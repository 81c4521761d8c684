"""One colour for each cell type."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

# Okabe and Ito's seven. Each further colour is the farthest in CIELAB from all before it, taking the worst of normal
# vision and simulated deuteranopia, protanopia and tritanopia.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#442200", "#113344", "#AADD88"),
    *("#441177", "#885533", "#9988FF", "#00EEBB", "#992277", "#999955", "#DDCCEE", "#446655", "#4444AA", "#993300"),
    *("#DDBB55", "#551122", "#EE7788", "#773333", "#AAAACC", "#441155", "#BB6633", "#AA5588", "#882288", "#7788DD"),
)

Colours = dict[str, str]


def assign_colours(groups: Iterable[Sequence[str]]) -> Colours:
    """A type has one colour in every group. Types that share a group differ, until the palette runs out.

    Types that never meet may share a colour, so that each tissue gets the most distinct ones.
    """
    neighbours: dict[str, set[str]] = defaultdict(set)
    for group in groups:
        for name in group:
            neighbours[name].update(group)
    colours: Colours = {}
    for name, others in neighbours.items():
        colours[name] = min(PALETTE, key=[colours.get(other) for other in others].count)
    return colours
