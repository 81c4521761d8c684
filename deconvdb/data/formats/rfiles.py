"""Matrices and data frames saved by R, as .rds or .rda."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from deconvdb.data.formats.blocks import in_memory
from deconvdb.data.formats.frames import Frame, choose, from_pandas
from deconvdb.data.formats.table import Matrix
from deconvdb.errors import InputError


def r_objects(path: Path) -> dict[str, Any]:
    """The file's objects by name, as rdata gives them. An .rds has one, named after the file."""
    import rdata

    with warnings.catch_warnings():
        # rdata warns of every class that it returns as bare slots, which is how they are used here.
        warnings.simplefilter("ignore", UserWarning)
        return {path.stem: rdata.read_rds(path)} if path.suffix.lower() == ".rds" else dict(rdata.read_rda(path))


def sparse_slots(stored: Any) -> tuple[sparse.csr_array, list[str], list[str]]:
    """A genes x cells dgCMatrix as a cells x genes matrix, with its genes and its cells."""
    genes, cells = (list(map(str, names)) for names in stored.Dimnames)
    return sparse.csr_array((stored.x, stored.i, stored.p), shape=(len(cells), len(genes))), genes, cells


def read_r(path: Path, sheet: str | None) -> Frame | Matrix:
    objects = r_objects(path)
    usable = [name for name, each in objects.items() if _is_sparse(each) or len(getattr(each, "shape", ())) == 2]
    chosen = choose(str(path), list(objects) if sheet or not usable else usable, sheet, "object")
    stored = objects[chosen]
    if _is_sparse(stored):
        counts, genes, cells = sparse_slots(stored)
        return Matrix(str(path), in_memory(counts), {"": cells}, {"": genes})
    if chosen not in usable or isinstance(stored, np.ndarray):
        raise InputError(
            f"{path}: {chosen!r} is not a data frame, or a matrix with row and column names. "
            "In R, save the matrix alone, as with saveRDS(counts(x), 'counts.rds'), or write an .h5ad."
        )
    return from_pandas(stored.to_pandas() if hasattr(stored, "dims") else stored)


def _is_sparse(stored: Any) -> bool:
    slots = vars(stored) if hasattr(stored, "__dict__") else {}
    return slots.keys() >= {"x", "i", "p", "Dimnames"} and all(names is not None for names in stored.Dimnames)
