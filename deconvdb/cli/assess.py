"""The `assess` command."""

import sys
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from deconvdb.catalog.manifest import catalog_folder
from deconvdb.cli.deconvolve import deconvolve
from deconvdb.cli.options import Db, Format, Jobs
from deconvdb.cli.output import print_table, say

Table = Literal["methods", "cell_types", "pairs", "fit"]

_TITLES = {
    "methods": "Error of each method on simulated mixtures",
    "cell_types": "Expected error and detection limit of each type, with {}",
    "pairs": "Types that {} cannot tell apart",
    "fit": "Fit of the samples, with {}",
}


def assess(
    reference: Annotated[Path, typer.Option(metavar="FILE", help="Labelled cells, or a signature.")],
    bulk: Annotated[Path | None, typer.Option(metavar="FILE", help="Your samples, to shape the simulations.")] = None,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Compare only this method. Repeatable.")
    ] = None,
    cell_type: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Keep only this type of the reference. Repeatable.")
    ] = None,
    platform_shift: Annotated[
        float | None, typer.Option(metavar="SD", help="The gene-wise shift in log2. By default measured on the bulk.")
    ] = None,
    table: Annotated[
        Table | None, typer.Option(help="Print only this table. The default for csv, tsv and json is methods.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The source of all randomness.")] = 0,
    experiment: Annotated[str | None, typer.Option(metavar="NAME", help="The name to store the runs under.")] = None,
    db: Db = None,
    jobs: Jobs = None,
    format: Format = "table",
    **options: Any,
) -> None:
    """Find which method to trust with a reference, and how far.

    Example: deconvdb assess --reference atlas.h5ad --bulk counts.tsv
    """
    from deconvdb.assessment import run
    from deconvdb.cli.progress import Progress

    folder = catalog_folder(db)
    options |= {"methods": method, "cell_types": cell_type, "platform_shift": platform_shift, "seed": seed}
    with Progress() as progress:
        result = run.assess(reference, bulk, db=folder, experiment=experiment, jobs=jobs, watcher=progress, **options)

    readable = format in ("table", "markdown")
    for name, title in _TITLES.items():
        frame = getattr(result, name)
        if readable and not table and len(frame):
            print(f"{title.format(result.method)}:\n")
            print_table(frame.columns, frame.rows(), format)
            print()
        elif name == (table or "methods"):
            print_table(frame.columns, frame.rows(), format)
    sys.stdout.flush()
    say(f"Use {result.method}. The simulated platform shift was {result.platform_shift:g} in log2.")
    for note in result.notes:
        say(f"Note: {note}")
    say(f"The spec is {run.spec_path(folder, result.spec['name'])}")


# The options that say how to read the files are those of `deconvolve`.
_own, _theirs = list(signature(assess).parameters.values())[:-1], signature(deconvolve).parameters
_reading = list(_theirs.values())[list(_theirs).index("units") : list(_theirs).index("variability") + 1]
assess.__signature__ = signature(assess).replace(parameters=[*_own, *_reading])  # type: ignore[attr-defined]
