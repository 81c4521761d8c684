import json
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from deconvdb.simulate import scdesign
from deconvdb.simulate.scdesign import draw, with_new_genes, without_low_counts
from deconvdb.simulate.scdesign_fit import fit
from tests.inputs import load_cells, real, table
from tests.simulate.labelled import mix, tissue

CASES = ["astrocytes", "pancreas_delta_umi"]


@cache
def recorded(case):
    """The case's folder and record, its genes, cells and counts, and our fit."""
    folder = real("parity/scdesign") / case
    record = json.loads((folder / "case.json").read_text())
    if case == "astrocytes":
        genes, names, counts = table(real("parity") / record["inputs"]["cells"])
        counts = counts.T
    else:
        cells = load_cells(real("data") / record["inputs"]["cells"], ["delta"])
        genes, names, counts = cells.genes, cells.names, cells.matrix().toarray()
    return folder, record, genes, names, counts, fit(sparse.csr_array(counts))


def rows_of(path, names):
    found, _, values = table(path)
    position = {name: at for at, name in enumerate(found)}
    return values[[position[name] for name in names]]


def statistics(counts, original):
    """The columns of expected.tsv, for cells x genes counts."""
    libraries = counts.sum(axis=1)
    logs, real_logs = (
        np.log10(each * np.median(each.sum(axis=1)) / each.sum(axis=1, keepdims=True) + 1.01)
        for each in (counts, original)
    )
    return [
        counts.sum(),
        (counts == 0).mean(),
        np.median(libraries),
        libraries.std(ddof=1) / libraries.mean(),
        np.median((counts > 0).sum(axis=1)),
        *np.quantile(logs.mean(axis=0), [0.25, 0.5, 0.75]),
        np.median(logs.std(axis=0, ddof=1)),
        np.corrcoef(logs.mean(axis=0), real_logs.mean(axis=0))[0, 1],
        np.corrcoef((counts == 0).mean(axis=0), (original == 0).mean(axis=0))[0, 1],
    ]


@pytest.mark.parametrize("case", CASES)
def test_the_fit_matches_the_original(case):
    folder, _, genes, names, _, model = recorded(case)
    expected = rows_of(folder / "gene_parameters.tsv.gz", genes)[:, [0, 3, 4]]
    assert_array_equal(model.fitted, ~np.isnan(expected[:, 0]))
    assert_allclose(np.c_[model.rate, model.mu, model.sigma][model.fitted], expected[model.fitted], atol=1e-3, rtol=0)
    assert_allclose(np.c_[model.dropout_rates, model.libraries], rows_of(folder / "cell_parameters.tsv", names))


@pytest.mark.parametrize("mode", ["keep_genes", "new_genes"])
@pytest.mark.parametrize("case", CASES)
def test_the_average_draw_lies_within_the_originals_spread(case, mode):
    folder, record, _, _, counts, model = recorded(case)
    size, reads = record["parameters"]["cells"], record["parameters"]["total_reads"]
    model, rng = without_low_counts(model), np.random.default_rng(0)
    draws = (draw(with_new_genes(model, rng) if mode == "new_genes" else model, size, reads, rng) for _ in range(5))
    ours = np.mean([statistics(each.toarray(), counts) for each in draws], axis=0)
    mean, sd = rows_of(folder / "expected.tsv", [f"{mode}_mean", f"{mode}_sd"])
    assert (np.abs(ours - mean) <= 4 * sd).all()


@pytest.mark.parametrize("case", CASES)
def test_low_counts_bring_the_zeros_nearer_to_the_real_share(case):
    *_, counts, model = recorded(case)
    kept, lost = (
        draw(each, len(counts), int(counts.sum()), np.random.default_rng(0)).toarray()
        for each in (model, without_low_counts(model))
    )
    assert (counts == 0).mean() < (kept == 0).mean() < (lost == 0).mean() - 0.01


def test_a_gene_seen_in_one_cell_survives_only_with_low_counts():
    counts = np.random.default_rng(0).poisson(20, (10, 30)).astype(float)
    counts[1:, 0] = 0
    model = fit(sparse.csr_array(counts))
    kept, lost = (
        draw(each, 300, 10**6, np.random.default_rng(0)).toarray() for each in (model, without_low_counts(model))
    )
    assert (kept[:, 0] > 0).mean() == pytest.approx(0.1, abs=0.05)
    assert not lost[:, 0].any()


@pytest.mark.parametrize("most_cells", [500, 50])
def test_simulated_types_keep_their_genes_and_their_rna_content(most_cells, monkeypatch):
    monkeypatch.setattr(scdesign, "_CELLS_PER_TYPE", most_cells)
    settings = {"mixing": "ideal", "pure": True, "samples": 4, "cells_per_sample": 5000}
    plain = mix(tissue(), **settings).bulk.values
    kept, redrawn = (
        mix(tissue(), scdesign=True, scdesign_redraw=each, **settings).bulk.values for each in (False, True)
    )
    assert not np.allclose(kept, plain, rtol=0.05)
    assert_allclose(kept.sum(axis=0), plain.sum(axis=0), rtol=0.15)
    assert np.diag(np.corrcoef(kept.T, plain.T), 4).min() > 0.95
    # A gene that a type never expresses stays 0, so only the others lose their identity.
    seen = plain.all(axis=1)
    assert np.diag(np.corrcoef(np.log1p(redrawn[seen].T), np.log1p(plain[seen].T)), 4).max() < 0.3


def test_the_donors_of_a_type_share_its_redrawn_genes():
    settings = {"mixing": "ideal", "pure": True, "samples": 8, "one_donor": True}
    bulk = mix(tissue(), scdesign=True, scdesign_redraw=True, **settings).bulk
    assert bulk.samples[0].split("_")[-1] != bulk.samples[4].split("_")[-1]
    likeness = np.corrcoef(np.log1p(bulk.values.T))
    same_type, other_type = np.diag(likeness, 4), np.diag(likeness, 1)
    assert same_type.min() > 0.5 > other_type.max()
