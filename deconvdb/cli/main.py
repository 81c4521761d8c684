"""The `deconvdb` command: its subcommands, and how errors become messages and exit statuses."""

import signal
import sys
from typing import Annotated

import typer

import deconvdb
from deconvdb.cli import ask, assess, deconvolve, listings, run, upkeep
from deconvdb.cli.output import say
from deconvdb.errors import CatalogError, DeconvdbError, InputError

_PLAIN = {"no_args_is_help": True, "rich_markup_mode": None, "pretty_exceptions_enable": False}

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}, **_PLAIN)  # type: ignore[arg-type]
db = typer.Typer(help="Upkeep of a catalogue: check, compact, merge, remove.", **_PLAIN)  # type: ignore[arg-type]

for command in (
    *(deconvolve.deconvolve, assess.assess),
    *(run.init, run.validate, run.run, run.export),
    *(ask.sql, ask.query, ask.report),
    *(listings.methods, listings.datasets),
):
    app.command()(command)
for chore in (upkeep.check, upkeep.compact, upkeep.merge, upkeep.remove):
    db.command()(chore)
app.add_typer(db, name="db")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"deconvdb {deconvdb.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Cell-type deconvolution of bulk RNA-seq: run methods, compare them, and keep every result queryable."""


def main() -> None:
    """Exit 0 when done, 1 when runs failed or all were skipped, 2 for bad input, 130 when interrupted."""
    # A job scheduler's request to stop keeps finished work, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except DeconvdbError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError | CatalogError) else 1)
    except OSError as error:
        say(f"Error: {error}")
        sys.exit(2)
    except MemoryError:
        say("Error: out of memory.")
        sys.exit(1)
