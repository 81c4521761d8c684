"""MuSiC: non-negative least squares on all genes, trusting those that are stable between subjects."""

from dataclasses import dataclass

import numpy as np

from deconvdb.arrays import Floats, Index, Mask, Names
from deconvdb.data.tables import Bulk
from deconvdb.errors import InputError, UnsuitableError, nearest
from deconvdb.interface.context import Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method, Needs
from deconvdb.interface.params import param
from deconvdb.signatures.cross_subject import CrossSubject, common_genes, cross_subject, mean_profiles
from deconvdb.signatures.markers import Selection, signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.normal import WeightedGrams
from deconvdb.solvers.standardize import shares_of
from deconvdb.solvers.variance_weighted import variance_weighted


@dataclass(frozen=True)
class Params:
    nu: float = param(1e-4, "Added to each gene's variance, which bounds its weight.", exclusiveMinimum=0)
    tolerance: float = param(0.01, "Stop when the shares change by less than this in total.", exclusiveMinimum=0)
    max_iterations: int = param(1000, "The most reweighting rounds.", minimum=1, maximum=100_000)
    cell_sizes: dict[str, float] | None = param(None, "RNA content of each type. By default, its cells' mean total.")
    center: bool = param(False, "Subtract their means from the design and the sample.")
    normalize: bool = param(False, "Divide the design and the sample by their standard deviations.")
    covariance: bool = param(False, "Weight by the covariance between types as well as their variances.")
    groups: dict[str, tuple[str, ...]] | None = param(
        None, "Tree-guided mode: named groups of related types, which are estimated together and then split."
    )
    group_markers: dict[str, tuple[str, ...]] | None = param(
        None, "The genes that split each group. By default, the markers of its types."
    )


class _Model:
    """The fit of some of a reference's types on some of its genes."""

    def __init__(self, reference: Reference, statistics: CrossSubject, params: Params) -> None:
        self.params = params
        self.design, self.variances = statistics.design.values, statistics.design_variances
        self.deviations: list[tuple[Index, Floats]] = []
        if params.covariance:
            self.variances = np.zeros_like(self.design)
            self.deviations = _deviations(reference, statistics)

    def solve(self, observed: Floats) -> Solved:
        """Fit genes x samples, each on the genes that it expresses."""
        if self.params.center or self.params.normalize:
            each = [self._solve_standardized(sample) for sample in observed.T]
            return {name: np.concatenate([one[name] for one in each], axis=-1) for name in each[0]}
        return self._fit(self.design, 100 * shares_of(observed), observed > 0)

    def _solve_standardized(self, sample: Floats) -> Solved:
        """The means and spreads are over the sample's own non-zero genes, so each sample has its own design."""
        used = sample > 0
        design, target = self.design, 100 * shares_of(sample)
        if self.params.center and used.any():
            design, target = design - design[used].mean(), target - target[used].mean()
        if self.params.normalize and used.sum() > 1:
            design, target = (values / (values[used].std(ddof=1) or 1) for values in (design, target))
        return self._fit(design, (target * used)[:, None], used[:, None])

    def _fit(self, design: Floats, targets: Floats, used: Mask) -> Solved:
        params = self.params
        start = nonnegative_quadratic(WeightedGrams(design)(used.T.astype(float)), targets.T @ design).T
        extra = np.where(used, 0, np.inf)
        for types, deviation in self.deviations:
            extra += (deviation @ start[types]) ** 2
        fit = variance_weighted(
            design, self.variances, targets, start, params.nu, params.tolerance, params.max_iterations, extra
        )
        genes, sums = used.sum(axis=0), fit.coefficients.sum(axis=0)
        inverse = np.einsum("skk->ks", np.linalg.pinv(fit.grams, hermitian=True))
        unexplained, total = (_scatter(each, genes) for each in ((targets - design @ fit.coefficients) * used, targets))
        return {
            "coefficients": fit.coefficients,
            "converged": fit.converged,
            "iterations": fit.iterations,
            "genes": genes,
            "r_squared": 1 - unexplained / np.where(total > 0, total, np.nan),
            "share_variance": inverse * fit.squared_residuals / np.where(sums > 0, genes * sums**2, np.nan),
            "unweighted_share": shares_of(start),
        }


def _scatter(values: Floats, count: Index) -> Floats:
    """Each column's centred sum of squares over `count` entries, the rest being 0."""
    return np.einsum("gs,gs->s", values, values) - values.sum(axis=0) ** 2 / np.maximum(count, 1)


def _deviations(reference: Reference, statistics: CrossSubject) -> list[tuple[Index, Floats]]:
    """For each subject, the types that it has and their deviations from the design: factors of the covariance."""
    summary = reference.summary
    deviations = mean_profiles(summary, summary.sums)[1][np.searchsorted(summary.genes, statistics.genes)]
    names = summary.cell_types[summary.type_of_pair]
    factors = []
    for subject in range(len(summary.subjects)):
        pairs = (summary.subject_of_pair == subject) & np.isin(names, statistics.cell_types)
        types = np.searchsorted(statistics.cell_types, names[pairs])
        factors.append((types, deviations[:, pairs] * statistics.cell_sizes[types]))
    return factors


