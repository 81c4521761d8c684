"""Real files as their authors wrote them, and real pairs of bulk and reference."""

import numpy as np
import pytest

from deconvdb.data.genes import match_genes
from deconvdb.data.read import read_bulk, read_proportions, read_reference
from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.errors import InputError
from tests.data.files import frame
from tests.inputs import load_bulk, load_proportions, real


@pytest.mark.parametrize(
    ("name", "shape", "sample", "gene", "value"),
    [
        ("ABIS_TPMPBMC.txt", (6000, 12), "453W", "DDX11L1", 2.01926),
        ("featureCounts.txt", (1378, 6), "/home/mlsi/RNASeq/mapping/HBR_1/HBR_1.bam", "FRG1FP", 0),
        ("rnaseqc_gene_tpm.gct", (20000, 1), "TPM", "ENSG00000227232.4", 11.079849),
        ("htseq_counts.tsv", (49768, 1), "count", "NIST_ConsensusVector", 1859),
        ("abbas_mix_minimal.txt", (584, 12), "GSM279612", "1405_i_at", 1897.4),
    ],
)
def test_bulk_tables(name, shape, sample, gene, value):
    bulk = read_bulk(real(f"data/wild/{name}"))
    assert bulk.values.shape == shape
    assert bulk.values[bulk.genes == gene, bulk.samples == sample] == [value]


def test_a_series_matrix_needs_its_log_declared():
    path = real("data/wild/GSE42872_series_matrix.txt.gz")
    with pytest.raises(InputError, match="looks log-transformed"):
        read_bulk(path)
    bulk = read_bulk(path, units="log2")
    assert bulk.values.shape == (33297, 6)
    assert bulk.values[bulk.genes == "7892501", 0] == pytest.approx(2**7.24559)


def test_a_signature_with_bare_carriage_returns():
    ours, whole = map(
        read_reference, (real("data/wild/LM22_source_GEPs_head.txt"), real("data/signatures/LM22_full.tsv"))
    )
    assert ours.values.shape == (200, 22)
    rows, theirs = shared_genes(ours.genes, whole.genes)
    np.testing.assert_allclose(ours.values[rows], whole.values[theirs], rtol=1e-6)


def test_flow_cytometry_in_percent():
    expected = load_proportions(real("data/bulk/GSE107011/proportions_all_gates.tsv"))
    truth = read_proportions(real("data/wild/monaco_flow_cytometry.csv"), samples=expected.samples)
    np.testing.assert_allclose(truth.values, expected.values, rtol=1e-6)


@pytest.mark.parametrize("name", ["GSE107011", "GSE19830", "GSE11058", "GSE64385", "xu2025_blood_small"])
def test_real_values_are_told_from_their_logs_at_any_scale(name):
    bulk = load_bulk(real(f"data/bulk/{name}/expression.tsv.gz"))

    def read(values):
        return read_bulk(frame(values, bulk.genes))

    assert read(bulk.values / bulk.values.max() * 20).units == "linear"
    for logs in (np.log2(bulk.values + 1), np.log10(bulk.values + 1)):
        with pytest.raises(InputError, match="looks log-transformed"):
            read(logs)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("cells/pancreas_xin_980.h5ad", "cells/pancreas_segerstolpe_2k.h5ad"),
        ("cells/blood_kang.h5ad", "signatures/LM22.tsv"),
        ("cells/blood_kang.h5ad", "cells/blood_pbmc3k.h5ad"),
        ("bulk/xu2025_brain_medium/expression.tsv.gz", "cells/brain_darmanis.h5ad"),
    ],
)
def test_real_pairs_share_enough_genes(first, second):
    ours, theirs = (read_reference(real(f"data/{name}")).genes for name in (first, second))
    matched = match_genes(Bulk(ours, np.array(["a"]), np.ones((len(ours), 1))), theirs)
    assert set(ours) & set(theirs) <= set(matched.genes)
