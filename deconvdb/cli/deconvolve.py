"""The `deconvolve` command."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from deconvdb.catalog.manifest import catalog_folder
from deconvdb.cli.options import Db, Format, Jobs
from deconvdb.cli.output import print_table, say
from deconvdb.errors import InputError

Units = Literal["counts", "cpm", "tpm", "linear", "log2", "log2p1", "ln", "log1p", "log10"]

_FIT_ROWS = 30


def _text(help: str, metavar: str = "NAME") -> Any:
    return typer.Option(metavar=metavar, help=help)


def deconvolve(
    bulk: Annotated[Path, typer.Argument(metavar="BULK", help="A table of genes x samples.")],
    reference: Annotated[Path | None, _text("Labelled cells, a signature or a list of markers.", "FILE")] = None,
    method: Annotated[str | None, _text("One of `deconvdb methods`. By default adapt.")] = None,
    param: Annotated[list[str] | None, _text("A parameter of the method. Repeatable.", "K=V")] = None,
    out: Annotated[Path | None, _text("Write the proportions: .tsv, .csv, .parquet or .xlsx.", "FILE")] = None,
    plot: Annotated[Path | None, _text("Draw stacked bars: .png, .svg or .pdf.", "FILE")] = None,
    fit: Annotated[Path | None, _text("Write each sample's fit.", "FILE")] = None,
    intervals: Annotated[float | None, _text("Add intervals of this coverage, such as 0.9.", "LEVEL")] = None,
    markers: Annotated[Path | None, _text("Marker genes, to use as the signature's genes.", "FILE")] = None,
    cell_type: Annotated[list[str] | None, _text("Keep only this type of the reference. Repeatable.")] = None,
    truth: Annotated[Path | None, _text("Known cell shares, to score against.", "FILE")] = None,
    truth_units: Annotated[Literal["fraction", "percent"] | None, typer.Option(help="The truth's scale.")] = None,
    units: Annotated[Units | None, typer.Option(help="The bulk's units. Logs must be declared.")] = None,
    gene_column: Annotated[str | None, _text("The bulk's column of gene names.")] = None,
    gene_map: Annotated[Path | None, _text("Two columns: the bulk's gene names, and those to use.", "FILE")] = None,
    samples_in: Annotated[Literal["columns", "rows"] | None, typer.Option(help="Where the samples are.")] = None,
    sheet: Annotated[str | None, _text("The bulk's sheet, or its object in an .rda file.")] = None,
    decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The bulk's decimal mark.")] = None,
    bulk_layer: Annotated[str | None, _text("The layer of a bulk in .h5ad.")] = None,
    reference_units: Annotated[Units | None, typer.Option(help="The reference's units.")] = None,
    reference_gene_column: Annotated[str | None, _text("The reference's column of gene names.")] = None,
    reference_gene_map: Annotated[Path | None, _text("A gene map for the reference.", "FILE")] = None,
    reference_sheet: Annotated[str | None, _text("The reference's sheet or object.")] = None,
    reference_decimal: Annotated[Literal[".", ","] | None, typer.Option(help="The reference's decimal mark.")] = None,
    layer: Annotated[str | None, _text("The reference's layer of counts, or raw.")] = None,
    labels: Annotated[Path | None, _text("A table that labels the reference's cells.", "FILE")] = None,
    cell_type_column: Annotated[str | None, _text("The column of cell types. By default cell_type.")] = None,
    subject_column: Annotated[str | None, _text("The column of donors. By default subject.")] = None,
    condition_column: Annotated[str | None, _text("The column of conditions. By default condition.")] = None,
    state_column: Annotated[str | None, _text("The column of cell states. By default cell_state.")] = None,
    purified: Annotated[bool, typer.Option("--purified", help="The reference is sorted bulk samples.")] = False,
    basis: Annotated[
        Literal["cell", "rna"] | None, typer.Option(help="cell, if the signature has RNA content.")
    ] = None,
    variability: Annotated[Path | None, _text("The signature's standard deviations, for epic.", "FILE")] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the methods that draw random numbers.")] = 0,
    experiment: Annotated[str | None, _text("The name to store the run under.")] = None,
    db: Db = None,
    jobs: Jobs = None,
    format: Format = "table",
) -> None:
    """Estimate the composition of your own samples.

    Example: deconvdb deconvolve counts.tsv --reference atlas.h5ad --out shares.tsv --plot shares.png
    """
    given = dict(locals())
    from deconvdb.api import deconvolve as api
    from deconvdb.api.reading import READING_OPTIONS
    from deconvdb.cli.progress import Progress
    from deconvdb.report.files import PLOT_ENDINGS, TABLE_ENDINGS, check_outputs
    from deconvdb.spec.sources import input_files

    bounds = _beside(out, "intervals") if out and intervals and out.suffix.lower() != ".xlsx" else None
    files = (bulk, reference, markers, truth, gene_map, reference_gene_map, labels, variability)
    outputs = [(path, TABLE_ENDINGS) for path in (out, bounds, fit) if path] + ([(plot, PLOT_ENDINGS)] if plot else [])
    check_outputs(outputs, [each for path in files if path and path.exists() for each in input_files(path)])

    passed = {name: given[name] for name in (*READING_OPTIONS, "markers", "truth", "intervals", "seed", "experiment")}
    passed |= {"method": method or api.DEFAULT_METHOD, "cell_types": cell_type, "db": catalog_folder(db), "jobs": jobs}
    with Progress() as progress:
        passed |= {"bulk": bulk, "reference": reference, "watcher": progress}
        result = api.deconvolve(**passed, **_parse(param or [], taken=passed))

    _write(result, out, bounds, fit, plot)
    if out is None:
        shown = result.proportions if result.intervals is None else result.intervals
        print_table(shown.columns, shown.rows(), format)
        sys.stdout.flush()
    _explain(result)


def _beside(path: Path, what: str) -> Path:
    """shares.tsv -> shares.intervals.tsv"""
    ending = "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :])
    return path.with_name(f"{path.name.removesuffix(ending)}.{what}{ending}")


def _parse(pairs: list[str], taken: dict[str, Any]) -> dict[str, Any]:
    """Values are JSON where they can be, true and false in any case, and otherwise text."""
    params: dict[str, Any] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or name in params:
            raise InputError(f"--param {pair}: write each parameter once, as NAME=VALUE.")
        if name in taken:
            raise InputError(f"--param {pair}: {name} is an option of its own. See deconvdb deconvolve --help.")
        try:
            params[name] = json.loads(text.lower() if text.lower() in ("true", "false") else text)
        except (ValueError, RecursionError):
            params[name] = text
    return params


def _write(result: Any, out: Path | None, bounds: Path | None, fit: Path | None, plot: Path | None) -> None:
    import polars as pl

    from deconvdb.api.result import MEANINGS
    from deconvdb.report.files import write_table

    notes = pl.DataFrame({"notes": [f"{result.method}: the numbers are {MEANINGS[result.output]}.", *result.notes]})
    sheets = {"proportions": result.proportions, "intervals": result.intervals, "fit": result.fit, "notes": notes}
    sheets = {title: frame for title, frame in sheets.items() if frame is not None}
    for path, titles in ((out, list(sheets)), (bounds, ["intervals"]), (fit, ["fit"])):
        if path and titles[0] in sheets:
            write_table(path, {title: sheets[title] for title in titles})
            say(f"Wrote {path}")
    if plot:
        plot.parent.mkdir(parents=True, exist_ok=True)
        result.plot(plot)
        say(f"Wrote {plot}")


def _explain(result: Any) -> None:
    from deconvdb.api.result import MEANINGS

    say(f"{result.method}: the numbers are {MEANINGS[result.output]}.")
    fit = result.fit
    if len(fit) > _FIT_ROWS:
        say(f"The worst fits of {len(fit):,} samples (--fit FILE writes all):")
        fit = fit.sort("fit_r", nulls_last=False).head(_FIT_ROWS // 3)
    print_table(fit.columns, fit.rows(), "table", sys.stderr)
    if len(scores := result.scores.select("rmsd", "mad", "pearson", "mean_type_r", "null_rmsd")):
        say("Against the truth:")
        print_table(scores.columns, scores.rows(), "table", sys.stderr)
    for note in result.notes:
        say(f"Note: {note}")
