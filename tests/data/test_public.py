"""Data sets by id. Downloads come from a folder or a loopback server, never from the real host."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from deconvdb.data.public.catalogue import PUBLIC, PinnedFile, PublicSet
from deconvdb.data.public.fetch import find_set, load, locate
from deconvdb.data.tables import shared_genes
from deconvdb.errors import InputError, UnsuitableError
from tests.data.files import VALUES, assert_clean, text
from tests.inputs import ROOT, load_bulk, load_cells, load_markers, load_proportions, load_signature, real

TOY = PinnedFile("owner/repository/commit/toy.tsv", hashlib.sha256(text().encode()).hexdigest())


def downloadable(kind):
    return [name for name, entry in PUBLIC.items() if entry.downloads and entry.kind == kind and not entry.part_of]


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.setenv("DECONVDB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("DECONVDB_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("DECONVDB_DATA", raising=False)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.setitem(PUBLIC, "toy", PublicSet("toy", "signature", "A toy.", files={"signature": TOY}))
    put(tmp_path / "mirror" / TOY.path, text())
    return tmp_path / "mirror" / TOY.path


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    ) as served:
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("DECONVDB_MIRROR", f"http://user:secret@127.0.0.1:{served.server_port}/")
        yield served
        served.shutdown()


@pytest.fixture
def origin(monkeypatch):
    monkeypatch.setenv("DECONVDB_MIRROR", str(real("data/origin")))


def test_a_file_is_downloaded_once_and_again_if_damaged(toy, server):
    (cached,) = locate("toy")
    cached.write_text("damaged")
    np.testing.assert_array_equal(load("toy").values, VALUES)
    toy.unlink()
    assert locate("toy") == [cached]


def test_a_wrong_file_is_not_kept(toy, server, tmp_path):
    toy.write_text("something else")
    with pytest.raises(InputError, match="SHA-256"):
        locate("toy")
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_failed_download_says_which_file_to_put_where(toy, server, tmp_path):
    toy.unlink()
    with pytest.raises(InputError, match="answered 404") as caught:
        locate("toy")
    assert f"Download {TOY.url} and put it at {tmp_path / 'cache' / TOY.path}" in str(caught.value)
    assert "secret" not in str(caught.value)
    put(tmp_path / "cache" / TOY.path, text())
    np.testing.assert_array_equal(load("toy").values, VALUES)


def test_a_local_copy_never_stands_in_for_a_download(toy, tmp_path, monkeypatch):
    put(tmp_path / "data/signatures/toy.tsv", text().replace("880", "1"))
    monkeypatch.setenv("DECONVDB_DATA", str(tmp_path / "data"))
    np.testing.assert_array_equal(load("toy").values, VALUES)


def test_a_set_without_a_public_copy_is_skipped_until_it_is_supplied(tmp_path, monkeypatch):
    with pytest.raises(UnsuitableError, match=r"DECONVDB_DATA.*signatures/LM22.tsv.*Non-commercial"):
        load("LM22")
    put(tmp_path / "second/signatures/LM22.tsv", text())
    monkeypatch.setenv("DECONVDB_DATA", os.pathsep.join([str(tmp_path / "first"), str(tmp_path / "second")]))
    np.testing.assert_array_equal(load("LM22").values, VALUES)


def test_an_unlisted_id_in_a_data_folder(tmp_path, monkeypatch):
    put(tmp_path / "bulk/mine/expression.tsv", text())
    put(tmp_path / "bulk/mine/proportions.tsv", "sample\tA\tB\nS3\t0.2\t0.8\n")
    put(tmp_path / "bulk/mine/proportions_flow.tsv", "sample\tA\tB\nS3\t0.4\t0.6\n")
    monkeypatch.setenv("DECONVDB_DATA", str(tmp_path))
    assert (find_set("mine").kind, len(locate("mine"))) == ("bulk", 3)
    assert_clean(load("mine").bulk)
    assert [load("mine", truth).cell_shares.values[0, 2] for truth in (None, "flow")] == [0.2, 0.4]
    with pytest.raises(InputError, match="Set truth to 'flow'"):
        load("mine", "other")
    with pytest.raises(InputError, match="no data set"):
        locate("../bulk/mine")
    with pytest.raises(InputError, match="Did you mean 'brain_darmanis'"):
        locate("brain_darmani")


def test_finding_sets_imports_no_numerical_library():
    code = "import sys, deconvdb.data.public.fetch; print(*{'numpy', 'polars', 'scipy', 'pooch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == ""


def test_every_set_has_its_credit_and_lm22_is_never_downloaded():
    assert all(entry.citation and entry.terms and entry.units for entry in PUBLIC.values())
    assert not any(entry.downloads for name, entry in PUBLIC.items() if name.startswith("LM22"))


def test_the_pinned_files_and_ids_are_those_of_the_real_data():
    sets = json.loads(real("data/origin/manifest.json").read_text())["datasets"]
    assert all(PUBLIC[each["id"]].downloads for each in sets)
    pinned = {(file.url, file.sha256) for entry in PUBLIC.values() for file in entry.files.values()}
    assert pinned <= {(file["url"], file["sha256"]) for each in sets for file in each["files"]}
    local = [
        path.stem for pattern in ("bulk/*", "cells/*.h5ad", "signatures/*.tsv") for path in real("data").glob(pattern)
    ]
    assert set(local) <= set(PUBLIC)


def assert_same_truth(ours, path):
    expected = load_proportions(path).of_samples(ours.samples)
    assert sorted(ours.cell_types) == sorted(expected.cell_types)
    values = (each.values[np.argsort(each.cell_types)] for each in (ours, expected))
    np.testing.assert_allclose(*values, atol=1e-6, equal_nan=False)


@pytest.mark.parametrize("name", downloadable("bulk"))
def test_bulk_recipes_give_the_prepared_copies(origin, name):
    folder, mixtures = real(f"data/bulk/{name}"), load(name)
    expected = load_bulk(folder / "expression.tsv.gz")
    assert (mixtures.bulk.genes.tolist(), mixtures.bulk.samples.tolist()) == (
        expected.genes.tolist(),
        expected.samples.tolist(),
    )
    np.testing.assert_allclose(mixtures.bulk.values, expected.values, rtol=6e-6)
    assert mixtures.bulk.units == PUBLIC[name].units
    assert_same_truth(
        mixtures.rna_shares if name in ("GSE19830", "GSE64385") else mixtures.cell_shares, folder / "proportions.tsv"
    )


def test_further_truths(origin, monkeypatch):
    assert_same_truth(
        load("GSE64385", "immune_only").rna_shares, real("data/bulk/GSE64385/proportions_immune_only.tsv")
    )
    with pytest.raises(UnsuitableError, match=r"proportions_author_labels.tsv"):
        load("xu2025_brain_small", "author_labels")
    monkeypatch.setenv("DECONVDB_DATA", str(real("data")))
    path = real("data/bulk/xu2025_brain_small/proportions_author_labels.tsv")
    assert_same_truth(load("xu2025_brain_small", "author_labels").cell_shares, path)
    assert path in locate("xu2025_brain_small")


@pytest.mark.parametrize("name", downloadable("cells"))
def test_cell_recipes_give_the_prepared_copies(origin, name):
    cells, expected = load(name), load_cells(real(f"data/cells/{name.removesuffix('_2donors')}.h5ad"))
    if name == "blood_kang_2donors":
        expected = expected.take(np.isin(expected.names, cells.names))
    for labels in ("names", "cell_types", "subjects", "conditions"):
        np.testing.assert_array_equal(getattr(cells, labels), getattr(expected, labels))
    ours, theirs = shared_genes(cells.genes, expected.genes)
    assert len(ours) == {"blood_pbmc3k": 13689, "blood_kang_2donors": 1016}.get(name, len(expected.genes))
    found, prepared = cells.take_genes(ours).matrix(), expected.take_genes(theirs).matrix()
    assert (abs(found - prepared) > 1e-7 * prepared).nnz == 0
    assert (cells.units, cells.purified) == (PUBLIC[name].units, name == "brain_zhang_purified")


@pytest.mark.parametrize("name", downloadable("signature"))
def test_signatures_are_the_prepared_copies(origin, name):
    signature, expected = load(name), load_signature(real(f"data/signatures/{name}.tsv"))
    assert (signature.genes.tolist(), signature.cell_types.tolist()) == (
        expected.genes.tolist(),
        expected.cell_types.tolist(),
    )
    np.testing.assert_allclose(signature.values, expected.values, rtol=6e-6)
    assert signature.basis == ("cell" if name.startswith("ABIS") else "rna")


@pytest.mark.parametrize("species", ["combined", "human", "mouse"])
def test_marker_lists_are_the_prepared_copies(origin, species):
    markers = load(f"McKenzie_brain_markers_{species}".removesuffix("_combined"))
    expected = load_markers(real(f"data/signatures/extra/McKenzie_brain_markers_{species}.tsv"))
    assert all(markers.of(kind).tolist() == expected.of(kind).tolist() for kind in set(expected.cell_types))


@pytest.mark.parametrize(("name", "pure", "mixed"), [("GSE19830", 9, 33), ("GSE11058", 12, 12)])
def test_pure_and_mixed_arrays(origin, monkeypatch, name, pure, mixed):
    monkeypatch.setenv("DECONVDB_DATA", str(real("data")))
    cells, mixtures = load(f"{name}_pure"), load(f"{name}_mixed")
    rows = (line.split("\t") for line in real(f"data/bulk/{name}/samples.tsv").read_text().splitlines()[1:])
    assert dict(zip(cells.names, cells.cell_types, strict=True)) == {sample: kind for sample, kind in rows if kind}
    assert (cells.purified, len(cells), len(mixtures.bulk.samples)) == (True, pure, mixed)
    assert mixtures.rna_shares.values.max() < 1


def test_a_signatures_columns_as_purified_samples(tmp_path, monkeypatch):
    put(tmp_path / "signatures/LM22_full.tsv", text())
    monkeypatch.setenv("DECONVDB_DATA", str(tmp_path))
    cells = load("LM22_full_pure")
    assert (cells.purified, cells.cell_types.tolist()) == (True, ["001", "S3", "b 2"])
    np.testing.assert_array_equal(cells.matrix().toarray(), VALUES.T[[0, 2, 1]])
