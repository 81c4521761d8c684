"""Delimited text as runs of lines, and those as rows of cells."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deconvdb.data.sizes import LINE_LENGTH, check_count
from deconvdb.errors import InputError

COMPRESSIONS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_RUN_CHARACTERS = 1 << 22
_OPENING_LINES = (24, 200)
_OPENING_CHARACTERS = 100_000
# GEO's metadata, a code fence and Excel's separator hint.
_NOT_TABLE = ("!Series_", "!Sample_", "!series_", "```", "sep=")
_QUOTED = re.compile(r'"[^"]*"')


@dataclass(frozen=True)
class Run:
    """Consecutive lines, and the share of the file that had been read by their end."""

    lines: list[str]
    progress: float = 1.0


def read_runs(path: Path) -> Iterator[Run]:
    """The file's lines, without blank ones and those that no table holds."""
    with path.open("rb") as raw:
        stream = COMPRESSIONS.get(path.suffix.lower(), io.BufferedReader)(raw)
        with io.TextIOWrapper(stream, encoding=json.detect_encoding(stream.peek(4)[:4])) as text:
            while run := text.read(_RUN_CHARACTERS):
                # The rest of the last line, and enough more that the widest table shows a header and rows.
                rest = [text.readline(LINE_LENGTH + 1).removesuffix("\n") for _ in range(4)]
                check_count(str(path), max(map(len, rest)), "characters in one line", LINE_LENGTH)
                lines = run.split("\n")
                lines[-1:] = [lines[-1] + rest[0], *rest[1:]]
                if lines := [line for line in lines if line and not line.isspace() and not line.startswith(_NOT_TABLE)]:
                    yield Run(lines, raw.tell() / max(path.stat().st_size, 1))


def is_comment(line: str) -> bool:
    """Whether a line above the data is a remark, which the row of a sample named #1 is not."""
    return line.startswith("#") and not line[1:2].isdecimal()


def opening(lines: list[str]) -> list[str]:
    """Enough of the first lines to show the layout, counted from the end of any comments."""
    comments = next((at for at, line in enumerate(lines) if not is_comment(line)), 0)
    fewest, most = _OPENING_LINES
    length = max(map(len, lines[comments : comments + fewest]))
    return lines[: comments + min(max(_OPENING_CHARACTERS // length, fewest), most)]


def find_separator(lines: list[str]) -> str:
    """The separator that cuts most lines into the same number of cells; failing all others, the space."""
    bare = [_QUOTED.sub("", line) for line in lines if not is_comment(line)] or [""]

    def regularity(separator: str) -> int:
        counts = [line.count(separator) for line in bare]
        usual = Counter(count for count in counts if count).most_common(1)
        if not usual or 2 * counts[len(counts) // 2 :].count(0) > len(counts) - len(counts) // 2:
            return 0
        return sum(count > 0 and abs(count - usual[0][0]) <= 1 for count in counts)

    return max("\t;,", key=regularity) if any(map(regularity, "\t;,")) else " "


def split_rows(name: str, lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Each line's cells, without outer spaces and the empty cells at its end. Quoted cells may span lines."""
    for cells in csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True):
        if "\n" in "".join(cells) and (broken := next((c for c in cells if "\n" in c and separator in c), None)):
            raise InputError(f"{name} has a quotation mark that is not closed, before {broken[:40]!r}. Remove it.")
        cells = list(map(str.strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        yield cells
