"""A spec as a JSON document: strict parsing, and paths into it for messages."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import Any

from deconvdb import limits
from deconvdb.errors import InputError

Where = tuple[str | int, ...]
"""Keys and positions that lead from the top of a document to a value."""


class SpecError(InputError):
    """A fault at one place of a spec."""

    def __init__(self, where: Where, problem: str) -> None:
        super().__init__(where, problem)
        self.where, self.problem = where, problem

    def __str__(self) -> str:
        return f"{json_path(self.where)}: {self.problem}"


def json_path(where: Where) -> str:
    return "$" + "".join(f".{step}" if str(step).isidentifier() else f"[{shown(step)}]" for step in where)


def shown(value: Any) -> str:
    """A value as the spec has it, cut to fit a message."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 80 else text[:77] + "..."


class _Object(dict[str, Any]):
    """A JSON object that remembers the keys that it was given twice."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]


def read_document(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(limits.SPEC_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the spec: {error.strerror}.") from error
    if len(content) > limits.SPEC_BYTES:
        raise InputError(f"A spec may have at most {limits.SPEC_BYTES:,} bytes.")
    try:
        return json.loads(content, object_pairs_hook=_Object)
    except json.JSONDecodeError as error:
        near = shown(error.doc[error.pos : error.pos + 30].partition("\n")[0])
        raise InputError(
            f"Not valid JSON at line {error.lineno}, column {error.colno}, near {near}: {error.msg}. JSON has"
            " straight double quotes, and neither comments nor trailing commas."
        ) from error
    except UnicodeDecodeError as error:
        raise InputError(f"The spec is not Unicode text (byte {error.start}). Save it as UTF-8.") from error
    except RecursionError as error:
        raise InputError(f"A spec may nest at most {limits.SPEC_DEPTH} levels deep.") from error
    except ValueError as error:
        raise InputError(f"Not valid JSON: {error}") from error


def plain(value: Any, where: Where = ()) -> Any:
    """The document in plain JSON types, with what JSON parsers let through refused: NaN, repeated keys."""
    if len(where) > limits.SPEC_DEPTH:
        raise SpecError(where, f"a spec may nest at most {limits.SPEC_DEPTH} levels deep.")
    if isinstance(value, dict):
        for key in getattr(value, "repeated", ()):
            raise SpecError((*where, key), f"the key {shown(key)} is given more than once.")
        return {plain(str(key), where): plain(each, (*where, key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each, (*where, at)) for at, each in enumerate(value)]
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return plain(value.tolist(), where)
    if (isinstance(value, float) and not math.isfinite(value)) or (isinstance(value, int) and abs(value) >= 2**63):
        raise SpecError(where, f"{shown(value)} is not a finite number of a usable size.")
    if isinstance(value, str) and ("\0" in value or value.encode(errors="replace").decode() != value):
        raise SpecError(where, f"{value!a} holds a character that is not text.")
    if value is not None and not isinstance(value, str | int | float):
        raise SpecError(where, f"{shown(value)} is not a JSON value.")
    return value
