"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

Db = Annotated[
    Path | None,
    typer.Option("--db", metavar="DIR", help="The catalogue's folder. By default $DECONVDB_DB, else results."),
]
Format = Annotated[
    Literal["table", "csv", "tsv", "json", "markdown"], typer.Option("--format", help="How to print the table.")
]
Experiment = Annotated[str | None, typer.Option("--experiment", metavar="NAME", help="Only this experiment.")]
Jobs = Annotated[int | None, typer.Option("--jobs", min=1, metavar="N", help="Cores to use. By default all.")]
AllowCode = Annotated[
    bool, typer.Option("--allow-code", help="Let the Python files and programs that the spec names run.")
]
