"""The shipped specs, run on the real data, give the published figures."""

import json

import pytest

import deconvdb
from tests.inputs import ROOT, real

EXPERIMENTS = ROOT / "experiments"
STUDIES = sorted(path for pattern in ("xu_*", "alonso_*", "stress.json") for path in EXPERIMENTS.glob(pattern))

FIGURES = {
    "alonso_pbmc": {
        ("RNA-seq, 17 types", "cibersort"): 0.78,
        ("RNA-seq, 14 types", "cibersort"): 0.86,
        ("RNA-seq, 14 types", "fardeep"): 0.84,
        ("RNA-seq, 14 types", "abis(raw=true)"): 0.84,
    },
    "alonso_mixtures": {("immune types", "cibersort"): 0.95},
    "xu_robustness": {
        ("brain, authors' medium mixtures", "gsnmf"): 0.89,
        ("brain, authors' large mixtures", "gsnmf"): 0.87,
    },
}


@pytest.fixture
def real_data(monkeypatch, tmp_path):
    monkeypatch.setenv("DECONVDB_MIRROR", str(real("data/origin")))
    monkeypatch.setenv("DECONVDB_DATA", str(real("data")))
    monkeypatch.setenv("DECONVDB_CACHE", str(tmp_path / "cache"))


@pytest.mark.parametrize("name", FIGURES)
def test_published_figures_are_met_within_a_hundredth(name, real_data, tmp_path):
    spec = json.loads((EXPERIMENTS / f"{name}.json").read_text())
    wanted = {scenario for scenario, _ in FIGURES[name]}
    spec["scenarios"] = [scenario for scenario in spec["scenarios"] if scenario["name"] in wanted]
    path = tmp_path / "spec.json"
    path.write_text(json.dumps(spec))
    deconvdb.run(path, db=tmp_path / "db", jobs=1)

    query = (ROOT / "queries" / "published.sql").read_text()
    rows = deconvdb.connect(tmp_path / "db").sql(query).select("scenario, label, published, ours").fetchall()
    found = {(scenario, label): figures for scenario, label, *figures in rows}
    for key, figure in FIGURES[name].items():
        published, ours = found[key]
        assert round(published, 2) == figure
        assert ours == pytest.approx(figure, abs=0.01)


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_a_study_fits_its_data_and_every_published_figure_has_its_run(path, real_data, cli):
    ran = cli("validate", str(path))
    assert ran.status == 0, ran.err
    for scenario in (spec := json.loads(path.read_text()))["scenarios"]:
        methods = [m if isinstance(m, str) else m["method"] for m in scenario.get("methods", spec["methods"])]
        for figure in scenario.get("published", ()):
            assert figure["method"].partition("(")[0] in methods
            for axis, value in figure.get("when", {}).items():
                assert value in scenario["simulate"][axis]["grid"]
