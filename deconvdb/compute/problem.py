"""What a case gives its methods in one replicate: the bulk, the reference and, kept apart, the truth."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from deconvdb.arrays import Mask
from deconvdb.compute.datasets import load_cells, load_mixtures, load_reference
from deconvdb.compute.references import (
    build_reference,
    choose_types,
    is_random,
    load_markers,
    matched_to,
    mixes_as_cells,
)
from deconvdb.data.cells import Cells
from deconvdb.data.genes import match_genes
from deconvdb.data.tables import Bulk, Mixtures, Proportions
from deconvdb.errors import UnsuitableError
from deconvdb.interface.context import Calibration
from deconvdb.recent import Recent
from deconvdb.scoring.alignment import Alignment
from deconvdb.signatures.reference import Reference
from deconvdb.simulate.mixtures import simulate
from deconvdb.simulate.split import Split, split
from deconvdb.spec.cases import Case, reference_place
from deconvdb.spec.identity import derived_seed


@dataclass
class Workshop:
    """Builds problems, and keeps the parts that the next runs are likely to need."""

    mixtures: Recent = field(default_factory=lambda: Recent(1))
    references: Recent = field(default_factory=lambda: Recent(6))
    problems: Recent = field(default_factory=lambda: Recent(1))

    def problem(self, case: Case, replicate: int) -> "Problem":
        key = (case.key(reference_free=False, intervals=False), case.matching, replicate)
        return self.problems.get(key, lambda: Problem(case, derived_seed(case.seed, replicate), self))


def scored_genes(bulk: Bulk, case: Case) -> Bulk:
    """The bulk cut to the scenario's `genes`, if it names any."""
    if case.genes is None:
        return bulk
    markers = load_markers(case.sources[case.genes.dataset])
    keep = markers.ranks() <= (case.genes.top or len(markers.genes))
    if case.genes.cell_types is not None:
        keep &= np.isin(markers.cell_types, case.genes.cell_types)
    genes = np.unique(markers.genes[keep])
    bulk = match_genes(bulk, genes)
    return bulk.take_genes(np.isin(bulk.genes, genes))


def truths_of(mixtures: Mixtures) -> dict[str, Proportions]:
    """By basis, cell shares first."""
    return {b: truth for b, truth in (("cell", mixtures.cell_shares), ("rna", mixtures.rna_shares)) if truth}


@dataclass(eq=False)
class Problem:
    case: Case
    seed: int
    workshop: Workshop
    shared: Recent = field(default_factory=lambda: Recent(8))
    """For what the runs of this problem derive from it."""

    @cached_property
    def _made(self) -> tuple[Mixtures, Split | None]:
        case, simulation = self.case, self.case.scenario.simulate

        def make() -> tuple[Mixtures, Split | None]:
            if simulation is None:
                mixtures, sides = load_mixtures(case.origin, case.reading_aid), None
            else:
                sides = split(load_cells(case.origin), simulation, self.seed)
                mixtures = simulate(sides.mixed, simulation, self.seed)
            bulk = mixtures.bulk
            if case.scenario.samples is not None:
                bulk = bulk.take_samples(np.isin(bulk.samples, case.scenario.samples))
            return replace(mixtures, bulk=scored_genes(bulk, case)), sides

        key = (case.mixtures_key, self.seed, case.reading_aid)
        return self.workshop.mixtures.get(key, make)

    @cached_property
    def _calibrating(self) -> Mask:
        """The samples that methods may learn from, and that are not scored."""
        mixtures, wanted = self._made[0], self.case.scenario.calibration
        samples = mixtures.bulk.samples
        if isinstance(wanted, int):
            truth = next(iter(truths_of(mixtures).values())).of_samples(samples)
            known = samples[~np.isnan(truth.values).all(axis=0)]
            wanted = np.random.default_rng(derived_seed(self.seed, "calibration")).permutation(known)[:wanted].tolist()
        calibrating = np.isin(samples, np.array(wanted or (), dtype=str))
        if calibrating.all():
            raise UnsuitableError("every sample is used for calibration, so none is left to score")
        return calibrating

    def _divide(self, bulk: Bulk) -> tuple[Bulk, Calibration | None]:
        if not self._calibrating.any():
            return bulk, None
        known = bulk.take_samples(self._calibrating)
        truth = next(iter(truths_of(self._made[0]).values())).of_samples(known.samples)
        return bulk.take_samples(~self._calibrating), Calibration(known, truth)

    @cached_property
    def unmatched(self) -> tuple[Bulk, Calibration | None]:
        """The samples with the genes as the bulk spells them."""
        return self._divide(self._made[0].bulk)

    @cached_property
    def matched(self) -> tuple[Bulk, Calibration | None]:
        """The samples with the genes as the reference spells them."""
        return self._divide(matched_to(self._made[0].bulk, self.reference.source))

    @cached_property
    def truths(self) -> dict[str, Proportions]:
        samples = self.unmatched[0].samples
        return {basis: truth.of_samples(samples) for basis, truth in truths_of(self._made[0]).items()}

    @cached_property
    def alignment(self) -> Alignment:
        score = self.case.scenario.score
        return Alignment.of(self.truths, score.groups, score.cell_types, score.rescale)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        sides = self._made[1]
        return (*(sides.notes if sides else ()), *(note for truth in self.truths.values() for note in truth.notes))

    def require_split(self) -> None:
        """Skip every method of a scenario whose cells are their own reference, and cannot be divided."""
        sides = self._made[1]
        if sides is not None and sides.spare is None and any(map(self.case.is_own, self.case.references)):
            raise UnsuitableError(sides.reason)

    @cached_property
    def reference(self) -> Reference:
        first, *others = map(self._reference, range(len(self.case.references)))
        if not others:
            return first
        return self.workshop.references.get(
            (first, *others), lambda: Reference(first.source, first.marker_choice, first.normalization, tuple(others))
        )

    def _reference(self, at: int) -> Reference:
        case, choice, sides = self.case, self.case.references[at], self._made[1]
        simulation = case.scenario.simulate
        spare = sides.spare if sides is not None and case.is_own(choice) else None
        source = case.sources[choice.dataset]

        def build() -> Reference:
            data = load_reference(source)
            if spare is not None and mixes_as_cells(case, source):
                data = spare
            elif spare is not None and isinstance(data, Cells):
                # The same file read in another way, as under other labels.
                data = data.take(np.isin(data.names, spare.names))
            data = choose_types(data, choice, case, (*case.where, *reference_place(at)), spare is not None)
            return build_reference(data, choice, case, self.seed)

        key = (
            case.reference_keys[at],
            spare and (spare.rows.tobytes(), repr(simulation and simulation.rename)),
            simulation and (tuple(simulation.dirichlet or ()), bool(case.scenario.score.groups)),
            self.seed if is_random(choice) else None,
        )
        return self.workshop.references.get(key, build)
