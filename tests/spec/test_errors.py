"""A bad spec gets its JSON path, its value and the nearest names, and nothing is written."""

import json
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deconvdb import InputError, validate
from deconvdb.spec.plan import plan_spec
from tests.specs import measured, simulated

FAULTS = [
    (simulated(["musik"]), ["$.methods[0]", "musik", "'music'"]),
    (simulated([{"method": "musik", "params": {}}]), ["$.methods[0].method", "'music'"]),
    (simulated(simulate={"variation": "smal"}), ["$.scenarios[0].simulate.variation", '"smal"', "'small'"]),
    (simulated(simulate={"variation": {"grid": ["small", "hug"]}}), ["simulate.variation.grid[1]", '"hug"']),
    (simulated(simulate={"variation": ["small"]}), ["simulate.variation", '{"grid"']),
    (simulated(simulate={"variation": {"grid": []}}), ["variation.grid", "empty"]),
    (simulated(simulate={"variation": {"grid": ["small", "small"]}}), ["more than once"]),
    (simulated(simulate={"sample": 3}), ["simulate.sample", "'samples'"]),
    (simulated(simulate={"samples": 0}), ["simulate.samples", "0 must be at least 1"]),
    (simulated(simulate={"samples": 10**9}), ["simulate.samples", "at most 100,000"]),
    (simulated(simulate={"samples": "12"}), ["simulate.samples", "a whole number"]),
    (simulated(simulate={"cells": "tisue"}), ["simulate.cells", "tisue", "'tissue'"]),
    (simulated(simulate={"dirichlet": {"A1": 1, "A7": 2}}), ["simulate.dirichlet", "A7", "A1"]),
    (simulated(simulate={"dirichlet": {"A1": 1, "A2": -2}}), ["simulate.dirichlet.A2", "-2"]),
    (simulated(simulate={"samples": float("nan")}), ["simulate.samples", "NaN"]),
    (simulated(reference={"dataset": "tissue", "drop_types": ["a1"]}), ["reference.drop_types", "'A1'"]),
    (simulated(baseline="mixd"), ["$.scenarios[0].baseline", "'mixed'"]),
    (simulated(bulk="tissue"), ["either"]),
    (simulated(["nnls", "nnls"]), ["$.methods[1]", "twice"]),
    (
        simulated([{"method": "cibersort", "params": {"quantile_normalise": True}}]),
        ["$.methods[0].params.quantile_normalise", "'quantile_normalize'"],
    ),
    (simulated([{"method": "cibersort", "params": {"permutations": {"grid": [1, -1]}}}]), ["permutations.grid[1]"]),
    (simulated([{"method": "mine", "command": ["touch", "x"]}]), ["$.methods[0].command", "--allow-code"]),
    (simulated(replicates=10**6, simulate={"samples": {"grid": [1, 2]}}), ["2,000,000 runs"]),
    (simulated() | {"datasets": {"tissue": {"kind": "cell", "path": "x"}}}, ["$.datasets.tissue.kind", "'cells'"]),
    (simulated() | {"datasets": {"tissue": {"kind": "cells", "path": "no.h5ad"}}}, ["tissue.path", "no.h5ad"]),
    (simulated() | {"datasets": {"tissue": {"id": "brain_darmani"}}}, ["tissue.id", "'brain_darmanis'"]),
    (simulated() | {"scenarios": simulated()["scenarios"] * 2}, ["$.scenarios[1].name", "earlier"]),
    (simulated(calibration=["mixture_1"]), ["$.scenarios[0].calibration", "a number"]),
    (simulated(score={"groups": {"A": ["A1", "A22"]}}), ["score.groups", "A22", "'A2'"]),
    (simulated(score={"cell_types": []}), ["score.cell_types", "empty"]),
    (simulated(published=[{"method": "nnsl", "metric": "rmsd", "value": 1}]), ["published[0].method", "'nnls'"]),
    (simulated(simulate={"samples": {"grid": [5, {"grid": [5, 6]}]}}), ["samples=5", "more than once"]),
    (simulated([{"method": "x", "estimates": __file__}], replicates=2), ["one set of mixtures"]),
    (measured(reference="bulk"), ["$.scenarios[0].reference", "is bulk"]),
    (measured(samples=["S1"]), ["$.scenarios[0].samples", "S1"]),
    (measured(reference={"dataset": "signature", "rename": {"a": ["A"]}}), ["'A'", "'a'", "groups"]),
    (measured(score={"groups": {"x": ["A"], "y": ["A"]}}), ["score.groups.x", "more than one"]),
    (measured(score={"cell_types": ["C3"]}), ["score.cell_types", "C3"]),
]


@pytest.mark.parametrize(("spec", "expected"), FAULTS)
def test_message_names_the_place_the_value_and_the_fix(spec, expected):
    with pytest.raises(InputError) as raised:
        validate(spec)
    assert [part for part in expected if part not in str(raised.value)] == [], str(raised.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b'{"name": "a", "name": "b"}', '$.name: the key "name" is given more than once'),
        (b'{"name": "a",\n}', "line 2"),
        (b'{"seed": 1e999}', "$.seed"),
        (b"[" * 100_000, "nest"),
        (b" " * 3_000_000, "bytes"),
        ('{"name": "é"}'.encode("latin-1"), "UTF-8"),
        (b"[]", "an object"),
        (json.dumps(simulated(simulate={"dirichlet": {"A1": 1, "Z": 1}})).encode(), "simulate.dirichlet"),
    ],
    ids=range(8),
)
def test_run_exits_2_and_writes_nothing(cli, tmp_path, text, expected):
    (tmp_path / "spec.json").write_bytes(text)
    status, out, err = cli("run", "spec.json")
    assert (status, out) == (2, "") and expected in err
    assert [path.name for path in tmp_path.iterdir()] == ["spec.json"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_by_windows_is_the_same_spec(tmp_path, encoding):
    (tmp_path / "spec.json").write_bytes(json.dumps(simulated(), indent=1).replace("\n", "\r\n").encode(encoding))
    assert plan_spec(tmp_path / "spec.json").digest() == plan_spec(simulated()).digest()


def test_a_huge_grid_is_refused_without_being_listed():
    axes = {name: {"grid": list(range(1, 1001))} for name in ("samples", "cells_per_sample", "read_depth", "factor")}
    with pytest.raises(InputError, match="limit is 1,000,000"):
        plan_spec(simulated(simulate=axes))


def places(value, where=()):
    yield where
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*where, key))


SPEC = simulated(
    ["nnls", {"method": "cibersort", "params": {"permutations": 0}, "label": "c", "time_limit": 5}],
    reference={"dataset": "tissue", "markers": {"by": "fold"}, "subjects": 1},
    score={"groups": {"A": ["A1", "A2"]}},
    replicates=2,
    published=[{"method": "nnls", "metric": "rmsd", "value": 0.1, "when": {"variation": "small"}}],
) | {"seed": 1}
ODD = st.sampled_from([None, True, 0, -1, 2.0, 2.5, "", "all", "tissue", [], [[]], {}, {"x": 1}])


@given(st.lists(st.tuples(st.sampled_from(list(places(SPEC))[1:]), ODD, st.booleans()), min_size=12, max_size=12))
def test_any_value_anywhere_gives_a_plan_or_an_input_error(edits):
    for where, value, as_grid in edits:
        spec = parent = deepcopy(SPEC)
        for key in where[:-1]:
            parent = parent[key]
        parent[where[-1]] = {"grid": [value]} if as_grid else value
        try:
            assert plan_spec(spec).runs
        except InputError as error:
            assert str(error).startswith("$")
