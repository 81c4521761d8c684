import numpy as np

from deconvdb.data.cells import Cells
from tests.inputs import FIXTURE, load_bulk, load_signature
from tests.parity.case import Case
from tests.parity.regression import bulk_and_signature, mixed_bulk, tissue_labels

ARRAYS = {"gamma": "microarray-gene", "pseudocount": 0}
RANKINGS = {"diff": "diff", "regression": "regression", "p_value_original": "p_value"}


def bulk_and_pure_tissues(case):
    labels, arrays = tissue_labels(), load_bulk(case.path("bulk"))
    pure = arrays.take_samples(np.isin(arrays.samples, list(labels)))
    tissues = [labels[sample] for sample in pure.samples]
    return mixed_bulk(case), Cells.of(pure.values.T, pure.genes, pure.samples, tissues, units="linear", purified=True)


def bulk_and_profiles(case):
    return mixed_bulk(case), load_signature(FIXTURE / "profiles.tsv.gz")


CASES = [
    Case("dtangle", "dtangle/GSE107011-ABIS", bulk_and_signature, {"gamma": "rna-seq"}),
    Case("dtangle", "dtangle/GSE19830", bulk_and_pure_tissues, ARRAYS),
    Case("dtangle", "fixture/dtangle", bulk_and_profiles, {"gamma": "rna-seq"}),
    Case("dtangle", "fixture/dtangle_gamma1", bulk_and_profiles),
    *(
        Case(
            "dtangle",
            "dtangle/GSE19830",
            bulk_and_pure_tissues,
            {**ARRAYS, "marker_method": ours},
            f"marker_method_{theirs}.tsv",
            timed=False,
        )
        for ours, theirs in RANKINGS.items()
    ),
]
