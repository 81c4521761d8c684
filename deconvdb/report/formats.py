"""A table as CSV, TSV, JSON, Markdown or LaTeX. Only the standard library is imported, so commands start quickly."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, Literal

Format = Literal["csv", "tsv", "json", "markdown", "latex"]
Rows = Iterable[Sequence[Any]]

# What a spreadsheet would run. A signed number is not a formula.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+@-]|[\t\r])")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
# An underscore inside a word is not emphasis, so column names stay readable.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # After a row's end, [ and * would be read as its arguments; the others would join into ligatures.
    | {character: "{" + character + "}" for character in "[*-"}
    # Names of cell types have Greek letters, which pdfLaTeX knows only as mathematics.
    | {chr(0x3B1 + at): rf"\ensuremath{{\{name}}}" for at, name in enumerate(_GREEK.split())}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def render(columns: Sequence[str], rows: Rows, format: Format) -> str:
    """The table as text that ends in a newline. CSV, TSV and JSON keep every digit; the others are for reading."""
    match format:
        case "csv":
            return _delimited(columns, rows, ",")
        case "tsv":
            return _delimited(columns, rows, "\t")
        case "json":
            return _records(columns, rows)
        case "markdown":
            return _markdown(columns, list(rows))
        case "latex":
            return _latex(columns, list(rows))


def display(value: Any) -> str:
    """A value on one line, for reading: NULL is empty, and a real number has three decimals or three digits."""
    if isinstance(value, float):
        return f"{value:#.3g}" if 0 < abs(value) < 0.1 or abs(value) >= 1e9 else f"{value + 0:.3f}"
    return _UNPRINTABLE.sub(" ", _exact(value))


def is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def numeric_columns(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> list[bool]:
    """Which columns hold numbers, and so are aligned to the right."""
    return [
        is_number(next((row[index] for row in rows if row[index] is not None), None)) for index in range(len(columns))
    ]


def _exact(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | tuple | dict):
        return _json(value)
    return value.hex() if isinstance(value, bytes) else str(value)


def _delimited(columns: Sequence[str], rows: Rows, delimiter: str) -> str:
    def cell(value: Any) -> str:
        return "'" + value if isinstance(value, str) and _FORMULA.match(value) else _exact(value)

    def line(row: Sequence[Any]) -> str:
        # The writer quotes a carriage return only when its line ending has one.
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerow(map(cell, row))
        return text.getvalue().removesuffix("\r\n") + "\n"

    return line(columns) + "".join(map(line, rows))


def _json(value: Any) -> str:
    if value is None or isinstance(value, bool | str):
        return json.dumps(value, ensure_ascii=False)
    if is_number(value):
        return "null" if isinstance(value, float) and not math.isfinite(value) else str(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json(_exact(key))}: {_json(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    return _json(_exact(value))


def _records(columns: Sequence[str], rows: Rows) -> str:
    keys: list[str] = []
    for name in columns:
        while name in keys:
            name += "_"
        keys.append(name)
    return "[" + ",\n ".join(_json(dict(zip(keys, row, strict=True))) for row in rows) + "]\n"


def _markdown(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def line(row: Sequence[Any]) -> str:
        return "| " + " | ".join(_MARKDOWN.sub(r"\\\g<0>", display(value)) for value in row) + " |\n"

    rule = "|" + "".join("---:|" if numeric else "---|" for numeric in numeric_columns(columns, rows)) + "\n"
    return line(columns) + rule + "".join(map(line, rows))


def _latex(columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def line(row: Sequence[Any]) -> str:
        cells = (display(value) if is_number(value) else display(value).translate(_LATEX) for value in row)
        return " & ".join(cells) + " \\\\\n"

    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(columns, rows))
    return (
        f"% Needs \\usepackage{{booktabs}}\n\\begin{{tabular}}{{{alignment}}}\n\\toprule\n{line(columns)}\\midrule\n"
        f"{''.join(map(line, rows))}\\bottomrule\n\\end{{tabular}}\n"
    )
