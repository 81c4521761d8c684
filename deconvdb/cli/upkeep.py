"""The `db` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

from deconvdb.catalog.manifest import catalog_folder, require_catalog
from deconvdb.cli.options import Db, Format
from deconvdb.cli.output import print_table, say

Purge = Annotated[
    bool,
    typer.Option("--purge", help="Delete superseded files now, not after a day. Open connections may then fail."),
]


def check(db: Db = None, format: Format = "table") -> None:
    """Read every file, and name those that are damaged or missing. The next run recomputes what they held."""
    from deconvdb.catalog import upkeep

    store = _store(db)
    damage = upkeep.check(store)
    if damage or format != "table":
        print_table(["file", "problem"], damage, format)
    _tidy(store)
    if damage:
        say("The runs stored with these files are hidden. Restore the files and check again, or run the specs again.")
        raise typer.Exit(1)
    say(f"{store.folder} is whole.")


def compact(db: Db = None, purge: Purge = False) -> None:
    """Join the catalogue's files into one a table."""
    from deconvdb.catalog import upkeep

    store = _store(db)
    say(f"Joined {upkeep.compact(store):,} batches.")
    _tidy(store, purge)


def merge(
    others: Annotated[list[Path], typer.Argument(metavar="OTHER...", help="Catalogues to copy from.")], db: Db = None
) -> None:
    """Add the runs and experiments of other catalogues, without duplicates."""
    from deconvdb.catalog import upkeep

    for other in others:
        require_catalog(catalog_folder(other))
    store = _store(db)
    for note in upkeep.set_damage_aside(store):
        say(note)
    for other in others:
        runs, revisions = upkeep.merge(store, catalog_folder(other))
        say(f"{other}: added {runs:,} runs and {revisions:,} revisions of experiments.")
    _tidy(store)


def remove(
    experiment: Annotated[str, typer.Argument(help="The experiment's name.")], db: Db = None, purge: Purge = False
) -> None:
    """Delete an experiment, and the runs that no other experiment uses."""
    from deconvdb.catalog import upkeep

    store = _store(db)
    say(f"Removed {experiment} and {upkeep.remove(store, experiment):,} runs.")
    _tidy(store, purge)


def _store(db: Path | None) -> Any:
    from deconvdb.catalog.store import Store

    return Store(catalog_folder(db))


def _tidy(store: Any, purge: bool = False) -> None:
    for note in store.tidy(grace=0) if purge else store.tidy():
        say(note)
