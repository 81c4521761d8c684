"""Tables that describe methods and settings, for the command line and for the docs."""

import json
from importlib.resources import files
from typing import Any

from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import params_schema
from deconvdb.interface.registry import find_method, method_names

Table = tuple[list[str], list[list[Any]]]

_REFERENCES = {"cells": "cells", "signature": "signature", "markers": "markers", "none": "no reference"}
_RETURNS = {"cell": "cell shares", "rna": "RNA shares", "score": "scores", "signature": "shares, as the signature"}


def method_table() -> Table:
    """`agreement` is the largest absolute difference from the original program over the recorded cases."""
    agreement = json.loads((files("deconvdb") / "agreement.json").read_text(encoding="utf-8"))
    rows = [
        [name, needs_of(method), _RETURNS[method.output], agreement.get(name), method.summary]
        for name, method in ((name, find_method(name)) for name in method_names())
    ]
    return ["name", "needs", "returns", "agreement", "summary"], rows


def needs_of(method: Method) -> str:
    needs = method.needs
    parts = [_REFERENCES[needs.reference]]
    parts += [
        f"{count}+ {what}" for count, what in ((needs.subjects, "donors"), (needs.samples, "samples")) if count > 1
    ]
    return ", ".join(parts + ([] if needs.units == Needs().units else [" or ".join(needs.units)]))


def returns_of(method: Method) -> str:
    return _RETURNS[method.output]


def settings_table(settings: type) -> Table:
    rows = [
        [
            name,
            _values(schema),
            json.dumps(schema["default"]) if "default" in schema else "required",
            schema.get("description", ""),
        ]
        for name, schema in params_schema(settings)["properties"].items()
    ]
    return ["name", "values", "default", "meaning"], rows


def _values(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(_values(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return ", ".join(map(json.dumps, schema["enum"]))
    return {"array": "list", "string": "text"}.get(schema["type"], schema["type"])
