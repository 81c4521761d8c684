"""Fill the docs' generated blocks and write the spec's JSON Schema: `make docs`.

A block runs from `<!-- generated: KIND ARGUMENT -->` to `<!-- end -->`. Blocks of measured figures come from
`benchmarks/results/`, and the others from the code.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import typer.main

from deconvdb import limits
from deconvdb.catalog.database import connect
from deconvdb.catalog.queries import canned
from deconvdb.cli.main import app
from deconvdb.data import sizes
from deconvdb.data.public.catalogue import PUBLIC
from deconvdb.interface.describe import method_table, needs_of, returns_of, settings_table
from deconvdb.interface.registry import builtin_names, find_method
from deconvdb.report.formats import display
from deconvdb.simulate import settings
from deconvdb.spec import datasets, model
from deconvdb.spec.schema import spec_schema

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"(<!-- generated: (\w+) ?(.*?) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(columns: Sequence[str], rows: Iterable[Sequence]) -> str:
    """Cells are Markdown already."""

    def cell(value: object) -> str:
        return (f"{value:.3g}" if isinstance(value, float) else display(value)).replace("|", "\\|")

    return "".join(f"| {' | '.join(map(cell, row))} |\n" for row in (columns, ["---"] * len(columns), *rows))


def settings_of(declared: type) -> str:
    columns, rows = settings_table(declared)
    return table(columns, [(f"`{name}`", values, f"`{default}`", text) for name, values, default, text in rows])


def method(name: str) -> str:
    found = find_method(name)
    facts = f"- Needs: {needs_of(found)}\n- Returns: {returns_of(found)}\n- Cite: {found.citation}\n"
    return facts + (f"\n{settings_of(found.params)}" if settings_table(found.params)[1] else "")


def methods(_: str) -> str:
    columns, rows = method_table()
    return table(columns, [(f"[{name}](methods/{name}.md)", *rest) for name, *rest in rows if name in builtin_names()])


def dataset_keys(_: str) -> str:
    kinds: dict[tuple, list[str]] = {}
    for kind, entry in datasets.KINDS.items():
        for name, *about in settings_table(entry)[1] if kind != "synthetic" else ():
            kinds.setdefault((name, *about), []).append(kind)
    rows = [
        (f"`{name}`", ", ".join(of), values, text) for (name, values, _, text), of in kinds.items() if name != "kind"
    ]
    return table(["name", "kinds", "values", "meaning"], rows)


def public_sets(_: str) -> str:
    rows = [
        (f"`{s.id}`", s.kind, "yes" if s.downloads else "no", s.description, s.citation, s.terms)
        for s in PUBLIC.values()
    ]
    return table(["id", "kind", "downloads", "what", "credit", "terms"], rows)


def views(_: str) -> str:
    found = connect(ROOT / "no catalogue").sql(
        "SELECT table_name, list(column_name ORDER BY column_index) FROM duckdb_columns()"
        " WHERE schema_name = 'main' AND database_name = 'memory' AND NOT internal GROUP BY ALL ORDER BY ALL"
    )
    common = ("run_id", "experiment", "scenario", "variant", "replicate", "method", "label")
    rows = [
        (f"`{view}`", ", ".join(c for c in columns if c not in common or not set(common) <= set(columns)))
        for view, columns in found.fetchall()
    ]
    return table(["view", "further columns"], rows)


def commands(_: str) -> str:
    def describe(path: str, command) -> Iterable[str]:
        if hasattr(command, "commands"):
            for name, each in command.commands.items():
                yield from describe(f"{path} {name}", each)
            return
        arguments = [p.metavar or p.name.upper() for p in command.params if p.param_type_name == "argument"]
        options = [(f"`{p.opts[0]}`", p.help) for p in command.params if p.param_type_name == "option"]
        shared = ("`--db`", "`--format`")
        takes = "".join(f" [{name.strip('`')}]" for name, _ in options if name in shared)
        own = [option for option in options if option[0] not in shared]
        yield f"## `{' '.join([path, *arguments])}{takes}`\n\n{command.help.splitlines()[0]}\n"
        if own:
            yield table(["option", "meaning"], own)

    return "\n".join(describe("deconvdb", typer.main.get_command(app)))


def limit_table(_: str) -> str:
    described = {
        "Bytes of a spec": limits.SPEC_BYTES,
        "Levels of nesting in a spec": limits.SPEC_DEPTH,
        "Runs of a spec, with its grids multiplied": limits.RUNS,
        "Samples of a bulk or a simulation": limits.SAMPLES,
        "Cells in a simulated sample": limits.CELLS_PER_SAMPLE,
        "Genes": limits.GENES,
        "Cell types": limits.CELL_TYPES,
        "Values of a dense matrix, or stored values of a sparse one in memory": limits.MATRIX_VALUES,
        "Cells of a reference": sizes.CELLS,
        "Cells of a spreadsheet": sizes.SHEET_CELLS,
        "Characters of a line": sizes.LINE_LENGTH,
        "Characters of a name": sizes.NAME_LENGTH,
    }
    return table(["what", "limit"], [(what, f"{most:,}") for what, most in described.items()])


def measured(name: str) -> str:
    rows = json.loads((ROOT / "benchmarks" / "results" / f"{name}.json").read_text())
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return table([column.replace("_", " ") for column in columns], [[row.get(c) for c in columns] for row in rows])


KINDS = {
    "settings": lambda name: settings_of(getattr(model, name, None) or getattr(settings, name)),
    "method": method,
    "methods": methods,
    "datasets": lambda argument: (dataset_keys if argument == "keys" else public_sets)(argument),
    "queries": lambda _: table(["query", "answers"], [(f"`{n}`", q.description) for n, q in canned().items()]),
    "views": views,
    "commands": commands,
    "limits": limit_table,
    "measured": measured,
    "published": lambda _: measured("published"),
}


def generated() -> dict[Path, str]:
    """What each page, and the schema, should hold."""
    schema = spec_schema(map(find_method, builtin_names()))
    files = {ROOT / "schema" / "spec.schema.json": json.dumps(schema, indent=1) + "\n"}
    for page in (ROOT / "docs").rglob("*.md"):
        text = page.read_text(encoding="utf-8")
        files[page] = BLOCK.sub(lambda block: block[1] + KINDS[block[2]](block[3]) + block[4], text)
    return files


if __name__ == "__main__":
    for path, content in generated().items():
        path.write_text(content, encoding="utf-8")
