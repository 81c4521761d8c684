"""A method's parameters: declared once as a dataclass, from which validation and the docs derive."""

import types
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}


def param(default: Any, description: str, **bounds: Any) -> Any:
    """A field of a parameter dataclass. `bounds` are JSON Schema keywords, such as `minimum=0`.

    The annotation may be bool, int, float, str, a Literal, `tuple[X, ...]`, `dict[str, X]` or a union of
    these and None. Values arrive as JSON gives them, except that a list becomes a tuple.
    """
    return field(default=default, metadata={"description": description, **bounds})


@dataclass(frozen=True)
class NoParams:
    """For a method without parameters."""


@cache
def params_schema(params: type) -> dict[str, Any]:
    """The JSON Schema of a parameter dataclass."""
    hints = get_type_hints(params)
    properties = {
        each.name: {**_schema_of(hints[each.name]), **each.metadata, "default": each.default} for each in fields(params)
    }
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _schema_of(annotation: Any) -> dict[str, Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": _schema_of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema_of(arguments[1])}
    if origin in (Union, types.UnionType):
        return {"anyOf": [_schema_of(argument) for argument in arguments]}
    return {"type": _JSON_TYPES[annotation]}
