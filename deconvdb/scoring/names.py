"""Whether the names of the estimated types meet those of the true ones."""

from collections.abc import Collection

from deconvdb.errors import listing


def misnamed(true_types: Collection[str], estimated: Collection[str]) -> str | None:
    """Why scoring would mislead: no name is on both sides, or one is there under another spelling."""
    if not set(true_types) & set(estimated):
        true, ours = listing(sorted(true_types)), listing(sorted(estimated))
        return f"the truth has {true}, and the estimates {ours}: no name is in both."
    spellings = {_letters(name): name for name in estimated if name not in true_types}
    for name in true_types:
        if name not in estimated and (other := spellings.get(_letters(name))):
            return f"the truth's {name!r} would be scored as never estimated, beside the estimated {other!r}."
    return None


def _letters(name: str) -> str:
    """A name without what R and spreadsheets change: case, spaces, dots and underscores."""
    return name.lower().translate(str.maketrans("", "", " ._"))
