"""`python -m benchmarks NAME...` prints the rows of each module's `measure`.

With `--save` they replace those in `results/`, which `make docs` copies into the docs.
"""

import json
import sys
from importlib import import_module
from pathlib import Path

import pytest

from deconvdb.cli.output import print_table

for name in (word for word in sys.argv[1:] if word != "--save"):
    module = import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__.splitlines()[0]}\n", flush=True)
    try:
        rows = module.measure()
    except pytest.skip.Exception as reason:
        print(f"Skipped: {reason}.")
        continue
    columns = list(dict.fromkeys(column for row in rows for column in row))
    print_table(columns, [[row.get(column) for column in columns] for row in rows], "table")
    if "--save" in sys.argv:
        (Path(__file__).parent / "results" / f"{name}.json").write_text(json.dumps(rows, indent=1) + "\n")
        if hasattr(module, "save"):
            module.save()
