"""Lay out a run's estimates, scores, genes and diagnostics as rows of the stored tables."""

from collections.abc import Iterator

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.catalog.rows import Rows, coded, crossed, with_columns
from deconvdb.data.tables import Markers, Signature
from deconvdb.interface.estimate import Estimate
from deconvdb.scoring.alignment import Alignment, rows_of
from deconvdb.scoring.scores import Scores

_LEVELLED_GENES = 10


def estimate_rows(reported: Estimate, samples: Names, alignment: Alignment) -> Rows:
    truths = {
        f"truth_{basis}": rows_of(reported.cell_types, alignment.cell_types, truth, np.nan)
        for basis, truth in alignment.truths.items()
    }
    columns = {"estimate": reported.values, "raw": reported.raw, "lower": reported.lower, "upper": reported.upper}
    return with_columns(crossed(cell_type=reported.cell_types, sample=samples), **columns, **truths)


def score_tables(
    scores: Scores, null: dict[str, Floats], samples: Names, alignment: Alignment
) -> dict[str, list[Rows]]:
    bases = list(alignment.truths)
    axes = {"metric": scores.names, "basis": bases}
    return {
        "scores": [
            with_columns(crossed(basis=bases), ranked=coded([b == bases[0] for b in bases]), **scores.summary, **null)
        ],
        "metrics": [
            with_columns(crossed(**axes), level="overall", value=scores.overall),
            with_columns(crossed(**axes, cell_type=alignment.cell_types), level="cell_type", value=scores.by_type),
        ],
        "sample_metrics": [with_columns(crossed(**axes, sample=samples), value=scores.by_sample)],
    }


def gene_tables(genes: Markers | None, profiles: Signature | None) -> dict[str, list[Rows]]:
    """The signature genes and, given `profiles`, the best ones' levels in every type."""
    if genes is None:
        return {}
    ranks = genes.ranks()
    columns = {"gene": coded(genes.genes), "cell_type": coded(genes.cell_types), "rank": ranks, "value": genes.values}
    tables = {"signature_genes": [Rows(len(ranks), columns)]}
    if profiles is not None:
        best = profiles.take_genes(np.isin(profiles.genes, genes.genes[ranks <= _LEVELLED_GENES]))
        tables["signature_levels"] = [
            with_columns(crossed(gene=best.genes, cell_type=best.cell_types), value=best.values)
        ]
    return tables


def diagnostic_rows(estimate: Estimate, samples: Names) -> Iterator[Rows]:
    by_shape: dict[int, dict[str, Floats]] = {0: {}, 1: {}, 2: {}}
    for name, values in estimate.diagnostics.items():
        by_shape[np.ndim(values)][name] = values
    for figures, axes in (
        (by_shape[0], {}),
        (by_shape[1], {"sample": samples}),
        (by_shape[2], {"cell_type": estimate.cell_types, "sample": samples}),
        (estimate.type_diagnostics, {"cell_type": estimate.cell_types}),
    ):
        if figures:
            values = np.array(list(figures.values()), dtype=float).reshape(len(figures), *map(len, axes.values()))
            yield with_columns(crossed(name=list(figures), **axes), value=values)
    if estimate.reasons:
        unusable = crossed(sample=samples[list(estimate.reasons)])
        yield with_columns(unusable, name="unusable", text=coded(list(estimate.reasons.values())))


def detail_tables(estimate: Estimate, samples: Names) -> dict[str, list[Rows]]:
    """Expression by type and outlier genes, for the methods that have them."""
    tables: dict[str, list[Rows]] = {"expression": []}
    for each in estimate.expression:
        rows = crossed(
            gene=each.genes, cell_type=estimate.cell_types, **{"sample": samples} if each.values.ndim == 3 else {}
        )
        flags = None
        if each.flags is not None:
            names, codes = np.unique(each.flags, return_inverse=True)
            flags = coded([name or None for name in names.tolist()], codes.ravel())
        tables["expression"].append(with_columns(rows, value=each.values.reshape(rows.size), flag=flags))
    if (outliers := estimate.outliers) is not None:
        columns = {"sample": coded(samples, outliers.sample_index), "gene": coded(outliers.genes)}
        tables["outlier_genes"] = [with_columns(Rows(len(outliers.genes), columns), residual=outliers.residuals)]
    return tables
