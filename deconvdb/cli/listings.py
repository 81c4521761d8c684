"""The commands that list what there is: `methods` and `datasets`."""

from typing import Annotated

import typer

from deconvdb.cli.options import Db, Format
from deconvdb.cli.output import print_table, say


def methods(
    name: Annotated[str | None, typer.Argument(help="A method whose parameters to list.")] = None,
    format: Format = "table",
    db: Db = None,
) -> None:
    """List the methods: what each needs and returns, and how closely it agrees with the original."""
    from deconvdb.interface.describe import method_table, settings_table
    from deconvdb.interface.registry import find_method

    if name is None:
        print_table(*method_table(), format)
        return
    method = find_method(name)
    say(f"{name}: {method.summary}. {method.citation}")
    print_table(*settings_table(method.params), format)


def datasets(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID...]", help="Sets to fetch now.")] = None,
    format: Format = "table",
    db: Db = None,
) -> None:
    """List the public data sets with their credit and terms, or fetch some for use offline."""
    from deconvdb.data.public.catalogue import PUBLIC
    from deconvdb.data.public.fetch import find_set, locate

    sets = [find_set(each) for each in ids or PUBLIC]
    for each in ids or ():
        say(f"{each}: {', '.join(map(str, locate(each)))}")
    rows = [
        (s.id, s.kind, "download" if s.downloads else "your copy", s.description, s.units, s.citation, s.terms)
        for s in sets
    ]
    print_table(["id", "kind", "source", "description", "units", "citation", "terms"], rows, format)
