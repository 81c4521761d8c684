"""Check a document against a schema, and say what is wrong in the spec's own terms."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from deconvdb.errors import nearest, suggestion
from deconvdb.spec.document import SpecError, Where, shown

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_BOUNDS = {"minimum": "at least", "maximum": "at most", "exclusiveMinimum": "above", "exclusiveMaximum": "below"}


def check_document(document: Any, schema: dict[str, Any], where: Where = ()) -> None:
    """Raise a SpecError for the first fault, an unknown key before others: a misspelt key is also a missing one."""
    from jsonschema import Draft202012Validator

    faults = [fault for error in Draft202012Validator(schema).iter_errors(document) for fault in _causes(error)]
    if faults:
        fault = min(faults, key=lambda error: error.validator != "additionalProperties")
        key, problem = _explain(fault)
        raise SpecError((*where, *fault.absolute_path, *key), problem)


def _causes(error: "ValidationError") -> Iterator["ValidationError"]:
    """Of the alternatives that a value failed, follow the one that it was meant to be."""
    unmeant = {each.relative_schema_path[0] for each in _mismatches(error)}
    meant = [each for each in error.context if each.relative_schema_path[0] not in unmeant]
    if not meant:
        yield error
    for each in meant:
        yield from _causes(each)


def _mismatches(error: "ValidationError") -> list["ValidationError"]:
    return [each for each in error.context if each.validator in ("type", "enum") and not each.relative_path]


def _explain(error: "ValidationError") -> tuple[Where, str]:
    value: Any = error.instance
    schema: Any = error.schema
    if error.validator == "additionalProperties":
        known = schema.get("properties", {})
        key = next(key for key in value if key not in known)
        return (key,), f"{shown(key)} (set to {shown(value[key])}) is not a known key. {nearest(key, known)}"
    if error.validator == "required":
        return (), f"the key {shown(next(key for key in schema['required'] if key not in value))} is missing."
    if error.validator in _BOUNDS:
        return (), f"{shown(value)} must be {_BOUNDS[str(error.validator)]} {error.validator_value:,}."
    if error.validator == "uniqueItems":
        return (), f"{shown(value)} holds a value more than once."
    if error.validator in ("minItems", "minLength", "minProperties") and error.validator_value == 1:
        return (), f"{shown(value)} must not be empty."
    if error.validator not in ("type", "enum", "anyOf"):
        return (), f"{shown(value)} breaks the rule {error.validator} = {shown(error.validator_value)}."
    wanted: list[Any] = [each.schema for each in _mismatches(error) or [error]]
    names = [name for each in wanted for name in each.get("enum", ())]
    kinds = [*map(shown, names), *(_TYPES[each["type"]] for each in wanted if "type" in each)]
    hint = suggestion(value, names) if isinstance(value, str) else ""
    if isinstance(value, list):
        hint = 'To try several values, write {"grid": [...]}.'
    return (), f"{shown(value)} should be {' or '.join(dict.fromkeys(kinds))}. {hint}".strip()
