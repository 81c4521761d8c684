"""The commands that take a spec: `init`, `validate`, `run` and `export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from deconvdb import resources
from deconvdb.cli.options import AllowCode, Db, Format, Jobs
from deconvdb.cli.output import print_table, say
from deconvdb.errors import InputError

Spec = Annotated[Path, typer.Argument(metavar="SPEC", help="A JSON spec, or the name of a ready experiment.")]

_REASONS_SHOWN = 12


def init(file: Annotated[Path, typer.Argument(help="The file to write.")] = Path("spec.json")) -> None:
    """Write a starter spec that runs as it is, offline."""
    if file.exists():
        raise InputError(f"{file} exists already. Name another file: deconvdb init FILE.")
    file.parent.mkdir(parents=True, exist_ok=True)
    starter = (resources.EXPERIMENTS / "quickstart.json").read_text(encoding="utf-8")
    file.write_text(starter.replace("../schema/", "./"), encoding="utf-8")
    if not (schema := file.with_name("spec.schema.json")).exists():
        schema.write_bytes((resources.SCHEMA / schema.name).read_bytes())
    say(f"Wrote {file}. Next: deconvdb run {file}")


def validate(spec: Spec, allow_code: AllowCode = False, db: Db = None) -> None:
    """Check a spec and read its inputs, without running anything."""
    from deconvdb.api.run import validate

    plan = validate(_find(spec), allow_code=allow_code)
    for reason in dict.fromkeys(run.case.unavailable for run in plan.runs if run.case.unavailable):
        say(f"Scenarios will be skipped: {reason}")
    say(f"{spec} is valid: {len(plan.runs):,} runs.")


def run(
    specs: Annotated[list[Path], typer.Argument(metavar="SPEC...", help="JSON specs, or names of ready experiments.")],
    db: Db = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the runs, and write nothing.")] = False,
    allow_code: AllowCode = False,
    format: Format = "table",
) -> None:
    """Run what the catalogue lacks, and print the leaderboard.

    Example: deconvdb run spec.json --jobs 4
    """
    from deconvdb.api.run import checked, run_plans
    from deconvdb.cli.progress import Progress
    from deconvdb.spec.plan import plan_spec

    plans = [plan_spec(_find(spec), allow_code) for spec in specs]
    if dry_run:
        _print_plans(list(map(checked, plans)), db, format)
        return
    try:
        with Progress() as progress:
            summaries = run_plans(plans, db, jobs, scheduler, progress)
    except KeyboardInterrupt:
        say("Interrupted. Finished runs are stored: the same command goes on from there.")
        raise
    _print_leaderboards(summaries, db, format)
    if any(each.statuses["failed"] for each in summaries) or not any(each.statuses["ok"] for each in summaries):
        raise typer.Exit(1)


def export(
    spec: Spec,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    format: Format = "table",
) -> None:
    """Write each scenario's bulk and reference as files, for a method that runs elsewhere."""
    from deconvdb.api.export import export

    print_table(["folder", "scenario", "variant", "replicate"], export(_find(spec), out), format)


def _find(spec: Path) -> Path:
    ready = resources.EXPERIMENTS / f"{spec}.json"
    return ready if len(spec.parts) == 1 and not spec.is_file() and ready.is_file() else spec


def _print_plans(plans: list[Any], db: Path | None, format: str) -> None:
    from deconvdb.catalog.manifest import catalog_folder
    from deconvdb.runner.execute import statuses_in
    from deconvdb.spec.grids import describe

    stored, rows = statuses_in(catalog_folder(db)), []
    for plan in plans:
        for each in plan.runs:
            action = "stored" if each.run_id in stored else "skip" if each.skip else "run"
            case = (each.case.scenario.name, describe(each.case.point or {}), each.replicate)
            rows.append((plan.name, *case, each.setup.label, action, each.skip))
    print_table(["experiment", "scenario", "variant", "replicate", "label", "action", "reason"], rows, format)
    say(f"{len(rows):,} runs, {sum(row[5] == 'run' for row in rows):,} to compute. Nothing was written.")


def _print_leaderboards(summaries: list[Any], db: Path | None, format: str) -> None:
    from deconvdb.catalog.database import connect, select
    from deconvdb.catalog.queries import find_query

    everything = []
    for summary in summaries:
        counts = ", ".join(f"{summary.statuses[status]:,} {status}" for status in ("ok", "skipped", "failed"))
        say(f"{summary.experiment}: {summary.computed:,} runs computed, {summary.reused:,} already stored; {counts}.")
        with connect(db, summary.experiment) as connection:
            if summary.statuses["skipped"] or summary.statuses["failed"]:
                _print_reasons(connection)
            columns, rows = select(connection, find_query("leaderboard").sql)
        everything += rows
        if format == "table" and rows:
            print_table(columns[1:], [row[1:] for row in rows], format)
            if any(row[columns.index("rank")] and row[columns.index("scored")] < 1 for row in rows):
                say(
                    "Where scored is under 1, each case or sample that a method missed counts as its worst in the rank."
                )
        elif format == "table" and summary.statuses["ok"]:
            say('There is no truth to rank by. To see the results: deconvdb sql "SELECT * FROM estimates"')
    if format != "table":
        print_table(columns, everything, format)


def _print_reasons(connection: Any) -> None:
    reasons = connection.sql(
        "SELECT status, count(*), list(DISTINCT label ORDER BY label), message FROM runs WHERE status <> 'ok'"
        " GROUP BY status, message ORDER BY status, count(*) DESC, message"
    ).fetchall()
    for status, count, labels, message in reasons[:_REASONS_SHOWN]:
        say(f"  {count:,} {status} ({', '.join(labels[:6])}{', ...' * (len(labels) > 6)}): {message}")
    if len(reasons) > _REASONS_SHOWN:
        say(f"  and {len(reasons) - _REASONS_SHOWN} more reasons: deconvdb query failures")
