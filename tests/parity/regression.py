"""Inputs and comparisons that the tests of the signature and marker regressions share."""

from dataclasses import replace

import numpy as np
import polars as pl

from deconvdb.data.tables import Bulk, Signature
from tests.inputs import FIXTURE, fixture_bulk, load_bulk, load_proportions, load_signature, real, table


def tissue_labels():
    """The tissue of each pure sample of GSE19830."""
    frame = pl.read_csv(real("data/bulk/GSE19830/samples.tsv"), separator="\t").drop_nulls()
    return dict(frame.rows())


def mixed_bulk(case):
    """The case's bulk, without the pure samples that GSE19830 has."""
    if not case.is_real:
        return fixture_bulk("per_million")
    bulk = load_bulk(case.path("bulk"))
    return bulk.take_samples(~np.isin(bulk.samples, list(tissue_labels())))


def bulk_and_signature(case):
    return mixed_bulk(case), load_signature(case.path("signature") if case.is_real else FIXTURE / "signature.tsv")


def with_params(case, **params):
    """The bulk and the estimate of a case with further parameters."""
    return replace(case, params={**(case.params(case) if callable(case.params) else case.params), **params}).run()


def recorded_columns(case, name):
    """One of a real case's tables, as its columns by name."""
    _, columns, values = table(case.folder / name)
    return dict(zip(columns.tolist(), values.T, strict=True))


def recorded_shares(case, name, cell_types):
    """Types x samples of one of a real case's tables."""
    columns = recorded_columns(case, name)
    return np.array([columns[each] for each in cell_types])


def fixture_error(estimate, truth="rna_fractions.tsv"):
    """The root mean squared difference of the fixture's four types from a table of true shares."""
    return np.sqrt(np.mean((estimate.values[:4] - load_proportions(FIXTURE / truth).values) ** 2))


def planted(seed=0, types=4, samples=8, noise=0.0, per_type=30):
    """A bulk, the signature that it was mixed from, and the shares. `noise` is a log-normal deviation."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(5, 20, (types * per_type, types))
    values += np.repeat(np.eye(types), per_type, axis=0) * rng.uniform(200, 900, values.shape)
    genes = [f"g{at:05}" for at in range(len(values))]
    shares = rng.dirichlet(np.full(types, 3), samples).T
    mixed = values @ shares * rng.lognormal(0, noise, (len(genes), samples))
    bulk = Bulk(genes, [f"s{at:05}" for at in range(samples)], mixed)
    return bulk, Signature(genes, [f"t{at:02}" for at in range(types)], values), shares
