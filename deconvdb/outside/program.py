"""Any program as a method: it is given a folder of files, and writes `proportions.tsv` there."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from deconvdb.data.tables import Bulk
from deconvdb.errors import InputError, MethodError
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, Output
from deconvdb.interface.method import Method, Needs
from deconvdb.outside.exchange import write_inputs
from deconvdb.outside.imported import read_estimates
from deconvdb.signatures.reference import Reference

DEFAULT_TIME_LIMIT = 3600.0
_STDERR_BYTES = 4000


def program_method(
    name: str,
    command: Sequence[str],
    folder: Path,
    needs: Any,
    output: Output,
    params: dict[str, Any],
    time_limit: float | None,
) -> Method:
    """`command` runs in `folder`, without a shell, with the path of the exchange folder as its last argument."""

    def estimate(bulk: Bulk, reference: Reference | None, _: Any, context: Context) -> Estimate:
        with TemporaryDirectory(prefix="deconvdb-") as temporary:
            exchange = Path(temporary)
            write_inputs(exchange, bulk, reference, with_cells=needs == "cells")
            settings = {"params": params, "seed": context.seed % 2**31, "units": bulk.units}
            (exchange / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
            stderr = _execute([*command, temporary], folder, time_limit or DEFAULT_TIME_LIMIT)
            try:
                return read_estimates(exchange / "proportions.tsv", bulk.samples, output)
            except InputError as error:
                raise MethodError(f"{command[0]} left no usable proportions.tsv: {error}{stderr}") from error

    return Method(name, estimate, output=output, needs=Needs(needs))


def _execute(arguments: list[str], folder: Path, time_limit: float) -> str:
    """Run the program to a successful end. Returns the end of its stderr, ready to follow a message."""
    with TemporaryFile() as stderr:
        try:
            status = subprocess.run(
                arguments,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                timeout=time_limit,
                check=False,
            ).returncode
            problem = f"exited with status {status}" if status else None
        except subprocess.TimeoutExpired:
            problem = f"was stopped at its time limit of {time_limit:g} s"
        except OSError as error:
            problem = f"could not be started: {error.strerror}"
        stderr.seek(max(0, stderr.seek(0, 2) - _STDERR_BYTES))
        said = stderr.read().decode(errors="replace").strip()
    said = f"\nIts stderr ends:\n{said}" if said else ""
    if problem:
        raise MethodError(f"{arguments[0]} {problem}.{said}")
    return said
