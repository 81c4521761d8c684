"""Find methods by name: the modules of `deconvdb.methods`, then installed entry points."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoints, entry_points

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


def find_method(name: str) -> Method:
    if name in builtin_names():
        return import_module(f"deconvdb.methods.{name}").METHOD
    if name in _installed().names:
        return _installed()[name].load()
    raise InputError(f"There is no method {name!r}. {nearest(name, method_names())}")
