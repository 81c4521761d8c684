"""The report as a user gets it: a folder written from a catalogue that the runner filled."""

import base64
import csv
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

import deconvdb
from deconvdb.errors import CatalogError, InputError
from deconvdb.report.build import write_report

AWKWARD = ["<b>&'\"/..", "$a$ | \\ 5%", "=1+1", "_hidden 細胞"]
EXPERIMENT = "../<i>one</i>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def svg_texts(path):
    return [element.text for element in ElementTree.parse(path).iterfind(".//{*}text")]


def figure_names(folder):
    return {path.name.partition(".")[0] for path in (folder / "figures").iterdir()}


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    rename = {new: [old] for new, old in zip(AWKWARD, ["A1", "A2", "B1", "B2"], strict=True)}
    mix = {"cells": "tissue", "samples": 14, "rename": rename}
    spec = {
        "name": EXPERIMENT,
        "description": "<script>alert(1)</script>",
        "datasets": {"tissue": {"kind": "synthetic", "cell_types": 4, "genes": 300, "donors": 4}},
        "scenarios": [
            {
                "name": "plain/..",
                "simulate": mix | {"variation": {"grid": ["small", "large"]}},
                "replicates": 2,
                "published": [{"method": "nnls", "metric": "pearson", "value": 0.9}],
            },
            {"name": "shift", "baseline": "plain/..", "simulate": mix | {"platform_shift": {"grid": [1, 2]}}},
            {"name": "pure", "simulate": mix | {"pure": True}},
            {"name": "spike", "simulate": mix | {"spike_in": AWKWARD[0]}},
        ],
        "methods": [{"method": "nnls", "label": "<u>nnls"}, "dtangle", "dcq", "celldistinguisher"],
    }
    deconvdb.run(spec, db=folder / "db", jobs=1)
    with matplotlib.rc_context({"text.usetex": True}):
        return write_report(folder / "db", folder / "out", scenarios=["plain/.."]).parent


def test_every_figure_comes_as_svg_and_png(report):
    assert figure_names(report) == {
        *("metric-bars", "scenario-map", "cell-type-rmsd", "cell-type-pearson", "degradation", "detection"),
        *("spillover", "published", "estimated-against-true", "variation-bars", "bar-mixture", "cell-signature"),
        *("corrplot", "signature-expression", "signature-correlation"),
    }
    for path in (report / "figures").glob("*.svg"):
        assert svg_texts(path)
        assert Image.open(path.with_suffix(".png")).width > 300


def test_the_page_needs_nothing_else_and_its_links_work(report):
    page = Page(report / "index.html")
    embedded = {base64.b64decode(each.partition(",")[2]) for each in page.addresses if each.startswith("data:")}
    assert embedded == {path.read_bytes() for path in (report / "figures").glob("*.svg")}
    linked = {report / each for each in page.addresses if not each.startswith(("data:", "#"))}
    assert linked == set(report.glob("*/*"))
    assert {path.name for path in report.parent.iterdir()} == {"db", "out"}


def test_awkward_names_show_as_typed(report):
    page = Page(report / "index.html")
    assert not page.tags & {"script", "i", "u", "link"}
    assert {*AWKWARD, EXPERIMENT, "<u>nnls"} <= set(page.texts)
    for name in ("estimated-against-true", "bar-mixture", "cell-signature", "corrplot", "signature-expression"):
        (path,) = (report / "figures").glob(f"{name}.*.svg")
        assert set(AWKWARD) <= set(svg_texts(path))
    with (report / "tables" / "error_by_cell_type.csv").open(encoding="utf-8", newline="") as file:
        assert {row["cell_type"] for row in csv.DictReader(file)} == {*AWKWARD} - {"=1+1"} | {"'=1+1"}


def test_a_type_keeps_its_colour(report):
    def legend_colour(figure):
        (path,) = (report / "figures").glob(f"{figure}.*.svg")
        legend = path.read_text(encoding="utf-8").partition('id="legend_1"')[2]
        return re.findall(r"fill: (#\w+)", legend.partition(">=1+1<")[0])[-1]

    assert (
        len({legend_colour(each) for each in ("estimated-against-true", "bar-mixture", "signature-correlation")}) == 1
    )


