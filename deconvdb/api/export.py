"""A spec's mixtures and references as files, for a method that runs elsewhere, such as on a web site."""

from pathlib import Path

from deconvdb.api.run import checked
from deconvdb.compute.problem import Workshop
from deconvdb.errors import InputError, UnsuitableError
from deconvdb.outside.exchange import write_inputs
from deconvdb.spec.grids import describe
from deconvdb.spec.plan import SpecLike, plan_spec


def export(spec: SpecLike, out: Path) -> list[tuple[str, str, str, int]]:
    """Write a numbered folder for each scenario, variant and replicate that can run. Returns what each holds."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Name a new one.")
    workshop = Workshop()
    written: list[tuple[str, str, str, int]] = []
    for case, replicate in dict.fromkeys(
        (run.case, run.replicate) for run in checked(plan_spec(spec, only="nnls")).runs
    ):
        if case.unavailable:
            continue
        problem = workshop.problem(case, replicate)
        try:
            problem.require_split()
            reference = problem.reference if case.references else None
            bulk = (problem.matched if reference else problem.unmatched)[0]
        except UnsuitableError:
            continue
        folder = out / str(len(written) + 1)
        folder.mkdir(parents=True)
        write_inputs(folder, bulk, reference, with_cells=reference is not None and reference.kind == "cells")
        written.append((str(folder), case.scenario.name, describe(case.point or {}), replicate))
    return written
