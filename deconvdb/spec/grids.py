"""Grids: `{"grid": [...]}` in place of a setting, multiplied out into plain settings."""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from deconvdb.spec.document import Where

Point = dict[str, Any]
"""The value chosen on each axis, by the axis's name."""

# Keys that say nothing in the name of an axis.
_SILENT = ("simulate", "score", "params")


def is_grid(value: Any) -> bool:
    return isinstance(value, dict) and "grid" in value


def count_points(value: Any) -> int:
    """How many plain values this stands for, without listing them."""
    if is_grid(value):
        return sum(map(count_points, value["grid"]))
    if isinstance(value, dict | list):
        return math.prod(map(count_points, value.values() if isinstance(value, dict) else value))
    return 1


def expand(value: Any, where: Where = ()) -> Iterator[tuple[Any, Point]]:
    """Each plain value with its point. A grid inside a grid's value is part of the outer axis."""
    if is_grid(value):
        axis = ".".join(str(step) for at, step in enumerate(where) if at or step not in _SILENT) or str(where[-1])
        for option in value["grid"]:
            yield from ((each, {axis: each}) for each, _ in expand(option, where))
    elif isinstance(value, dict | list):
        keys = list(value) if isinstance(value, dict) else list(range(len(value)))
        for choice in product(*(expand(value[key], (*where, key)) for key in keys)):
            values = [each for each, _ in choice]
            point = {axis: each for _, chosen in choice for axis, each in chosen.items()}
            yield (dict(zip(keys, values, strict=True)) if isinstance(value, dict) else values), point
    else:
        yield value, {}


def describe(settings: Mapping[str, Any]) -> str:
    """Settings as a label: `depth=1000, variation=small`, whatever the order in which they were written."""

    def text(value: Any) -> str:
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        return (
            value
            if isinstance(value, str)
            else json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
        )

    return ", ".join(f"{name}={text(value)}" for name, value in sorted(settings.items()))
