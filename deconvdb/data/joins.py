"""Join samples or cells by name."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from deconvdb.arrays import Index

_ALIGNMENT_FILE = re.compile(r"(?:.*[/\\])?(.+)\.(?:bam|sam|cram)")
_PUNCTUATION = re.compile(r"\W")


def positions(wanted: Sequence[str], offered: Sequence[str]) -> Index:
    """Where each wanted name is among those offered, or -1.

    A name without an exact match may differ in case, by what R does to column names, or by being the path of
    a BAM file, as long as that leaves one candidate on each side.
    """
    exact = {name: at for at, name in enumerate(offered)}
    found = np.array([exact.get(name, -1) for name in wanted], dtype=np.intp)
    ours = _by_likeness({at: wanted[at] for at in np.flatnonzero(found < 0).tolist()})
    if ours:
        theirs = _by_likeness({at: offered[at] for at in set(exact.values()) - set(found.tolist())})
        for likeness in ours.keys() & theirs.keys():
            found[ours[likeness]] = theirs[likeness]
    return found


def _by_likeness(names: dict[int, str]) -> dict[str, int]:
    likenesses = {at: _likeness(name) for at, name in names.items()}
    counts = Counter(likenesses.values())
    return {likeness: at for at, likeness in likenesses.items() if counts[likeness] == 1}


def _likeness(name: str) -> str:
    if path := _ALIGNMENT_FILE.fullmatch(name):
        name = path[1]
    name = name[1:] if name.startswith("X") and name[1:2].isdecimal() else name
    return _PUNCTUATION.sub(".", name.casefold())
