import numpy as np
from anndata import AnnData
from dtangle import deconvolut
from harness import serve


def dtangle(bulk, reference):
    mixtures, pure = AnnData(np.log2(bulk.T + 1)), AnnData(np.log2(reference.T.reset_index(drop=True) + 1))
    pure.obs["cell_type"] = reference.columns

    def call():
        deconvolut(mixtures, pure, "cell_type")
        return mixtures.obsm["dtangle"]

    return call


serve(dtangle=dtangle)
