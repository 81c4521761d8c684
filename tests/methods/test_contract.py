"""The rules that every method keeps."""

from dataclasses import fields, replace
from functools import cache

import numpy as np
import pytest

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Bulk
from deconvdb.errors import DeconvdbError
from deconvdb.interface import context as context_module
from deconvdb.interface.context import Context
from deconvdb.interface.params import params_schema
from deconvdb.interface.registry import builtin_names, find_method
from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, ROOT, fixture_bulk, fixture_cells, load_markers, load_signature, run_method

pytestmark = pytest.mark.parametrize("name", builtin_names())

# Methods without an iteration of their own, which have no convergence to record.
DIRECT = {"nnls", "dtangle", "dsa", "deconrnaseq", "epic", "bisque", "celldistinguisher", "consensus"}


def run(name, bulk, reference):
    method = find_method(name)
    params = {"n_types": 4} if method.needs.reference == "none" else {}
    upstream = method.upstream(method.params()) if method.upstream else ()
    context = Context(seed=1, upstream={each: run(each, bulk, reference) for each in upstream})
    return run_method(name, bulk, reference, context, **params)


@cache
def plain(name):
    return run(name, fixture_bulk(), fixture_cells())


def assert_result_or_reason(name, bulk, reference):
    try:
        estimate = run(name, bulk, reference)
    except DeconvdbError as error:
        assert len(str(error)) > 20
        return
    missing = ~np.isfinite(estimate.values).all(axis=0)
    assert set(np.flatnonzero(missing)) == set(estimate.reasons)


def test_returns_what_it_declares(name):
    estimate = plain(name)
    assert np.isfinite(estimate.values).all()
    assert len(estimate.genes.genes) > 0
    assert set(estimate.genes.cell_types) <= set(estimate.cell_types)
    assert name in DIRECT or "converged" in estimate.diagnostics
    if estimate.output != "score":
        assert estimate.values.min() >= 0
        np.testing.assert_allclose(estimate.values.sum(axis=0), 1, atol=1e-7)


def test_is_documented(name):
    method = find_method(name)
    assert method.name == name and method.summary and method.citation
    assert len(params_schema(method.params)["properties"]) == len(fields(method.params))
    assert (ROOT / "docs" / "methods" / f"{name}.md").exists()


def test_same_seed_gives_same_result_and_inputs_stay_whole(name):
    bulk = fixture_bulk()
    bulk.values.flags.writeable = False
    reference = Reference(fixture_cells())
    for _ in range(2):
        np.testing.assert_array_equal(run(name, bulk, reference).values, plain(name).values)


def test_order_of_genes_samples_and_cells_does_not_matter(name):
    rng = np.random.default_rng(0)
    bulk, cells = fixture_bulk(), fixture_cells()
    genes, samples, rows = (rng.permutation(n) for n in (len(bulk.genes), len(bulk.samples), len(cells)))
    bulk = Bulk(bulk.genes[genes], bulk.samples[samples], bulk.values[genes][:, samples], bulk.units)
    labels = cells.names[rows], cells.cell_types[rows], cells.subjects[rows]
    estimate = run(name, bulk, Cells.of(cells.matrix()[rows][:, genes], cells.genes[genes], *labels))
    np.testing.assert_allclose(estimate.values, plain(name).values[:, samples], atol=1e-7)


def test_order_of_signature_columns_does_not_matter(name):
    signature = load_signature(FIXTURE / "signature.tsv")
    bulk = fixture_bulk("per_million")
    if find_method(name).needs.reference in ("signature", "markers"):
        first, second = (run(name, bulk, s) for s in (signature, signature.take_types([2, 0, 3, 1])))
        np.testing.assert_array_equal(first.values, second.values)
    else:
        assert_result_or_reason(name, bulk, load_markers(FIXTURE / "markers.tsv"))


def test_chunking_changes_nothing(name, monkeypatch):
    expected = plain(name).values
    monkeypatch.setattr(context_module, "CHUNK_SAMPLES", 5)
    np.testing.assert_allclose(run(name, fixture_bulk(), fixture_cells()).values, expected, atol=1e-7)


def test_all_zero_sample_is_named_and_the_others_finish(name):
    bulk = fixture_bulk()
    padded = Bulk(bulk.genes, ["empty", *bulk.samples], np.c_[np.zeros(len(bulk.genes)), bulk.values], "counts")
    estimate = run(name, padded, fixture_cells())
    assert list(estimate.reasons) == [0]
    np.testing.assert_allclose(estimate.values[:, 1:], plain(name).values, atol=1e-7)


@pytest.mark.parametrize("samples", [1, 2])
def test_few_samples(name, samples):
    assert_result_or_reason(name, fixture_bulk().take_samples(np.arange(samples)), fixture_cells())


def test_constant_and_repeated_samples(name):
    bulk = fixture_bulk()
    values = np.repeat(bulk.values[:, :1], len(bulk.samples), axis=1)
    assert_result_or_reason(name, replace(bulk, values=values), fixture_cells())
    values = np.c_[np.full(len(bulk.genes), 7.0), bulk.values[:, 1:]]
    assert_result_or_reason(name, replace(bulk, values=values), fixture_cells())


def test_collinear_types(name):
    cells = fixture_cells()
    rows = np.r_[np.arange(len(cells)), np.flatnonzero(cells.cell_types == "A")]
    types = np.where(np.arange(len(rows)) < len(cells), cells.cell_types[rows], "A again")
    twice = Cells.of(cells.matrix()[rows], cells.genes, np.arange(len(rows)), types, cells.subjects[rows])
    assert_result_or_reason(name, fixture_bulk(), twice)
    signature = load_signature(FIXTURE / "signature.tsv").take_types([0, 1, 2, 3, 0])
    assert_result_or_reason(name, fixture_bulk(), replace(signature, cell_types=["A", "B", "C1", "C2", "A again"]))


def test_one_subject_and_a_type_of_one_cell(name):
    cells = replace(fixture_cells(), subjects=None)
    assert_result_or_reason(name, fixture_bulk(), cells)
    assert_result_or_reason(name, fixture_bulk(), cells.take(np.arange(np.argmax(cells.cell_types == "C2") + 1)))
