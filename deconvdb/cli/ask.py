"""The commands that read a catalogue: `sql`, `query` and `report`."""

from pathlib import Path
from typing import Annotated

import typer

from deconvdb.catalog.manifest import MANIFEST, catalog_folder, require_catalog
from deconvdb.cli.options import Db, Experiment, Format
from deconvdb.cli.output import print_table, say


def sql(
    statement: Annotated[str, typer.Argument(metavar="SQL", help="One SELECT over the catalogue's views.")],
    db: Db = None,
    experiment: Experiment = None,
    format: Format = "table",
) -> None:
    """Ask the catalogue anything. Stored results cannot be changed.

    Example: deconvdb sql "SELECT method, avg(rmsd) FROM scores WHERE ranked GROUP BY ALL"
    """
    from deconvdb.catalog.database import connect, select

    if not (catalog_folder(db) / MANIFEST).exists():
        say(f"There is no catalogue in {catalog_folder(db)}, so every view is empty.")
    print_table(*select(connect(db, experiment), statement), format)


def query(
    name: Annotated[str | None, typer.Argument(help="The query. Without it, they are listed.")] = None,
    db: Db = None,
    experiment: Experiment = None,
    format: Format = "table",
    show: Annotated[bool, typer.Option("--show", help="Print the SQL instead of running it.")] = False,
) -> None:
    """Run a canned query, or list them.

    Example: deconvdb query leaderboard --format markdown
    """
    from deconvdb.catalog.database import connect, select
    from deconvdb.catalog.queries import canned, find_query

    if name is None:
        print_table(["name", "answers"], [(each, found.description) for each, found in canned().items()], format)
    elif show:
        print(find_query(name).sql, end="")
    else:
        statement = find_query(name).sql
        require_catalog(catalog_folder(db))
        connection = connect(db, experiment)
        print_table(*select(connection, statement), format)
        unfinished = connection.sql("SELECT experiment FROM experiments WHERE NOT complete")
        for (incomplete,) in unfinished.fetchall():
            say(f"{incomplete} is incomplete. Run its spec again to finish it.")


def report(
    db: Db = None,
    experiment: Experiment = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = Path("report"),
    scenario: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Draw per-sample figures for this scenario. Repeatable.")
    ] = None,
) -> None:
    """Write tables, figures and index.html from the catalogue."""
    require_catalog(catalog_folder(db))
    from deconvdb.report.build import write_report

    say(f"Wrote {write_report(db, out, experiment, scenario or ())}")
