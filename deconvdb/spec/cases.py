"""A scenario at one grid point, with its datasets resolved and the hashes of what it gives a method."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from deconvdb.interface.params import to_json
from deconvdb.spec.datasets import BulkFile
from deconvdb.spec.document import SpecError, Where, shown
from deconvdb.spec.grids import Point
from deconvdb.spec.identity import digest, stage_version
from deconvdb.spec.model import GeneChoice, ReferenceChoice, Scenario
from deconvdb.spec.sources import Source

_REFERENCE_KINDS = ("cells", "signature", "markers")


@dataclass(frozen=True, eq=False)
class Case:
    scenario: Scenario
    seed: int
    sources: Mapping[str, Source]
    """The datasets that the scenario names."""
    where: Where = ()
    point: Point | None = None
    _keys: dict[tuple[bool, bool], str] = field(default_factory=dict, init=False)

    @cached_property
    def references(self) -> tuple[ReferenceChoice, ...]:
        """The reference, then any extra ones."""
        return reference_choices(self.scenario)

    @cached_property
    def genes(self) -> GeneChoice | None:
        return GeneChoice(genes) if isinstance(genes := self.scenario.genes, str) else genes

    @cached_property
    def origin(self) -> Source:
        """The bulk, or the cells that are mixed."""
        simulate = self.scenario.simulate
        return self.sources[simulate.cells if simulate else str(self.scenario.bulk)]

    @cached_property
    def reading_aid(self) -> Source | None:
        """The reference whose genes tell the reader which of a bulk file's gene names to use."""
        if isinstance(self.origin.entry, BulkFile) and self.references:
            return self.sources[self.references[0].dataset]
        return None

    def is_own(self, choice: ReferenceChoice) -> bool:
        """Whether these are the cells that are mixed, under whatever name."""
        ours, theirs = (
            (s.content, getattr(s.entry, "sheet", None)) for s in (self.origin, self.sources[choice.dataset])
        )
        return self.scenario.simulate is not None and ours == theirs

    @cached_property
    def matching(self) -> str:
        """How the components of a reference-free method get their names."""
        has_truth = self.scenario.simulate is not None or self.origin.has_truth
        return self.scenario.score.match or ("truth" if has_truth else "reference" if self.references else "none")

    @cached_property
    def unavailable(self) -> str | None:
        return next((source.unavailable for source in self.sources.values() if source.unavailable), None)

    @cached_property
    def mixtures_key(self) -> str:
        """Equal for cases that, in the same replicate, have the same samples and truth."""
        scenario, simulation = self.scenario, None
        if scenario.simulate is not None:
            simulation = to_json(replace(scenario.simulate, cells="")), stage_version("simulator")
        genes = self.genes and to_json(replace(self.genes, dataset=self.sources[self.genes.dataset].key))
        return digest(
            self.origin.key, simulation, self.seed, sorted(scenario.samples or ()), genes, scenario.calibration
        )

    @cached_property
    def reference_keys(self) -> tuple[str, ...]:
        return tuple(digest(self._by_content(choice), self.is_own(choice)) for choice in self.references)

    def key(self, reference_free: bool, intervals: bool) -> str:
        """A hash of all that shapes a run but for its method and replicate.

        A reference-free run that is matched to the truth is the same whatever the reference, so it is shared.
        """
        if (known := self._keys.get((reference_free, intervals))) is None:
            known = self._keys[reference_free, intervals] = self._key(reference_free, intervals)
        return known

    def _key(self, reference_free: bool, intervals: bool) -> str:
        scenario = self.scenario
        reference: Any = self.reference_keys, stage_version("signature")
        if reference_free and self.matching == "truth" and not self.unavailable:
            held_out = scenario.simulate is not None and scenario.simulate.mixing == "held_out"
            reference = held_out and any(map(self.is_own, self.references)), self.reading_aid and self.reading_aid.key
        level = (scenario.intervals, stage_version("intervals"), stage_version("simulator")) if intervals else None
        score = to_json(replace(scenario.score, match=None)), self.matching if reference_free else None
        return digest(self.mixtures_key, reference, score, level, stage_version("reader"), stage_version("scoring"))

    def _by_content(self, choice: ReferenceChoice) -> dict[str, Any]:
        markers = self.sources[choice.markers].key if isinstance(choice.markers, str) else choice.markers
        return to_json(replace(choice, dataset=self.sources[choice.dataset].key, markers=markers))


def reference_choices(scenario: Scenario) -> tuple[ReferenceChoice, ...]:
    first = scenario.reference or (scenario.simulate.cells if scenario.simulate else None)
    choices = (first, *scenario.extra_references) if first else ()
    return tuple(ReferenceChoice(each) if isinstance(each, str) else each for each in choices)


def named_datasets(scenario: Scenario) -> Iterator[tuple[Where, str, tuple[str, ...]]]:
    """Each place where the scenario names a dataset, with the name and the kinds that may stand there."""
    if scenario.bulk is not None:
        yield ("bulk",), scenario.bulk, ("bulk",)
    if scenario.simulate is not None:
        yield ("simulate", "cells"), scenario.simulate.cells, ("cells", "signature")
    for at, choice in enumerate(reference_choices(scenario)):
        yield reference_place(at), choice.dataset, _REFERENCE_KINDS
        if isinstance(choice.markers, str):
            yield (*reference_place(at), "markers"), choice.markers, ("markers", "signature")
    if scenario.genes is not None:
        genes = scenario.genes
        yield ("genes",), genes if isinstance(genes, str) else genes.dataset, ("markers", "signature")


def reference_place(position: int) -> Where:
    return ("extra_references", position - 1) if position else ("reference",)


def check_scenario(scenario: Scenario, where: Where) -> None:
    """The rules between a scenario's settings, which its schema does not express."""
    if (scenario.bulk is None) == (scenario.simulate is None):
        raise SpecError(where, 'a scenario needs either "bulk" or "simulate", and not both.')
    if scenario.samples is not None and scenario.simulate is not None:
        raise SpecError((*where, "samples"), 'this picks samples of "bulk". A simulation has its own "samples".')
    if isinstance(scenario.calibration, tuple) and scenario.simulate is not None:
        raise SpecError((*where, "calibration"), "a simulation takes a number of samples here, not their names.")
    if scenario.baseline == scenario.name:
        raise SpecError((*where, "baseline"), f"{shown(scenario.baseline)} is this scenario. Name the unaltered one.")
    if not reference_choices(scenario) and (scenario.extra_references or scenario.score.match == "reference"):
        raise SpecError(where, 'these settings need a "reference".')
    groups = scenario.score.groups or {}
    members = [member for each in groups.values() for member in each]
    for name, each in groups.items():
        for member in each:
            if members.count(member) > 1 or (member != name and member in groups):
                raise SpecError((*where, "score", "groups", name), f"{shown(member)} is in more than one group.")
