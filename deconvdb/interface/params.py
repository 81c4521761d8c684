"""Settings declared once, as a dataclass, from which validation, the JSON Schema and the docs derive."""

import types
from collections.abc import Callable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")

_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", type(None): "null"}


def param(default: Any, description: str, **bounds: Any) -> Any:
    """A field of a frozen settings dataclass. `bounds` are JSON Schema keywords, such as `minimum=0`.

    The annotation may be bool, int, float, str, a Literal, `tuple[X, ...]`, `dict[str, X]`, another such
    dataclass, or a union of these and None. A default of `...` makes the setting required.
    """
    metadata = {"description": description, **bounds}
    return field(metadata=metadata) if default is ... else field(default=default, metadata=metadata)


@dataclass(frozen=True)
class NoParams:
    """For a method without parameters."""


@cache
def params_schema(params: type) -> dict[str, Any]:
    """The JSON Schema of a settings dataclass."""
    properties, required = {}, []
    for each in fields(params):
        properties[each.name] = {**_schema_of(_hints(params)[each.name]), **each.metadata}
        if each.default is MISSING:
            required.append(each.name)
        else:
            properties[each.name]["default"] = to_json(each.default)
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return {**schema, "required": required} if required else schema


def from_json(params: type[T], values: Mapping[str, Any]) -> T:
    """The dataclass for JSON values that its schema accepts."""
    return params(**{name: _convert(_hints(params)[name], value) for name, value in values.items()})


def to_json(value: Any) -> Any:
    """Settings as plain JSON values, with every default filled in."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, Mapping):
        return {name: to_json(each) for name, each in value.items()}
    return [to_json(each) for each in value] if isinstance(value, tuple | list) else value


_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def _options(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, types.UnionType) else (annotation,)


def _schema_of(annotation: Any) -> dict[str, Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if len(_options(annotation)) > 1:
        return {"anyOf": [_schema_of(argument) for argument in arguments]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": _schema_of(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema_of(arguments[1])}
    if annotation is Any:
        return {}
    return params_schema(annotation) if annotation not in _JSON_TYPES else {"type": _JSON_TYPES[annotation]}


def _convert(annotation: Any, value: Any) -> Any:
    """Lists become tuples, objects dataclasses, and 2 and 2.0 whichever of the two is declared."""
    options = _options(annotation)
    for option in options:
        if isinstance(value, Mapping) and isinstance(option, type) and is_dataclass(option):
            return from_json(option, value)
        if isinstance(value, Mapping) and get_origin(option) is dict:
            return {name: _convert(get_args(option)[1], each) for name, each in value.items()}
        if isinstance(value, list | tuple) and get_origin(option) is tuple:
            return tuple(_convert(get_args(option)[0], each) for each in value)
    if type(value) in (int, float) and type(value) not in options:
        return next((number(value) for number in (int, float) if number in options), value)
    return value
