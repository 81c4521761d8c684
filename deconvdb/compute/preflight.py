"""Read a plan's inputs and check its names against them, so that a mistake costs seconds and writes nothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from deconvdb import limits
from deconvdb.arrays import Names
from deconvdb.compute.datasets import load_cells, load_mixtures, load_reference
from deconvdb.compute.problem import scored_genes, truths_of
from deconvdb.compute.references import (
    check_choice,
    choose_types,
    load_markers,
    matched_to,
    mixes_as_cells,
    require_names,
)
from deconvdb.data.tables import Bulk, new_names
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.scoring.names import misnamed
from deconvdb.simulate.selection import mixed_types, renamed
from deconvdb.simulate.settings import sample_count
from deconvdb.simulate.split import check
from deconvdb.spec.cases import Case, reference_place
from deconvdb.spec.document import SpecError, Where


def check_cases(cases: Sequence[Case]) -> int:
    """Raise an InputError for the first fault. Returns the largest number of samples in a case."""
    most = 0
    for case in (case for case in cases if not case.unavailable):
        # Data that turn out to be absent are no fault of the spec: the case's runs are skipped with the reason.
        with suppress(UnsuitableError):
            most = max(most, _check_case(case))
    return most


@contextmanager
def _at(where: Where) -> Iterator[None]:
    """Place an error in the spec, unless it has its place or there is no spec."""
    try:
        yield
    except InputError as error:
        if isinstance(error, SpecError) or not where:
            raise
        raise SpecError(where, str(error)) from error


def _check_case(case: Case) -> int:
    for name, source in case.sources.items():
        if source.kind != "bulk" and source.entry is not None:
            with _at(("datasets", name)):
                load_reference(source)
    bulk, true_types, samples = _simulated(case) if case.scenario.simulate else _measured(case)
    if case.genes is not None:
        markers = load_markers(case.sources[case.genes.dataset])
        require_names(case.genes.cell_types, markers.cell_types, (*case.where, "genes", "cell_types"), "cell type")
        with _at((*case.where, "genes")):
            bulk = scored_genes(bulk, case)
    reference_types = [_check_reference(case, at, bulk) for at in range(len(case.references))]
    _check_scoring(case, true_types, reference_types[0] if reference_types else None)
    return samples


def _simulated(case: Case) -> tuple[Bulk, Names | None, int]:
    """A stand-in with the mixtures' genes, the types that are mixed, and the number of samples."""
    simulation: Any = case.scenario.simulate
    cells, where = load_cells(case.origin), (*case.where, "simulate")
    try:
        check(cells, simulation)
    except InputError as error:
        setting, _, problem = str(error).partition(": ")
        raise SpecError((*where, setting), problem) from error
    samples = sample_count(simulation)
    if samples * len(cells.genes) > limits.MATRIX_VALUES:
        problem = (
            f"{samples:,} samples x {len(cells.genes):,} genes exceed the limit of {limits.MATRIX_VALUES:,} values."
        )
        raise SpecError((*where, "samples"), problem)
    types = np.asarray(mixed_types(renamed(cells, simulation.rename), simulation))
    return Bulk(cells.genes, np.array(["any"]), np.ones((len(cells.genes), 1))), types, samples


def _measured(case: Case) -> tuple[Bulk, Names | None, int]:
    scenario = case.scenario
    with _at(("datasets", str(scenario.bulk)) if case.where else ()):
        mixtures = load_mixtures(case.origin, case.reading_aid)
    truth = next(iter(truths_of(mixtures).values()), None)
    require_names(scenario.samples, mixtures.bulk.samples, (*case.where, "samples"), "sample")
    if isinstance(scenario.calibration, tuple):
        valid = scenario.samples or mixtures.bulk.samples
        require_names(scenario.calibration, valid, (*case.where, "calibration"), "sample")
    if truth is None and (scenario.calibration or scenario.score.match == "truth" or scenario.score.cell_types):
        raise SpecError(case.where, f"these settings need a truth, and the dataset {scenario.bulk!r} has none.")
    first = mixtures.bulk.take_samples(np.arange(1))
    return first, truth.cell_types if truth else None, len(scenario.samples or mixtures.bulk.samples)


def _check_reference(case: Case, at: int, bulk: Bulk) -> Names:
    choice, where = case.references[at], (*case.where, *reference_place(at))
    source, simulation = case.sources[choice.dataset], case.scenario.simulate
    data: Any = load_reference(source)
    if simulation is not None and mixes_as_cells(case, source):
        data = renamed(load_cells(source), simulation.rename)
    check_choice(data, choice, where)
    data = choose_types(data, choice, case, where, case.is_own(choice))
    if not len(data.cell_types):
        raise SpecError(where, "no cell type is left in the reference.")
    with _at(where if case.where else ()):
        matched_to(bulk, data)
    return np.unique(data.cell_types)


def _check_scoring(case: Case, true_types: Names | None, reference_types: Names | None) -> None:
    score, where = case.scenario.score, (*case.where, "score")
    if true_types is None:
        return
    scored = set(new_names(true_types, score.groups).tolist())
    simulation = case.scenario.simulate
    unknown = {"unknown", *simulation.unknown_types} if simulation and simulation.unknown_share else set()
    require_names(score.cell_types, scored | unknown, (*where, "cell_types"), "true type")
    if reference_types is None:
        return
    if not case.point:
        # Over a grid, one list of groups may serve references whose types differ.
        choice = case.references[0]
        every = {*load_reference(case.sources[choice.dataset]).cell_types.tolist(), *reference_types.tolist()}
        valid = every | set(true_types.tolist()) | unknown | {"unknown"} | set(score.groups or ())
        members = [member for each in (score.groups or {}).values() for member in each]
        require_names(members, valid, (*where, "groups"), "cell type")
    estimated = set(new_names(reference_types, score.groups).tolist())
    if problem := misnamed(score.cell_types or sorted(scored), estimated):
        fix = 'Spell them alike, or join them with "groups".' if case.where else "Spell them alike in both files."
        raise SpecError(where, f"{problem} {fix}")
