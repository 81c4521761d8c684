"""Inputs and comparisons that the tests of the single-cell methods share."""

import numpy as np

from deconvdb.data.tables import Bulk, shared_genes
from tests.inputs import fixture_bulk, fixture_cells, load_bulk, load_cells, load_signature, table

BRAIN_TYPES = ["astrocytes", "endothelial", "microglia", "neurons", "oligodendrocytes"]


def bulk_and_cells(case, samples=None):
    """The case's bulk, cut to its first `samples` if given, and its cells."""
    if not case.is_real:
        return fixture_bulk(), fixture_cells()
    bulk, path = load_bulk(case.path("bulk"), "counts"), case.path("cells")
    cells = load_cells(path, BRAIN_TYPES if path.name.startswith("brain") else None)
    return bulk if samples is None else bulk.take_samples(np.arange(samples)), cells


def first_samples_and_cells(case):
    """For a case whose original ran on only as many samples as it records."""
    return bulk_and_cells(case, case.record["size"]["samples"] if case.is_real else None)


def recorded(case, name, column):
    """One column of one of a real case's tables."""
    _, columns, values = table(case.folder / name)
    return values[:, columns.tolist().index(column)]


def assert_rows_match(path, genes, values, **tolerances):
    """`values`, one row for each of the sorted `genes`, agree with a recorded table on the genes that both have."""
    expected = load_signature(path)
    ours, theirs = shared_genes(genes, expected.genes)
    assert len(ours) > 100
    np.testing.assert_allclose(values[ours], expected.values[theirs][:, np.argsort(expected.cell_types)], **tolerances)


def exact_mixtures(reference, samples=6, seed=0):
    """Noise-free mixtures of a reference's profiles, and their shares (types x samples)."""
    profiles = reference.profiles
    shares = np.random.default_rng(seed).dirichlet(np.full(len(profiles.cell_types), 2), samples).T
    return Bulk(profiles.genes, [f"m{at:03}" for at in range(samples)], profiles.values @ shares), shares
