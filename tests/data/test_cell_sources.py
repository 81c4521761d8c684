"""Cells from .h5ad, 10x output and dense tables, and their labels."""

import gzip
import pickle

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import mmwrite

from deconvdb.data import cells as cells_module
from deconvdb.data import labelled_cells
from deconvdb.data.read import read_bulk, read_cells, read_reference
from deconvdb.errors import InputError
from tests.data.files import annotated, text

DATA = annotated()
DENSE = DATA.to_df()
LABELS = DATA.obs.iloc[::-1].reset_index(names="cell")


def assert_same(cells, rows=slice(None)):
    np.testing.assert_array_equal(cells.matrix().toarray(), DENSE.to_numpy()[rows])
    assert cells.genes.tolist() == DATA.var_names.tolist()
    assert cells.cell_types.tolist() == DATA.obs["cell_type"].iloc[rows].tolist()
    assert cells.units == "counts"


@pytest.fixture
def as_atlas(monkeypatch):
    monkeypatch.setattr(cells_module, "BLOCK_ENTRIES", 700)
    monkeypatch.setattr(labelled_cells, "_HELD_ENTRIES", 1000)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix, np.asarray])
def test_an_atlas_stays_on_disk_and_can_go_to_a_worker(tmp_path, as_atlas, layout):
    annotated(layout)[::-1, ::-1].copy().write_h5ad(tmp_path / "a.h5ad", compression="gzip")
    cells = read_cells(tmp_path / "a.h5ad")
    assert max(block.nnz for block in cells.blocks) < 1000
    assert len(pickle.dumps(cells.blocks)) < 1000
    assert_same(cells)
    assert_same(pickle.loads(pickle.dumps(cells)))
    assert cells.subjects.tolist() == DATA.obs["subject"].tolist()


def test_an_atlas_that_changes_or_is_damaged_is_refused(tmp_path, as_atlas):
    DATA.write_h5ad(tmp_path / "a.h5ad")
    cells = read_cells(tmp_path / "a.h5ad")
    with h5py.File(tmp_path / "a.h5ad", "a") as file:
        file["X/indices"][-1] = 5000
        file["more"] = np.zeros(1000)
    with pytest.raises(InputError, match="changed while it was in use"):
        cells.matrix()
    with pytest.raises(InputError, match="is damaged"):
        read_cells(tmp_path / "a.h5ad")


def test_raw_has_its_own_genes(tmp_path):
    data = DATA.copy()
    data.raw = data
    data = data[:, :20].copy()
    data.write_h5ad(tmp_path / "a.h5ad")
    for source in (data, tmp_path / "a.h5ad", anndata.read_h5ad(tmp_path / "a.h5ad", backed="r")):
        assert_same(read_cells(source, layer="raw"))
        with pytest.raises(InputError, match=r"no matrix 'counts'.*'X', 'raw'"):
            read_cells(source, layer="counts")


def test_repeated_genes_are_summed_and_counters_dropped(as_atlas):
    data = DATA.copy()
    data.var["symbol"] = ["Z", "Z", "__no_feature", *data.var_names[3:]]
    cells = read_cells(data, gene_column="symbol")
    expected = np.column_stack([DENSE.iloc[:, 3:], DENSE.iloc[:, :2].sum(axis=1)])
    np.testing.assert_array_equal(cells.matrix().toarray(), expected)
    assert ("Z", "G0001") in cells.aliases


def test_label_columns_and_cells_without_a_label():
    data = DATA.copy()
    data.obs = data.obs.rename(columns={"cell_type": "kind"}).assign(donor=[7.0] * 29 + [np.nan], condition="None")
    data.obs.loc["c00", "kind"] = np.nan
    with pytest.raises(InputError, match=r"no column 'cell_type': set cell_type_column.*'kind'"):
        read_cells(data)
    cells = read_cells(data, cell_type_column="kind", subject_column="donor")
    assert_same(cells, slice(1, 29))
    assert (set(cells.subjects), set(cells.conditions), cells.states, len(cells.notes)) == ({"7"}, {"None"}, None, 2)


def test_a_bad_value_is_named_by_gene_and_cell():
    data = annotated(np.asarray)
    data.X[17, 5] = np.nan
    with pytest.raises(InputError, match="missing value for gene 'G0005' in cell 'c17'"):
        read_cells(data)