class _Tree:
    """Groups of types fitted on the genes that do not split them, then each group split on those that do."""

    def __init__(self, reference: Reference, statistics: CrossSubject, params: Params) -> None:
        groups = params.groups or {}
        self.cell_sizes = statistics.cell_sizes
        leaders = _leaders(groups, reference.cell_types)
        cells = reference.cells
        merged = reference.memo(
            ("merged types", leaders.tobytes()), lambda: Reference(cells.relabel(leaders[cells.type_index]))
        )
        self.group_of = np.searchsorted(merged.cell_types, leaders)
        self.splits = []
        self.coarse_genes = np.ones(len(statistics.genes), dtype=bool)
        for name, members in groups.items():
            if len(types := np.flatnonzero(np.isin(reference.cell_types, members))) > 1:
                genes = np.isin(statistics.genes, _splitting_genes(name, reference, statistics.genes, params))
                if genes.sum() < len(types):
                    raise UnsuitableError(f"only {genes.sum()} markers of group {name!r} are expressed: give more")
                self.splits.append((genes, types, _Model(reference, statistics.take(genes, types), params)))
                self.coarse_genes &= ~genes
        if self.coarse_genes.sum() < len(merged.cell_types):
            raise UnsuitableError("the groups' markers leave too few genes to tell the groups apart")
        self.coarse = cross_subject(merged).take(np.searchsorted(merged.genes, statistics.genes))
        self.model = _Model(merged, self.coarse.take(self.coarse_genes), params)

    def solve(self, observed: Floats) -> Solved:
        solved = self.model.solve(observed[self.coarse_genes])
        rna = solved["coefficients"] * self.coarse.cell_sizes[:, None]
        explained = self.coarse.means[self.coarse_genes].sum(axis=0) @ rna
        rna *= observed[self.coarse_genes].sum(axis=0) / np.where(explained > 0, explained, 1)
        type_rna, converged = rna[self.group_of], solved["converged"]
        for genes, types, model in self.splits:
            others = np.arange(len(rna)) != self.group_of[types[0]]
            split = model.solve(np.maximum(observed[genes] - self.coarse.means[genes][:, others] @ rna[others], 0))
            type_rna[types] *= shares_of(split["coefficients"] * self.cell_sizes[types, None])
            converged &= split["converged"]
        return {"coefficients": type_rna / self.cell_sizes[:, None], "converged": converged, "genes": solved["genes"]}


def _leaders(groups: dict[str, tuple[str, ...]], cell_types: Names) -> Names:
    """For each type, the first type of its group; a type in no group stands alone."""
    leader: dict[str, str] = {}
    for group, members in groups.items():
        for name in members:
            if name not in cell_types:
                raise InputError(f"groups.{group} names {name!r}, which is no cell type. {nearest(name, cell_types)}")
            if name in leader:
                raise InputError(f"groups names {name!r} twice: put each type in one group.")
            leader[name] = min(members)
    return np.array([leader.get(name, name) for name in cell_types.tolist()])


def _splitting_genes(group: str, reference: Reference, genes: Names, params: Params) -> Names:
    if params.group_markers and group in params.group_markers:
        return np.array(params.group_markers[group], dtype=str)
    markers = reference.select(genes, Selection())
    return markers.genes[np.isin(markers.cell_types, (params.groups or {})[group])]


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    for group in params.group_markers or ():
        if group not in (params.groups or ()):
            raise InputError(
                f"group_markers names {group!r}, which is not in groups. {nearest(group, params.groups or ())}"
            )
    statistics = cross_subject(reference, params.cell_sizes)
    in_bulk, in_reference = common_genes(bulk, reference)
    statistics = statistics.take(in_reference)
    model = (_Tree if params.groups else _Model)(reference, statistics, params)
    solved = context.map_samples(lambda chunk: model.solve(chunk[in_bulk]), bulk.values)
    types = len(statistics.cell_types)
    reasons = {
        sample: f"expresses only {solved['genes'][sample]} of the reference's genes, for {types} cell types"
        for sample in np.flatnonzero(solved["genes"] < types).tolist()
    }
    return Estimate.shares(
        statistics.cell_types,
        solved.pop("coefficients"),
        output=statistics.basis,
        reasons=reasons,
        diagnostics=solved,
        type_diagnostics={"cell_size": statistics.cell_sizes},
        genes=signature_genes(statistics.design),
        notes=statistics.notes,
    )


METHOD = Method(
    name="music",
    estimate=estimate,
    summary="Weighted NNLS that trusts the genes that are stable between subjects",
    needs=Needs(reference="cells"),
    params=Params,
    citation="Wang, Park, Susztak, Zhang and Li 2019, Nat Commun 10:380, doi:10.1038/s41467-018-08023-x",
)
