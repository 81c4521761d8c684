"""A method from a Python file that a spec names."""

import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType

from deconvdb.errors import InputError
from deconvdb.interface.method import Method


def method_from_file(path: Path) -> Method:
    """The file's `METHOD`. The file runs once for each content that it has had."""
    return _load(path, path.read_bytes())


@cache
def _load(path: Path, source: bytes) -> Method:
    # The source is compiled here and not imported, since a bytecode cache can miss an edit made within a second.
    module = ModuleType(f"deconvdb_method_{sha256(source).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path.name} does not load: {type(error).__name__}: {error}") from error
    if not isinstance(method := getattr(module, "METHOD", None), Method):
        raise InputError(f"{path.name} must define METHOD = deconvdb.Method(...).")
    return method
