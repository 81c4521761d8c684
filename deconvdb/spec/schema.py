"""The JSON Schema of a spec, built from the settings' own declarations."""

from collections.abc import Iterable
from typing import Any

from deconvdb.interface.method import Method
from deconvdb.interface.params import params_schema
from deconvdb.spec.datasets import KINDS, Public
from deconvdb.spec.model import Published, Spec

Schema = dict[str, Any]

# Names, lists of things to run and remarks are not settings, so a grid cannot stand for them.
_FIXED = {"name", "description", "datasets", "scenarios", "methods", "published", "kind", "label", "time_limit"}
_ANNOTATIONS = ("description", "default")


def spec_schema(methods: Iterable[Method] = ()) -> Schema:
    """The schema, with the parameters of these methods. Editors get all built-in ones; a run, those it names."""
    definitions: dict[str, Schema] = {}
    declared = params_schema(Spec)
    schema = _with_grids(declared, "spec", definitions)
    schema["properties"] |= {
        "$schema": {"type": "string"},
        "datasets": {**declared["properties"]["datasets"], "additionalProperties": _dataset(definitions)},
    }
    definitions["method"]["allOf"] = [
        {
            "if": {
                "required": ["method"],
                "properties": {"method": _names(method.name), "file": False, "command": False, "estimates": False},
            },
            "then": {"properties": {"params": _params(method, definitions)}},
        }
        for method in methods
    ] or [{}]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "deconvdb spec", **schema, "$defs": definitions}


def method_params_schema(method: Method) -> Schema:
    """The schema of one method's `params`, grids included."""
    definitions: dict[str, Schema] = {}
    return {**_params(method, definitions), "$defs": definitions}


def _names(name: str) -> Schema:
    return {"anyOf": [{"const": name}, {"type": "object", "properties": {"grid": {"contains": {"const": name}}}}]}


def _params(method: Method, definitions: dict[str, Schema]) -> Schema:
    declared = {"anyOf": [params_schema(method.params), {"type": "null"}]}
    return _setting(declared, f"params.{len(definitions)}", definitions)


def _dataset(definitions: dict[str, Schema]) -> Schema:
    by_kind = [
        {
            "if": {"required": ["kind"], "properties": {"kind": {"const": kind}}},
            "then": _with_grids(params_schema(entry), f"dataset.{kind}", definitions),
        }
        for kind, entry in KINDS.items()
    ]
    return {
        "type": "object",
        "if": {"required": ["id"]},
        "then": _with_grids(params_schema(Public), "dataset.public", definitions),
        "else": {"required": ["kind"], "properties": {"kind": {"enum": list(KINDS)}}, "allOf": by_kind},
    }


def _with_grids(schema: Schema, name: str, definitions: dict[str, Schema]) -> Schema:
    """The schema with a grid allowed for each setting inside it."""
    schema = dict(schema)
    if "anyOf" in schema:
        schema["anyOf"] = [_with_grids(each, f"{name}.{at}", definitions) for at, each in enumerate(schema["anyOf"])]
    if "items" in schema:
        schema["items"] = _with_grids(schema["items"], name, definitions)
    if schema.get("additionalProperties"):
        schema["additionalProperties"] = _setting(schema["additionalProperties"], f"{name}.value", definitions)
    properties = schema.get("properties", {})
    is_method = "command" in properties and "estimates" in properties
    name = "method" if is_method else name
    if properties and schema != params_schema(Published):
        schema["properties"] = {
            key: (_with_grids if key in _FIXED else _setting)(each, f"{name}.{key}", definitions)
            for key, each in properties.items()
        }
    if is_method:
        definitions.setdefault(name, schema)
        return {"$ref": f"#/$defs/{name}"}
    return schema


def _setting(schema: Schema, name: str, definitions: dict[str, Schema]) -> Schema:
    reference = {"$ref": f"#/$defs/{name}"}
    options = {"type": "array", "minItems": 1, "uniqueItems": True, "items": reference}
    value = {key: each for key, each in schema.items() if key not in _ANNOTATIONS}
    definitions[name] = {
        "if": {"type": "object", "required": ["grid"]},
        "then": {"properties": {"grid": options}, "additionalProperties": False},
        "else": _with_grids(value, name, definitions),
    }
    return reference | {key: schema[key] for key in _ANNOTATIONS if key in schema}
