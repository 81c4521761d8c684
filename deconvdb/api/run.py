"""Run specs, or check them without running."""

from collections.abc import Sequence

from deconvdb.catalog.manifest import Location, catalog_folder
from deconvdb.errors import InputError
from deconvdb.runner.chunks import usable_cores
from deconvdb.runner.execute import Summary, execute
from deconvdb.runner.pools import DaskPool, LocalPool
from deconvdb.runner.watcher import Watcher
from deconvdb.spec.plan import Plan, SpecLike, plan_spec


def run(
    spec: SpecLike,
    db: Location = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    allow_code: bool = False,
    watcher: Watcher | None = None,
) -> Summary:
    """Compute the runs of a spec that the catalogue lacks. A failed run is recorded, and raises nothing.

    Parameters
    ----------
    spec
        A JSON file, or the same as a dictionary, whose paths are then relative to the working directory.
    db
        The catalogue's folder. By default the environment's DECONVDB_DB, else `results`.
    jobs
        How many cores to use. By default all.
    scheduler
        The address of a Dask scheduler, to run on its workers instead.
    allow_code
        Whether the Python files and programs that the spec names may run.
    """
    return run_plans([plan_spec(spec, allow_code)], db, jobs, scheduler, watcher or Watcher())[0]


def run_plans(
    plans: list[Plan], db: Location, jobs: int | None, scheduler: str | None, watcher: Watcher
) -> list[Summary]:
    require_distinct_names(plans)
    if scheduler is not None:
        return execute(plans, catalog_folder(db), lambda _: DaskPool(scheduler), watcher, cores=None)
    cores = usable_cores(jobs)
    return execute(plans, catalog_folder(db), lambda runs: LocalPool(cores, runs), watcher, cores)


def require_distinct_names(plans: Sequence[Plan]) -> None:
    digests: dict[str, str] = {}
    for plan in plans if len(plans) > 1 else ():
        if digests.setdefault(plan.name, plan.digest()) != plan.digest():
            raise InputError(
                f"{plan.origin}$.name: another of these specs is named {plan.name!r}, and would be hidden."
            )


def validate(spec: SpecLike, *, allow_code: bool = False) -> Plan:
    """Check a spec and read its inputs, without running or writing anything. Raises InputError for a fault."""
    return checked(plan_spec(spec, allow_code))


def checked(plan: Plan) -> Plan:
    """The plan, once its inputs have been read and found to agree with it."""
    from deconvdb.compute.datasets import forget
    from deconvdb.compute.preflight import check_cases

    try:
        check_cases(list(dict.fromkeys(run.case for run in plan.runs)))
    except InputError as error:
        raise plan.placed(error) from None
    finally:
        forget()
    return plan
