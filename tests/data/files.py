"""Small inputs for the readers' tests."""

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

GENES = ["ACTB", "CD3E", "NA", "TP53"]
SAMPLES = ["001", "b 2", "S3"]
VALUES = np.array([[1200.5, 30, 0], [7.25, 45000, 3], [0, 2, 880], [64, 0.125, 19]])
ROWS = [["gene", *SAMPLES], *([gene, *(f"{v:g}" for v in row)] for gene, row in zip(GENES, VALUES, strict=True))]


def text(rows=ROWS, separator="\t", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def assert_clean(bulk):
    assert bulk.genes.tolist() == GENES
    assert bulk.samples.tolist() == SAMPLES
    np.testing.assert_array_equal(bulk.values, VALUES)


def frame(values, genes=None, samples=None):
    genes = [f"G{n:04}" for n in range(len(values))] if genes is None else genes
    return pd.DataFrame(values, index=genes, columns=samples or [f"s{n}" for n in range(np.shape(values)[1])])


def counts(genes=600, samples=8, depth=4.0, seed=0):
    """Counts with the long tail of real expression."""
    rng = np.random.default_rng(seed)
    return rng.poisson(rng.lognormal(depth, 2, (genes, 1)) * rng.gamma(5, 0.2, (genes, samples))).astype(float)


def annotated(layout=sparse.csr_matrix):
    """30 cells x 200 genes, both in sorted order within each of three types."""
    obs = pd.DataFrame(
        {
            "cell_type": pd.Categorical(np.repeat(["B", "NK", "T"], 10)),
            "subject": np.tile(np.repeat(["d1", "d2"], 5), 3),
        },
        index=[f"c{n:02}" for n in range(30)],
    )
    var = pd.DataFrame(index=[f"G{n:04}" for n in range(200)])
    return anndata.AnnData(layout(counts(200, 30, depth=0).T.astype(np.float32)), obs, var)
