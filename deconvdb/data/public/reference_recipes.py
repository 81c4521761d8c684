"""How the downloaded files of each reference become cells or markers. Arguments are named by the files' roles."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from deconvdb.data.cells import Cells
from deconvdb.data.formats.rfiles import r_objects, sparse_slots
from deconvdb.data.formats.sources import open_source
from deconvdb.data.formats.table import Table
from deconvdb.data.read import read_cells, read_markers
from deconvdb.data.tables import Markers

_BLOOD_TYPES = {
    **dict.fromkeys(("Naive CD4 T", "Memory CD4 T", "CD4 T cells"), "CD4 T"),
    **dict.fromkeys(("CD14+ Mono", "FCGR3A+ Mono", "CD14+ Monocytes", "FCGR3A+ Monocytes"), "monocyte"),
    **{"B cells": "B", "CD8 T cells": "CD8 T", "DC": "dendritic", "Platelet": "platelet"},
}


def _blood_types(labels: Iterable[str]) -> list[str]:
    return [_BLOOD_TYPES.get(label, label) for label in labels]


def darmanis(expression: Path, labels: Path) -> Cells:
    cells = read_cells(expression, labels=labels, subject_column="experiment_sample_name", condition_column="age")
    fetal = np.strings.startswith(np.asarray(cells.conditions), "prenatal")
    return replace(cells, conditions=np.where(fetal, "fetal", "adult"))


def zhang(expression: Path) -> Cells:
    types = {"Human mature astrocytes": "astrocytes", "Human Neurons": "neurons", "Human Endothelial": "endothelial"}
    types |= {"Human Oligodendrocytes": "oligodendrocytes", "Human Microglia/Macrophage": "microglia"}
    table = open_source(expression)
    assert isinstance(table, Table)
    genes, occurrences = np.array(table.labels[""]), Counter(table.labels[""])
    single = np.array([occurrences[gene] == 1 for gene in table.labels[""]])
    libraries = [at for at, heading in enumerate(table.columns) if heading in types]
    cell_types = [types[table.columns[at]] for at in libraries]
    names = [f"{kind}_{cell_types[: at + 1].count(kind)}" for at, kind in enumerate(cell_types)]
    return Cells.of(
        table.values[single][:, libraries].T, genes[single], names, cell_types, units="linear", purified=True
    )


def xin(expression: Path, subjects: Path) -> Cells:
    example = r_objects(expression)["scClassify_example"]
    counts, genes, names = sparse_slots(example["exprsMat_xin_subset"])
    # The file has log2(x + 1) of counts scaled by cell, and each cell's smallest value stands for one read.
    scaled = np.exp2(counts.data) - 1
    one_read = np.minimum.reduceat(scaled, counts.indptr[:-1])
    counts.data = np.rint(scaled / np.repeat(one_read, np.diff(counts.indptr)))
    donors = r_objects(subjects)["Xin_Islet_scRNAseq_Annotations"].set_index("X").loc[names]
    conditions = np.where(donors["Condition"] == "T2D", "T2D", "healthy")
    return Cells.of(counts, genes, names, example["xin_cellTypes"], donors["Donor_ID"], conditions)


def _islets(path: Path, study: str, diabetic: Callable[[str], bool]) -> Cells:
    objects = r_objects(path)
    counts = objects[f"{study}_counts"].to_pandas()
    subjects = [name.partition("_")[0] for name in counts.columns]
    conditions = ["T2D" if diabetic(subject) else "healthy" for subject in subjects]
    cell_types = objects[f"{study}_true_cell_label"]
    return Cells.of(counts.to_numpy().T, counts.index, counts.columns, cell_types, subjects, conditions)


def segerstolpe(expression: Path) -> Cells:
    return _islets(expression, "Seg", lambda subject: subject.endswith("T2D"))


def baron(expression: Path) -> Cells:
    return _islets(expression, "Baron", lambda subject: subject == "human4")


def pbmc3k(expression: Path, labels: Path) -> Cells:
    counts, genes, names = sparse_slots(r_objects(expression)["pbmc_matrix"])
    about = r_objects(labels)["pbmc_meta"].loc[names]
    # The file has ln(1 + counts per 10,000).
    depth = np.repeat(about["nCount_RNA"].to_numpy(float), np.diff(counts.indptr))
    counts.data = np.rint(np.expm1(counts.data) * depth / 1e4)
    return Cells.of(counts, genes, names, _blood_types(about["classified"]))


def kang(expression: Path) -> Cells:
    experiment = r_objects(expression)["example_sce"]
    counts, _, names = sparse_slots(experiment.assays.data.listData["counts"])
    genes, about = experiment.rowRanges.elementMetadata.listData["SYMBOL"], experiment.colData.listData
    subjects = [sample.replace("ctrl", "d") for sample in about["sample_id"]]
    conditions = np.where(about["group_id"] == "ctrl", "unstimulated", "stimulated")
    cells = Cells.of(counts, genes, names, _blood_types(about["cluster_id"]), subjects, conditions)
    return cells.take(np.asarray(cells.conditions) == "unstimulated")


def mckenzie(markers: Path) -> Markers:
    types = {"ast": "astrocytes", "end": "endothelial", "mic": "microglia", "neu": "neurons"}
    types |= {"oli": "oligodendrocytes", "opc": "OPC"}
    (listed,) = r_objects(markers).values()
    return read_markers(listed.assign(cell_type=listed["cell"].map(types))[["markers", "cell_type"]])


RECIPES: dict[str, Callable[..., Cells | Markers]] = {
    each.__name__: each for each in (darmanis, zhang, xin, segerstolpe, baron, pbmc3k, kang, mckenzie)
}