def test_without_a_truth(catalog, tmp_path):
    catalog.shares(catalog.run("a"), {"B": [0.1, 0.2, 0.3, None], "T": [0.9, 0.8, 0.7, None]})
    catalog.shares(catalog.run("b"), {"B": [0.1, 0.3, 0.2, 0.5], "T": [0.9, 0.7, 0.8, 0.5]})
    page = write_report(catalog.save(), tmp_path / "out")
    assert "the methods are not ranked" in page.read_text(encoding="utf-8")
    assert figure_names(page.parent) == {"agreement", "composition", "bar-mixture"}
    assert {path.stem for path in page.parent.glob("tables/*")} == {"agreement", "composition", "run_time"}


def test_one_sample_and_a_run_without_any_estimate(catalog, tmp_path):
    truth = {"B": [0.4], "T": [0.6]}
    catalog.shares(catalog.run("a", 0.1, pearson=None, mean_type_r=None), {"B": [0.5], "T": [0.5]}, truth)
    catalog.shares(catalog.run("b", 0.6, scored=0.0), {"B": [None], "T": [None]}, truth)
    page = write_report(catalog.save(), tmp_path / "out")
    assert figure_names(page.parent) == {"metric-bars", "estimated-against-true", "bar-mixture", "cell-signature"}


def test_a_new_report_replaces_the_old_and_spares_other_files(catalog, tmp_path):
    catalog.shares(catalog.run("a", experiment="first"), {"B": [1.0]})
    catalog.run("a", status="skipped", message="needs cells", experiment="second")
    out = write_report(catalog.save(), tmp_path / "out").parent
    assert {"first", "second"} <= set(Page(out / "index.html").texts)
    own = [out / "notes.txt", out / "figures" / "mine.png", out / "tables" / "mine.csv"]
    for path in own:
        path.write_text("mine")
    page = write_report(catalog.folder, out, "second")
    assert "first" not in Page(page).texts
    assert "needs cells" in Page(page).texts
    tables = {out / "tables" / f"failures.{suffix}" for suffix in ("csv", "md", "tex")}
    assert {path for path in out.rglob("*.*") if path.name != ".deconvdb-report"} == {page, *own, *tables}


def test_the_same_catalogue_gives_the_same_page(catalog, tmp_path):
    values = np.random.default_rng(0).dirichlet([1, 1], 5).T.tolist()
    catalog.shares(catalog.run("a"), dict(zip("BT", values, strict=True)))
    first, second = (write_report(catalog.save(), tmp_path / name).read_bytes() for name in "xy")
    assert first == second


def test_refusals(catalog, tmp_path):
    with pytest.raises(CatalogError, match="no catalogue"):
        write_report(tmp_path / "nowhere", tmp_path / "out")
    catalog.run("a", scenario="blood")
    with pytest.raises(InputError, match="Did you mean 'blood'"):
        write_report(catalog.save(), tmp_path / "out", scenarios=["blod"])
    (tmp_path / "index.html").write_text("my site")
    with pytest.raises(InputError, match=r"would overwrite 'index\.html'"):
        write_report(catalog.folder, tmp_path)
    with pytest.raises(InputError, match="Cannot write the report"):
        write_report(catalog.folder, tmp_path / "index.html")
    assert (tmp_path / "index.html").read_text() == "my site"


def test_many_experiments_each_get_a_scenario_and_their_own_files(catalog, tmp_path):
    """Enough for worker processes to draw them, with names that differ only where a file system may not."""
    for name in [*"aAbcdefg", "a?"]:
        for scenario in ("drawn", "undrawn"):
            catalog.shares(catalog.run("x", scenario=scenario, experiment=name), {f"type of {name}": [1.0]})
    out = write_report(catalog.save(), tmp_path / "out").parent
    figures = list((out / "figures").glob("*.drawn.svg"))
    assert len({path.name.lower() for path in figures}) == len({svg_texts(path)[-1] for path in figures}) == 9
    assert not list((out / "figures").glob("*.undrawn.*"))