def test_matrix_market_with_a_prefix_and_antibodies(tmp_path, write):
    with gzip.open(tmp_path / "GSM1_matrix.mtx.gz", "wb") as file:
        mmwrite(file, sparse.vstack([DATA.X.T, np.ones((1, 30))]))
    features = [[f"ENSG{n}", gene, "Gene Expression"] for n, gene in enumerate(DATA.var_names)]
    write(text([*features, ["CD3", "CD3", "Antibody Capture"]]), "GSM1_features.tsv")
    with pytest.raises(InputError, match=r"GSM1_barcodes.tsv"):
        read_cells(tmp_path, labels=LABELS)
    write("\n".join(DATA.obs_names), "GSM1_barcodes.tsv")
    assert_same(read_cells(tmp_path, labels=LABELS))
    assert_same(read_reference(tmp_path / "GSM1_matrix.mtx.gz", labels=LABELS))
    with pytest.raises(InputError, match="Set labels"):
        read_reference(tmp_path)


@pytest.mark.parametrize(
    ("group", "keys"), [("matrix", ("features/id", "features/name")), ("GRCh38", ("genes", "gene_names"))]
)
def test_10x_hdf5_of_both_versions(tmp_path, group, keys):
    stored = {"data": DATA.X.data.astype(int), "indices": DATA.X.indices, "indptr": DATA.X.indptr, "shape": (200, 30)}
    names = {"barcodes": DATA.obs_names, keys[0]: [f"ENSG{n}" for n in range(200)], keys[1]: DATA.var_names}
    names |= {"features/feature_type": ["Gene Expression"] * 200} if group == "matrix" else {}
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_group(group).update(stored | {key: np.array(each, dtype="S") for key, each in names.items()})
    assert_same(read_cells(tmp_path / "a.h5", labels=LABELS))


def test_dense_tables(write):
    labels = write(LABELS.to_csv(index=False), "labels.csv")
    assert_same(read_reference(write(DENSE.T.to_csv()), labels=labels))
    assert_same(read_reference(write(DENSE.to_csv()), labels=labels))
    assert_same(read_reference(write(DATA.obs.join(DENSE).to_csv())))
    with pytest.raises(InputError, match="Set labels"):
        read_cells(DENSE.T)


def test_types_as_the_header(write):
    path = write(DENSE.T.set_axis(DATA.obs["cell_type"], axis=1).to_csv(sep="\t", index_label="GeneSymbol"))
    assert_same(read_reference(path))
    assert_same(read_reference(pd.read_csv(path, sep="\t")))


def test_one_repeated_type_does_not_make_a_signature_single_cells():
    table = DENSE.T.iloc[:, :4].set_axis(["B", "B", "NK", "T"], axis=1)
    with pytest.raises(InputError, match="set purified"):
        read_reference(table)
    assert read_reference(table, purified=True).cell_types.tolist() == ["B", "B", "NK", "T"]


def test_a_label_table_takes_the_pure_samples_of_a_bulk_table(write):
    labels = write("sample\tcell_type\nc01\tB\nc05\tNA\nc12\tNK\nelsewhere\tT\n")
    cells = read_cells(DENSE.T, labels=labels, purified=True)
    assert_same(cells, [1, 12])
    assert cells.purified
    assert "28 of 30" in cells.notes[0]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS.assign(cell=LABELS["cell"] + "-1"), "labels none of the cells.*'c00'.*'c29-1'"),
        (pd.concat([LABELS, LABELS[:1].assign(cell_type="B")]), "labels 'c29' more than once"),
        (LABELS.assign(subject=[None] * 10 + ["d1"] * 20), "no subject for any cell of 'T'"),
    ],
)
def test_labels_that_do_not_fit(labels, message):
    with pytest.raises(InputError, match=message):
        read_cells(DATA, labels=labels)


def test_bulk_samples_from_a_layer(tmp_path):
    data = DATA.copy()
    data.layers["counts"], data.X = data.X, data.X.log1p()
    data.write_h5ad(tmp_path / "a.h5ad")
    with pytest.raises(InputError, match="set layer to 'counts'"):
        read_bulk(tmp_path / "a.h5ad")
    np.testing.assert_array_equal(read_bulk(tmp_path / "a.h5ad", layer="counts").values, DENSE.T)
