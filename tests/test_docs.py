"""The docs' generated tables are current, their links lead somewhere, and their examples run."""

import json
import re
import shlex

import anndata
import pandas as pd
import pytest

import deconvdb
from docs.generate import generated
from tests.inputs import FIXTURE, ROOT, fixture_cells
from tests.specs import ask, run_here, simulated

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python|json|sql)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def page_name(page):
    return str(page.relative_to(ROOT))


def test_generated_files_are_current():
    stale = [page_name(path) for path, content in generated().items() if path.read_text(encoding="utf-8") != content]
    assert stale == [], "run `make docs`"


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page_name(page)}: {target}"
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []


@pytest.fixture
def users_files(tmp_path):
    """The files that the examples speak of."""
    pd.read_csv(FIXTURE / "bulk.tsv.gz", sep="\t").to_csv(tmp_path / "counts.tsv", sep="\t", index=False)
    (tmp_path / "signature.tsv").write_bytes((FIXTURE / "signature.tsv").read_bytes())
    cells = fixture_cells()
    labels = pd.DataFrame({"cell_type": cells.cell_types, "subject": cells.subjects}, index=cells.names)
    anndata.AnnData(cells.matrix(), obs=labels, var=pd.DataFrame(index=cells.genes)).write_h5ad(tmp_path / "atlas.h5ad")


@pytest.mark.parametrize("page", [p for p in PAGES if EXAMPLE.search(p.read_text(encoding="utf-8"))], ids=page_name)
def test_examples_run(page, cli, tmp_path, users_files):
    """Commands of deconvdb, Python, SQL and whole specs, in the page's order. A method is saved under its name."""
    text = page.read_text(encoding="utf-8")
    if not re.search(r"^deconvdb init", text, re.MULTILINE):
        (tmp_path / "spec.json").write_text(json.dumps(simulated(["nnls", "music"])))
        run_here(tmp_path / "spec.json", "results")
    for language, code in EXAMPLE.findall(text):
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("deconvdb "):
                    ran = cli(*shlex.split(line, comments=True)[1:])
                    assert ran.status == 0, (line, ran.err)
        elif language == "python":
            exec(code, names := {})
            if isinstance(names.get("METHOD"), deconvdb.Method):
                (tmp_path / f"{names['METHOD'].name}.py").write_text(code)
        elif language == "sql":
            assert ask("results", code), code
        elif '"scenarios"' in code:
            assert run_here(json.loads(code), "specs").succeeded, code
