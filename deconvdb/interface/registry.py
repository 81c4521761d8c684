"""Find methods by name: the modules of `deconvdb.methods`, then installed entry points."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path

from deconvdb.errors import InputError, nearest
from deconvdb.interface.method import Method


@cache
def builtin_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(import_module("deconvdb.methods").__path__))


@cache
def _installed() -> EntryPoints:
    return entry_points(group="deconvdb.methods")


def method_names() -> list[str]:
    return sorted({*builtin_names(), *_installed().names})


def installed_sources(name: str) -> list[Path]:
    """The Python files of the package that registers this method; none for a built-in one."""
    if name in builtin_names():
        return []
    package = import_module(_installed()[name].module.partition(".")[0])
    folders = getattr(package, "__path__", None)
    return (
        sorted(p for folder in folders for p in Path(folder).rglob("*.py"))
        if folders
        else [Path(str(package.__file__))]
    )


def _load_installed(name: str) -> Method:
    try:
        method = _installed()[name].load()
    except Exception as error:
        raise InputError(f"The installed method {name!r} does not load: {type(error).__name__}: {error}") from error
    if not isinstance(method, Method):
        raise InputError(f"The entry point {name!r} must name a deconvdb.Method.")
    return method


def find_method(name: str) -> Method:
    if name in builtin_names():
        return import_module(f"deconvdb.methods.{name}").METHOD
    if name in _installed().names:
        return _load_installed(name)
    raise InputError(f"There is no method {name!r}. {nearest(name, method_names())}")
