import numpy as np
import polars as pl

from deconvdb.data.cells import Cells
from deconvdb.data.tables import Markers
from deconvdb.signatures.reference import Reference
from tests.inputs import FIXTURE, fixture_bulk, load_bulk, load_markers, table
from tests.parity.case import Case


def reference_of(case, genes, columns, values):
    """The recorded columns as purified samples. The gene list names no types, so all go under one."""
    names, classes = pl.read_csv(case.path("reference_classes"), separator="\t")
    pure = values[:, [columns.tolist().index(name) for name in names]]
    listed = pl.read_csv(case.path("regression_genes"), separator="\t")["gene"].to_numpy()
    markers = Markers(listed, np.full(len(listed), classes[0]), np.full(len(listed), np.nan))
    return Reference(Cells.of(pure.T, genes, names, classes, units="linear", purified=True), markers)


def blood(case):
    return load_bulk(case.path("bulk")), reference_of(case, *table(case.path("signature")))


def rat(case):
    bulk = load_bulk(case.path("bulk"))
    reference = reference_of(case, bulk.genes, bulk.samples, bulk.values)
    return bulk.take_samples(~np.isin(bulk.samples, reference.cells.names)), reference


def fixture(case):
    genes, names, values = table(FIXTURE / "subject_profiles.tsv.gz")
    cells = Cells.of(values.T, genes, names, [name.split("_")[0] for name in names], units="cpm", purified=True)
    return fixture_bulk("per_million"), Reference(cells, load_markers(FIXTURE / "markers.tsv"))


CASES = [
    Case("timer", "timer/GSE107011-ABIS", blood, {"excluded_types": ("gdT",)}),
    Case("timer", "timer/GSE19830", rat),
    Case("timer", "fixture/timer", fixture),
]
