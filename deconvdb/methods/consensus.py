"""The median of a few methods that err differently, from their stored runs."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data.tables import Bulk, Markers
from deconvdb.errors import InputError, UnsuitableError, listing
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.interface.registry import find_method
from deconvdb.signatures.reference import Reference

_FEWEST = 2


@dataclass(frozen=True)
class Params:
    methods: tuple[str, ...] = param(
        ("abis", "bayesprism", "dtangle", "dwls"),
        "The methods to combine, each at its defaults. They must use a reference and return shares.",
        minItems=_FEWEST,
        uniqueItems=True,
    )


def members(params: Params) -> tuple[str, ...]:
    for name in params.methods:
        method = find_method(name)
        if method.upstream or method.output == "score" or method.needs.reference == "none":
            raise InputError(
                f"methods: {name!r} cannot join a consensus. Name methods that return shares of a reference's types."
            )
    return params.methods


def depends_on_cohort(params: Params) -> bool:
    methods = map(find_method, params.methods)
    return any(each.cohort(each.params()) if callable(each.cohort) else each.cohort for each in methods)


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    votes = {name: each for name, each in sorted(context.upstream.items()) if each.output != "score"}
    absent = [name for name in params.methods if name not in votes]
    if len(votes) < _FEWEST:
        raise UnsuitableError(f"needs shares from at least {_FEWEST} methods, and {listing(absent)} gave none")
    cell_types = np.unique(np.concatenate([each.cell_types for each in votes.values()]))
    shares = np.array([_comparable(each, cell_types, reference) for each in votes.values()])
    voters = np.isfinite(shares).all(axis=1).sum(axis=0)
    decided = voters >= _FEWEST

    medians, spread = np.full(shares.shape[1:], np.nan), np.full(len(voters), np.nan)
    medians[:, decided] = np.nanmedian(shares[:, :, decided], axis=0)
    spread[decided] = np.sqrt(np.nanmean((shares - medians)[:, :, decided] ** 2, axis=(0, 1)))
    return Estimate.shares(
        cell_types,
        medians,
        reasons=dict.fromkeys(np.flatnonzero(~decided).tolist(), f"fewer than {_FEWEST} methods estimated it"),
        diagnostics={"methods": voters, "disagreement": spread},
        genes=_genes([each.genes for each in votes.values() if each.genes is not None]),
        notes=[f"The consensus lacks {listing(absent)}, which gave no shares."] if absent else [],
    )


def _comparable(vote: Estimate, cell_types: Names, reference: Reference) -> Floats:
    """Types x samples, as shares of cells if the reference's profiles give those. A missing sample is NaN."""
    shares = np.zeros((len(cell_types), vote.values.shape[1]))
    shares[np.searchsorted(cell_types, vote.cell_types)] = vote.values
    if vote.output == "rna" and reference.profiles.basis == "cell":
        totals = reference.profiles.values.sum(axis=0)
        content = dict(zip(reference.cell_types.tolist(), totals / totals.mean(), strict=True))
        shares /= np.array([content.get(name) or 1 for name in cell_types.tolist()])[:, None]
    totals = shares.sum(axis=0)
    return shares / np.where(totals > 0, totals, np.nan)


def _genes(used: list[Markers]) -> Markers | None:
    """Every pair of gene and type that some method used."""
    if not used:
        return None
    pairs = np.concatenate([np.column_stack([each.genes, each.cell_types]) for each in used])
    genes, cell_types = np.unique(pairs, axis=0).T
    return Markers(genes, cell_types, np.full(len(genes), np.nan))


METHOD = Method(
    name="consensus",
    estimate=estimate,
    summary="The median of a few methods that err differently",
    params=Params,
    citation="deconvdb's own method",
    cohort=depends_on_cohort,
    upstream=members,
)
