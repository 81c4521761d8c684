"""A spec's method entries resolved to methods, parameters, labels and hashes."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deconvdb.errors import InputError
from deconvdb.interface.method import Method
from deconvdb.interface.params import from_json, params_schema, to_json
from deconvdb.interface.registry import builtin_names, find_method, installed_sources, method_names
from deconvdb.outside.guard import guarded
from deconvdb.outside.imported import imported_method
from deconvdb.outside.program import program_method
from deconvdb.outside.python_file import method_from_file
from deconvdb.spec.document import SpecError, Where, shown
from deconvdb.spec.grids import Point, describe, expand
from deconvdb.spec.identity import Stamp, digest, hash_files, module_version, stage_version
from deconvdb.spec.model import MethodChoice
from deconvdb.spec.schema import method_params_schema
from deconvdb.spec.sources import find_file
from deconvdb.spec.validation import check_document

_ROUTES = ("file", "command", "estimates")
_LONGEST_LABELLED_VALUE = 60


@dataclass(frozen=True, eq=False)
class Setup:
    """A method with its parameters. It holds no code, so that it can be sent to another process."""

    choice: MethodChoice
    folder: Path
    label: str
    params: dict[str, Any]
    """Every parameter, defaults included."""
    version: str
    key: str
    counts_types: bool
    """Whether `n_types` is to come from the scenario."""
    stamps: tuple[Stamp, ...]
    upstream: tuple["Setup", ...]

    @property
    def is_outside(self) -> bool:
        return is_outside(self.choice)

    def method(self) -> Method:
        return load_method(self.choice, self.folder)


def is_outside(choice: MethodChoice) -> bool:
    return choice.method not in builtin_names() or any(getattr(choice, route) is not None for route in _ROUTES)


def load_method(choice: MethodChoice, folder: Path) -> Method:
    """The method that an entry names. This runs the code of a `file`."""
    if choice.file is not None:
        method = method_from_file(folder / choice.file)
    elif choice.command is not None:
        params, limit = choice.params or {}, choice.time_limit
        method = program_method(choice.method, choice.command, folder, choice.needs, choice.output, params, limit)
    elif choice.estimates is not None:
        method = imported_method(choice.method, folder / choice.estimates, choice.needs == "none", choice.output)
    else:
        method = find_method(choice.method)
    return guarded(method) if is_outside(choice) else method


def resolve_methods(
    entries: Any, folder: Path, where: Where, allow_code: bool, time_limit: float | None
) -> list[Setup]:
    resolved: dict[str, Setup] = {}
    for at, entry in enumerate(method_names() if entries == "all" else entries):
        written = {"method": entry} if isinstance(entry, str) else entry
        for settings, point in _checked_points(written, folder, (*where, at), allow_code):
            choice = from_json(MethodChoice, {"time_limit": time_limit} | settings)
            setup = set_up(choice, folder, (*where, at), point)
            if setup.label in resolved:
                raise SpecError((*where, at), f'{shown(setup.label)} is listed twice. Remove one, or set "label".')
            resolved[setup.label] = setup
    return list(resolved.values())


def set_up(choice: MethodChoice, folder: Path, where: Where, point: Point | None = None) -> Setup:
    method, given = load_method(choice, folder), choice.params or {}
    declared: Any = from_json(method.params, {} if choice.command else given)
    params = to_json(declared) if choice.command is None else given
    files = [find_file(name, folder, where) for name in (choice.file, choice.estimates, *choice.depends_on) if name]
    files += [folder / word for word in choice.command or () if len(word) < 250 and (folder / word).is_file()]
    files += installed_sources(choice.method) if not any(getattr(choice, route) for route in _ROUTES) else []
    content, stamps = hash_files(files)
    if choice.command is not None or choice.estimates is not None:
        version = digest(content, choice.command, choice.needs, choice.output, stage_version("outside"))[:12]
    elif is_outside(choice):
        version = digest(content, [module_version(path) for path in files if path.suffix == ".py"])[:12]
    else:
        version = module_version(Path(inspect.getfile(method.estimate)))
    counts_types = "n_types" in params and "n_types" not in given and method.needs.reference == "none"
    upstream = tuple(
        set_up(MethodChoice(name, time_limit=choice.time_limit), folder, where)
        for name in (method.upstream(declared) if method.upstream else ())
    )
    key = digest(choice.method, version, params, counts_types, [each.key for each in upstream])
    label = _label(choice, point or {})
    return Setup(choice, folder, label, params, version, key, counts_types, stamps, upstream)


def _label(choice: MethodChoice, point: Point) -> str:
    """The name with the parameters that the spec gives, or a given label with what its grids vary."""
    varied = {axis: value for axis, value in point.items() if choice.label or axis not in ("method", "params")}
    given = {} if choice.label else choice.params or {}
    settings = given | {axis: value for axis, value in varied.items() if axis.partition(".")[0] not in given}
    short = {
        name: value if len(str(value)) <= _LONGEST_LABELLED_VALUE else f"#{digest(value)[:6]}"
        for name, value in settings.items()
    }
    return (choice.label or choice.method) + (f"({describe(short)})" if short else "")


def _checked_points(
    entry: dict[str, Any], folder: Path, where: Where, allow_code: bool
) -> Iterator[tuple[dict[str, Any], Point]]:
    """The entry's grid points, once its route is allowed and its parameters suit the method."""
    routes = [route for route in _ROUTES if entry.get(route) is not None]
    if len(routes) > 1:
        raise SpecError(where, f"give only one of {' and '.join(map(shown, routes))}.")
    if routes and routes[0] != "estimates" and not allow_code:
        raise SpecError(
            (*where, routes[0]),
            f"{shown(entry[routes[0]])} is code that would run on this machine. If you trust it, pass --allow-code"
            " (allow_code=True in Python).",
        )
    for key in ("needs", "output"):
        if key in entry and routes in ([], ["file"]):
            raise SpecError(
                (*where, key), f"{shown(key)} is only for a command or estimates. A Method declares its own."
            )
    for settings, _ in expand({key: value for key, value in entry.items() if key != "params"}):
        for key in {"file", "estimates"} & set(routes):
            find_file(settings[key], folder, (*where, key))
        try:
            method = load_method(from_json(MethodChoice, settings), folder)
        except InputError as error:
            raise SpecError((*where, *(routes or ["method"] * (len(entry) > 1))), str(error)) from error
        if routes != ["command"] and (entry.get("params") or "required" in params_schema(method.params)):
            check_document(entry.get("params") or {}, method_params_schema(method), (*where, "params"))
    return expand(entry)
