"""The package's exceptions, and the phrases that their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class DeconvdbError(Exception):
    """A problem that the message explains in full; the command line prints it without a traceback."""


class InputError(DeconvdbError, ValueError):
    """A file, spec or argument that the user has to correct."""


class UnsuitableError(DeconvdbError):
    """Sound input that this method or scenario cannot work with. The run is skipped with this reason."""


class MethodError(DeconvdbError):
    """A method broke down on input that it accepted. The run is recorded as failed."""


class CatalogError(DeconvdbError):
    """The catalogue cannot be read or written."""


def listing(names: Iterable[object], most: int = 5) -> str:
    """Quote the first few names and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, valid: Iterable[object]) -> str:
    """A sentence with the valid names closest to `name`; empty when none is close."""
    by_lower_case = {str(each).lower(): str(each) for each in valid}
    close = get_close_matches(name.lower()[:200], by_lower_case, n=3)
    return f"Did you mean {' or '.join(repr(by_lower_case[each]) for each in close)}?" if close else ""


def nearest(name: str, valid: Iterable[object]) -> str:
    """A sentence with the valid names closest to `name`, or all of them when none is close."""
    names = list({str(each).lower(): str(each) for each in valid}.values())
    return suggestion(name, names) or f"Valid names: {listing(sorted(names), most=40) or 'none'}."
