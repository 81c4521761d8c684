"""Grids, labels, and what does and does not change a run's id."""

import json
import shutil

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from deconvdb import resources
from deconvdb.spec import identity
from deconvdb.spec.grids import count_points, describe, expand
from deconvdb.spec.plan import plan_spec
from tests.inputs import FIXTURE, ROOT
from tests.specs import measured, simulated

SETTINGS = st.recursive(
    st.integers(0, 9),
    lambda inner: (
        st.dictionaries(st.sampled_from("abc"), inner, max_size=3)
        | st.lists(inner, min_size=1, max_size=3).map(lambda options: {"grid": options})
    ),
    max_leaves=8,
)


def ids(spec):
    return [run.run_id for run in plan_spec(spec).runs]


@given(SETTINGS)
def test_expansion_has_the_counted_size_and_no_grid_left(value):
    points = [each for each, _ in expand({"setting": value})]
    assert len(points) == count_points(value)
    assert "grid" not in json.dumps(points)


def test_grids_multiply_and_name_their_points():
    spec = simulated(
        ["nnls", {"method": "cibersort", "params": {"quantile_normalize": {"grid": [True, False]}}}],
        simulate={"variation": {"grid": ["small", "large"]}},
        replicates=2,
    ) | {"seed": {"grid": [1, 2]}}
    spec["datasets"]["tissue"]["donors"] = {"grid": [4, 6]}
    runs = plan_spec(spec).runs
    assert len({run.run_id for run in runs}) == len(runs) == 3 * 2 * 2 * 2 * 2
    assert describe(runs[0].case.point) == "seed=1, tissue.donors=4, variation=small"
    labels = {"nnls", "cibersort(quantile_normalize=true)", "cibersort(quantile_normalize=false)"}
    assert {run.setup.label for run in runs} == labels


def test_names_order_and_spelled_out_defaults_change_no_id():
    plain = simulated(["nnls", "cibersort"])
    other = simulated([{"method": "cibersort", "params": {"permutations": 0.0}}, "nnls"], name="other")
    other["datasets"] = {"renamed": plain["datasets"]["tissue"]}
    other["scenarios"][0] |= {"name": "else", "reference": "renamed", "tags": {"a": "b"}}
    other["scenarios"][0]["simulate"] |= {"cells": "renamed", "variation": "small"}
    assert ids(other) == ids(plain)[::-1]


def test_every_thing_that_shapes_a_result_changes_its_id():
    variants = [
        simulated(),
        simulated() | {"seed": 1},
        simulated(simulate={"samples": 13}),
        simulated(reference={"dataset": "tissue", "normalization": "cpm"}),
        simulated(score={"rescale": True}),
        simulated(calibration=2),
        simulated(intervals=0.9),
    ]
    assert len({ids(spec)[0] for spec in variants}) == len(variants)


def test_an_input_counts_by_its_content_and_not_its_place(tmp_path):
    moved = measured()
    path = moved["datasets"]["signature"]["path"] = str(shutil.copy(FIXTURE / "signature.tsv", tmp_path / "copy.tsv"))
    assert ids(moved) == ids(measured())
    (tmp_path / "copy.tsv").write_text((FIXTURE / "signature.tsv").read_text().replace("25305.16", "25305.17"))
    assert ids(moved) != ids(measured()), path


def test_matrices_in_one_folder_and_sheets_of_one_file_are_different_data(tmp_path):
    for name in ("a_matrix.mtx", "b_matrix.mtx", "genes.tsv", "book.xlsx"):
        (tmp_path / name).write_text(name)
    matrices = [{"path": tmp_path / f"{name}_matrix.mtx"} for name in "ab"]
    sheets = [{"path": tmp_path / "book.xlsx", "sheet": name} for name in "ab"]
    for first, second in (matrices, sheets):
        spec = simulated(reference={"grid": ["tissue", "other"]})
        spec["datasets"] = {"tissue": {"kind": "cells", **first}, "other": {"kind": "cells", **second}}
        own, other = plan_spec(spec).runs
        assert own.run_id != other.run_id and not other.case.is_own(other.case.references[0])


def test_a_methods_version_covers_the_solvers_that_it_imports():
    package = ROOT / "deconvdb"
    assert package / "solvers" / "nnls.py" in identity._imports(package / "methods" / "nnls.py")
    versions = {identity.module_version(path) for path in (package / "methods").glob("[a-z]*.py")}
    assert len(versions) == len(list((package / "methods").glob("[a-z]*.py")))


def test_reference_free_runs_are_shared_between_references():
    references = {"grid": [{"dataset": "tissue", "cells_per_type": count} for count in (5, 9)]}
    assert len(set(ids(simulated(["deconica"], reference=references)))) == 1
    assert len(set(ids(simulated(["deconica"], reference=references, score={"match": "reference"})))) == 2


def test_the_published_schema_accepts_the_ready_specs_and_knows_parameters():
    schema = json.loads((resources.SCHEMA / "spec.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    validator = Draft202012Validator(schema)
    for path in [*resources.EXPERIMENTS.glob("*.json"), *(ROOT / "examples").glob("*.json")]:
        validator.validate(json.loads(path.read_text()))
    assert not validator.is_valid(simulated([{"method": "cibersort", "params": {"nope": 1}}]))
