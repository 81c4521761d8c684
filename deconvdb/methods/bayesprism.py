"""BayesPrism: reads assigned to cell states by a multinomial model, then again with profiles fitted to the cohort."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.data.tables import Bulk, Signature, per_million, shared_genes
from deconvdb.errors import InputError, UnsuitableError, listing, nearest
from deconvdb.interface.context import CHUNK_SAMPLES, Context, Solved
from deconvdb.interface.estimate import Estimate, Expression
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.limits import MATRIX_VALUES
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.prism import StateRule, States, cell_states, floor_normalize, shrunken_update
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.mixture import em_rounds, most_likely

# Below this share of a sample's reads, a type has no expression to report.
_ABSENT = 1e-6


@dataclass(frozen=True)
class Params:
    states: StateRule = param("labels", "What divides a type into states: the cells' state labels, subjects, or none.")
    malignant: str | None = param(None, "A type that gets its own profile in each sample.")
    update: bool = param(True, "Fit the profiles to the cohort, then estimate again.")
    sigma: float = param(2.0, "The prior's standard deviation on a log fold change.", minimum=0.001, maximum=100)
    outlier_share: float = param(
        0.01, "A gene above this share of a sample is an outlier there; 1 keeps all.", exclusiveMinimum=0, maximum=1
    )
    outlier_samples: float = param(
        0.1, "Drop the genes that are outliers in more than this share of the samples.", minimum=0, maximum=1
    )
    expression: Literal["cohort", "sample", "none"] = param("cohort", "Which expression by type to return.")
    tolerance: float = param(1e-9, "Stop when the log-likelihood per read is this near its best.", exclusiveMinimum=0)
    max_iterations: int = param(100, "The most Newton steps in each round.", minimum=1, maximum=10_000)
    instaprism_iterations: int | None = param(
        None,
        "Run InstaPrism instead: this many EM steps in each round, and an update without a prior.",
        minimum=1,
        maximum=100_000,
    )


class _Model:
    """The two rounds, on the `rows` of the bulk. `profiles` is genes x states, and `owner` states x types."""

    def __init__(self, rows: Index, profiles: Floats, owner: Floats, params: Params) -> None:
        self.rows, self.profiles, self.owner, self.params = rows, profiles, owner, params

    def first_round(self, values: Floats) -> Solved:
        return self._fit(self.profiles, values[self.rows])

    def final_round(self, updated: Floats, malignant: int | None, values: Floats, first: Floats) -> Solved:
        reads = values[self.rows]
        if malignant is None:
            return self._fit(updated, reads)
        own = per_million(self.assigned(values, first, malignant)) / 1e6
        own = own if self.params.instaprism_iterations else floor_normalize(own)
        profiles, solved = updated.copy(), []
        for sample in range(reads.shape[1]):
            profiles[:, malignant] = own[:, sample]
            solved.append(self._fit(profiles, reads[:, [sample]]))
        return {name: np.concatenate([each[name] for each in solved], axis=-1) for name in solved[0]}

    def assigned(self, values: Floats, weights: Floats, cell_type: int) -> Floats:
        """The reads that the first round gives to one type, genes x samples."""
        states = self.owner[:, cell_type] > 0
        return self._ratios(values, weights) * (self.profiles[:, states] @ weights[states])

    def assigned_in_all(self, values: Floats, weights: Floats) -> Floats:
        """The reads that the first round gives to each type, genes x types, summed over samples."""
        chunks = (slice(at, at + CHUNK_SAMPLES) for at in range(0, values.shape[1], CHUNK_SAMPLES))
        scales = sum(self._ratios(values[:, chunk], weights[:, chunk]) @ weights[:, chunk].T for chunk in chunks)
        return (self.profiles * scales) @ self.owner

    def _ratios(self, values: Floats, weights: Floats) -> Floats:
        return values[self.rows] / (self.profiles @ weights)

    def _fit(self, profiles: Floats, reads: Floats) -> Solved:
        params, totals = self.params, reads.sum(axis=0)
        shares = np.divide(reads.T, np.where(totals > 0, totals, 1)[:, None], order="C")
        shares[totals == 0] = 1 / len(reads)
        if rounds := params.instaprism_iterations:
            weights, change = em_rounds(profiles + profiles[profiles > 0].min(), shares, rounds)
            iterations, converged = np.full(len(shares), rounds), change <= params.tolerance
        else:
            weights, iterations, converged = most_likely(profiles, shares, params.tolerance, params.max_iterations)
        return {"weights": weights.T, "iterations": iterations, "converged": converged, "reads": totals}


def _genes(bulk: Bulk, reference: Reference, known: Mask, params: Params) -> tuple[Index, Index, list[str]]:
    """Positions in the bulk and in the reference of the genes to fit, and a note on the outliers."""
    rows, columns = shared_genes(bulk.genes, reference.genes)
    kept = known[columns]
    if reference.marker_choice is not None:
        kept &= np.isin(bulk.genes[rows], reference.markers(bulk.genes).genes)
    large = (bulk.values > params.outlier_share * bulk.values.sum(axis=0)).mean(axis=1)[rows] > params.outlier_samples
    outliers, kept = bulk.genes[rows[kept & large]], kept & ~large
    if kept.sum() < len(reference.cell_types):
        raise UnsuitableError(
            f"has only {kept.sum()} genes for {len(reference.cell_types)} cell types, after dropping "
            f"{len(outliers)} outliers; outlier_share=1 keeps those"
        )
    note = f"Left out as outliers, being above {100 * params.outlier_share:g}% of samples: {listing(outliers, 30)}."
    return rows[kept], columns[kept], [note] if len(outliers) else []


def _expression(model: _Model, bulk: Bulk, weights: Floats, assigned: Floats) -> Expression:
    """Each type's reads over its share: what a sample of that type alone would hold, in the bulk's units."""
    shares, genes = model.owner.T @ weights, bulk.genes[model.rows]
    if model.params.expression == "cohort":
        return Expression(genes, assigned / np.where(shares.max(axis=1) > _ABSENT, shares.sum(axis=1), np.nan))
    if len(genes) * shares.size > MATRIX_VALUES:
        raise UnsuitableError(f"expression by sample would be {len(genes) * shares.size:,} values: use fewer samples")
    values = np.empty((len(genes), *shares.shape))
    for at, share in enumerate(shares):
        values[:, at] = model.assigned(bulk.values, weights, at) / np.where(share > _ABSENT, share, np.nan)
    return Expression(genes, values)


def _updated(profiles: Floats, assigned: Floats, params: Params) -> Floats:
    if params.instaprism_iterations:
        return per_million(assigned) / 1e6
    return np.column_stack([shrunken_update(*each, params.sigma) for each in zip(profiles.T, assigned.T, strict=True)])


def _state_shares(states: States, reference: Reference, weights: Floats) -> dict[str, Floats]:
    if states.names is None:
        return {}
    labels = zip(reference.cell_types[states.type_index], states.names, weights, strict=True)
    return {f"state_share:{cell_type}:{state}": shares for cell_type, state, shares in labels}


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    types = reference.cell_types
    if params.malignant is not None and params.malignant not in types:
        raise InputError(
            f"malignant is {params.malignant!r}, which is no cell type. {nearest(params.malignant, types)}"
        )
    states = reference.memo(("states", params.states), lambda: cell_states(reference, params.states))
    known = states.sums.max(axis=1) > 0
    rows, columns, notes = _genes(bulk, reference, known, params)
    sums, owner = states.sums[columns], np.eye(len(types))[states.type_index]
    type_sums = sums @ owner
    if (silent := type_sums.sum(axis=0) == 0).any():
        raise UnsuitableError(f"the reference has no expression of {listing(types[silent])} in the bulk's genes")
    if params.instaprism_iterations:
        sums = floor_normalize(states.sums[known])[np.cumsum(known)[columns] - 1]
    model, profiles = _Model(rows, floor_normalize(sums), owner, params), floor_normalize(type_sums)

    first = context.map_samples(model.first_round, bulk.values)
    weights = first["weights"]
    shares = owner.T @ weights
    diagnostics = {"converged": first["converged"], "iterations": first["iterations"], "first_round_share": shares}
    assigned = model.assigned_in_all(bulk.values, weights)
    if params.update:
        profiles = _updated(profiles, assigned, params)
        malignant = None if params.malignant is None else types.tolist().index(params.malignant)
        final = context.map_samples(partial(model.final_round, profiles, malignant), bulk.values, weights)
        shares = final["weights"]
        diagnostics["converged"] &= final["converged"]
        diagnostics["iterations"] += final["iterations"]

    # A signature's genes hold a different part of each type's RNA, which its columns tell.
    from_cells = reference.kind == "cells"
    result = Estimate.shares(
        types,
        shares if from_cells else shares / type_sums.sum(axis=0)[:, None],
        output="rna" if from_cells else None,
        reasons=dict.fromkeys(
            np.flatnonzero(first["reads"] == 0).tolist(), "has no reads in the genes that are fitted"
        ),
        diagnostics=diagnostics | _state_shares(states, reference, weights),
        genes=signature_genes(Signature(bulk.genes[rows], types, 1e6 * profiles)),
        expression=[] if params.expression == "none" else [_expression(model, bulk, weights, assigned)],
        notes=notes,
    )
    result.raw = shares
    return result


METHOD = Method(
    name="bayesprism",
    estimate=estimate,
    summary="Multinomial mixture of cell states, with profiles updated towards the cohort",
    params=Params,
    citation="Chu, Wang, Pe'er and Danko 2022, Nat Cancer 3:505, doi:10.1038/s43018-022-00356-3",
    cohort=lambda params: params.update or params.outlier_share < 1,
)
