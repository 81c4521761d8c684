import csv
import io
import json
import subprocess
import sys
from decimal import Decimal

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from deconvdb.report.formats import display, render


def parsed(text, format):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter={"csv": ",", "tsv": "\t"}[format]))


@pytest.mark.parametrize("format", ["csv", "tsv"])
@given(text=st.text(), number=st.floats(allow_nan=False))
def test_delimited_text_and_numbers_read_back(format, text, number):
    header, row = parsed(render(["a", "b", "c"], [("x" + text, number, None)], format), format)
    assert header == ["a", "b", "c"]
    assert (row[0], float(row[1]), row[2]) == ("x" + text, number, "")


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\rx"])
def test_a_formula_stays_text(text):
    assert parsed(render([text], [(text,), (-1.5,), ("-1.5",)], "csv"), "csv") == [["'" + text]] * 2 + [["-1.5"]] * 2


def test_json_is_valid_for_any_duckdb_value():
    result = duckdb.sql(
        "SELECT 'nan'::DOUBLE AS a, 1.000000000000000000001 AS b, MAP {DATE '2020-01-02': ['inf'::DOUBLE, 1]} AS c,"
        " '\\xff'::BLOB AS d, INTERVAL 1 DAY AS e, uuid() AS f, {'x': true} AS g, 0.1::DOUBLE AS a"
    )
    text = render(result.columns, result.fetchall(), "json")
    (record,) = json.loads(text, parse_float=Decimal, parse_constant=pytest.fail)
    assert len(record) == 8
    assert (record["a"], record["b"]) == (None, Decimal("1.000000000000000000001"))
    assert (record["c"], record["d"], record["g"]) == ({"2020-01-02": [None, 1]}, "ff", {"x": True})
    assert render(["a"], [], "json") == "[]\n"


@given(st.text("<b>&'\"/.|\\*_`[]()!~$#a ").map(str.strip))
def test_markdown_shows_text_as_typed(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render(["a"], [(text,)], "markdown"))
    _, cell = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for part in cell} <= {"text"}
    assert "".join(part.content for part in cell) == text


def test_latex():
    lines = render(["cell_type", "r"], [("[a] 5% & $\\x", -0.5), (None, None)], "latex").splitlines()
    assert lines[1] == r"\begin{tabular}{lr}"
    assert lines[3] == r"cell\_type & r \\"
    assert lines[5] == r"{[}a] 5\% \& \$\textbackslash{}x & -0.500 \\"
    assert r"\ensuremath{\beta} cells" in render(["\N{GREEK SMALL LETTER BETA} cells"], [], "latex")


def test_display():
    values = [0.123456, 0.00009, 0.02, -0.0, 12, None, True, "a\nb"]
    assert list(map(display, values)) == ["0.123", "9.00e-05", "0.0200", "0.000", "12", "", "true", "a b"]


def test_no_heavy_import():
    code = "import sys, deconvdb.report.formats; print({'numpy', 'duckdb', 'matplotlib'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
