"""A declarative experiment database for bulk RNA-seq cell-type deconvolution."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Each name is imported when it is first used, so that a command loads only what it needs.
_HOMES = {
    "run": "api.run",
    "validate": "api.run",
    "deconvolve": "api.deconvolve",
    "assess": "assessment.run",
    "connect": "catalog.database",
    "Method": "interface.method",
    "Needs": "interface.method",
    "Estimate": "interface.estimate",
    "param": "interface.params",
    "DeconvdbError": "errors",
    "InputError": "errors",
    "UnsuitableError": "errors",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from deconvdb.api.deconvolve import deconvolve as deconvolve
    from deconvdb.api.run import run as run
    from deconvdb.api.run import validate as validate
    from deconvdb.assessment.run import assess as assess
    from deconvdb.catalog.database import connect as connect
    from deconvdb.errors import DeconvdbError as DeconvdbError
    from deconvdb.errors import InputError as InputError
    from deconvdb.errors import UnsuitableError as UnsuitableError
    from deconvdb.interface.estimate import Estimate as Estimate
    from deconvdb.interface.method import Method as Method
    from deconvdb.interface.method import Needs as Needs
    from deconvdb.interface.params import param as param


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'deconvdb' has no attribute {name!r}")
    return getattr(import_module(f"deconvdb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
