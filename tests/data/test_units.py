import numpy as np
import pytest
from scipy import sparse

from deconvdb.data.read import read_bulk, read_cells, read_signature
from deconvdb.data.tables import per_million
from deconvdb.errors import InputError
from tests.data.files import annotated, counts, frame

COUNTS = counts()
CPM = per_million(COUNTS)
LOGS = {
    "log2": np.log2(CPM + 0.01),
    "log2p1": np.log2(CPM + 1.01),
    "ln": np.log(CPM + 0.01),
    "log1p": np.log1p(CPM + 0.01),
    "log10": np.log10(CPM + 0.01),
}


@pytest.mark.parametrize("units", LOGS)
def test_a_declared_log_is_undone(units):
    bulk = read_bulk(frame(LOGS[units]), units=units)
    np.testing.assert_allclose(bulk.values, CPM + 0.01, rtol=1e-10)
    assert bulk.units == "linear"
    assert units in bulk.notes[0]


@pytest.mark.parametrize("read", [read_bulk, read_signature])
@pytest.mark.parametrize("units", LOGS)
def test_an_undeclared_log_is_refused_with_the_option(read, units):
    with pytest.raises(InputError, match="set units to 'log2'"):
        read(frame(LOGS[units]))


@pytest.mark.parametrize(
    "values",
    [CPM / 1e6, CPM / 1e4, CPM / CPM.max() * 20, counts(depth=-3).clip(0, 12), CPM / CPM.max(axis=0)],
    ids=["fractions", "percent", "rescaled", "shallow counts", "largest gene is 1"],
)
def test_small_linear_values_are_no_logs(values):
    np.testing.assert_array_equal(read_bulk(frame(values)).values, values)


def test_linear_overrules_the_look_of_logs_with_a_note():
    bulk = read_bulk(frame(LOGS["log2p1"]), units="linear")
    np.testing.assert_array_equal(bulk.values, LOGS["log2p1"])
    assert "look like logs" in bulk.notes[0]


def test_fractional_counts_of_a_quantifier_are_counts():
    assert read_bulk(frame(COUNTS * 0.97), units="counts").units == "counts"


@pytest.mark.parametrize(
    ("values", "units", "message"),
    [
        (COUNTS, "log2", "too high for such a log"),
        (LOGS["log2p1"], "log10", "too high for such a log"),
        (LOGS["log2"], "log2p1", "negative value"),
        (LOGS["log2p1"], "tpm", "declared as tpm, but looks log-transformed"),
        (CPM, "counts", "sum to 1,000,000"),
        (CPM * 30, "tpm", "well over a million"),
        (CPM / 1e6, "cpm", "reach only"),
        (LOGS["log2"] - LOGS["log2"].mean(axis=1, keepdims=True), "log2", "z-scores"),
        (CPM, "fpkm", "not known"),
    ],
)
def test_values_are_checked_against_their_units(values, units, message):
    with pytest.raises(InputError, match=message):
        read_bulk(frame(values), units=units)


def test_report_16_rescaled_values_pass_as_linear_but_never_as_counts():
    rescaled = frame(COUNTS / COUNTS.max())
    assert read_bulk(rescaled).units == "linear"
    with pytest.raises(InputError, match="declared as counts, but its values are fractional"):
        read_bulk(rescaled, units="counts")
    with pytest.raises(InputError, match="maximum of 1 within each gene"):
        read_bulk(frame((COUNTS + 1) / (COUNTS + 1).max(axis=1, keepdims=True)))


@pytest.mark.parametrize("on_disk", [False, True])
def test_report_17_logs_relabelled_as_counts_are_refused_with_the_layers_of_counts(tmp_path, on_disk):
    data = annotated()
    raw = data.X.toarray()
    data.layers.update(umi=data.X.copy(), scaled=raw - raw.mean(axis=0))
    data.X = sparse.csr_matrix(np.log1p(raw / raw.sum(axis=1, keepdims=True) * 1e4))
    data.write_h5ad(tmp_path / "a.h5ad")
    source = tmp_path / "a.h5ad" if on_disk else data
    for options in ({}, {"units": "counts"}, {"layer": "scaled"}):
        with pytest.raises(InputError, match=r"look like counts are 'umi'\.$"):
            read_cells(source, **options)
    with pytest.raises(InputError, match="'log1p' or 'log2p1'"):
        read_cells(source, units="ln")
    np.testing.assert_array_equal(read_cells(source, layer="umi").matrix().toarray(), raw)
    np.testing.assert_allclose(read_cells(source, units="log1p").totals, 1e4, rtol=1e-5)


def test_report_18_every_linear_unit_is_taken_and_recorded():
    assert [read_bulk(frame(values)).units for values in (COUNTS, CPM)] == ["counts", "linear"]
    for units in ("cpm", "tpm", "linear"):
        bulk = read_bulk(frame(CPM), units=units)
        assert bulk.units == units
        np.testing.assert_array_equal(bulk.values, CPM)
