"""Test every method on a reference: write an ordinary spec, run it, and read the findings from the catalogue."""

import json
import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from deconvdb.api.reading import READING_OPTIONS, read_inputs, reference_options
from deconvdb.api.run import run
from deconvdb.assessment.datasets import bulk_entries, reference_entry
from deconvdb.assessment.design import SAMPLES, design
from deconvdb.assessment.findings import Assessment, findings
from deconvdb.catalog.database import connect
from deconvdb.catalog.manifest import Location, catalog_folder, named_catalog
from deconvdb.compute.references import matched_to
from deconvdb.data.cells import Cells
from deconvdb.data.read import read_reference
from deconvdb.data.tables import Bulk, Markers, Signature
from deconvdb.errors import InputError, nearest
from deconvdb.interface.apply import unmet_reference
from deconvdb.interface.method import Method
from deconvdb.interface.registry import find_method, method_names
from deconvdb.runner.watcher import Watcher
from deconvdb.signatures.reference import Kind, Reference
from deconvdb.spec.identity import digest

_TIME_LIMIT = 300


def assess(
    reference: Any,
    bulk: Any = None,
    *,
    methods: Sequence[str] | None = None,
    cell_types: Sequence[str] | None = None,
    platform_shift: float | None = None,
    seed: int = 0,
    db: Location = None,
    experiment: str | None = None,
    jobs: int | None = None,
    watcher: Watcher | None = None,
    **options: Any,
) -> Assessment:
    """Find which method to use with a reference, and what error to expect of it.

    Parameters
    ----------
    reference, bulk
        Paths, Polars or pandas frames, or AnnData. The reference is cells or a signature. The bulk shapes the
        simulations: their composition, their genes and their platform shift.
    methods
        The methods to compare. By default all that return shares of the reference's types.
    cell_types
        The reference's types to keep. By default all.
    platform_shift
        The standard deviation, in log2, of the gene-wise shift to simulate, in place of the measured one.
    db, experiment
        A catalogue to store the spec and its runs in, and their name there. Nothing is kept unless `db` or the
        environment's DECONVDB_DB names one.
    **options
        The readers' options: `units`, `layer`, `cell_type_column` and the others.
    """
    if unknown := sorted(options.keys() - set(READING_OPTIONS)):
        raise InputError(f"assess has no option {unknown[0]!r}. {nearest(unknown[0], READING_OPTIONS)}")
    if platform_shift is not None and not 0 <= platform_shift <= 10:
        raise InputError(f"platform_shift is a standard deviation in log2, from 0 to 10, not {platform_shift}.")
    data, samples = _read(reference, bulk, options)
    kept = Reference(_with_types(data, cell_types))
    chosen = _candidates(methods, kept.kind)
    plan = design(kept, samples, platform_shift)
    name = experiment or f"assess {Path(reference).name if isinstance(reference, str | os.PathLike) else 'reference'}"

    with nullcontext(catalog_folder(db)) if named_catalog(db) else TemporaryDirectory() as folder:
        path = spec_path(Path(folder), name)
        path.parent.mkdir(parents=True, exist_ok=True)
        datasets = {"reference": reference_entry(reference, reference_options(options), data, path.parent)}
        scenarios = plan.scenarios
        if samples is not None:
            datasets |= bulk_entries(samples, path.parent)
            scenarios = [each | {"genes": "measured genes"} if "simulate" in each else each for each in scenarios]
        spec = {"name": name, "seed": int(seed), "time_limit": _TIME_LIMIT, "datasets": datasets}
        spec |= {"scenarios": scenarios, "methods": chosen}
        path.write_text(json.dumps(spec, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        run(path, folder, jobs=jobs, watcher=watcher)
        with connect(folder, name) as connection:
            return findings(connection, plan, spec)


def spec_path(catalog: Path, experiment: str) -> Path:
    """Where an assessment's spec is kept. The name is hashed, since it is the user's text."""
    return catalog / "assessments" / digest(experiment)[:8] / "spec.json"


def _read(reference: Any, bulk: Any, options: dict[str, Any]) -> tuple[Cells | Signature, Bulk | None]:
    """The reference, and evenly spaced samples of the bulk with their genes spelled as it spells them."""
    sources = {} if bulk is None else read_inputs(bulk, reference, None, None, options, hashed=False).sources
    data = sources["reference"].data if sources else read_reference(reference, **reference_options(options))
    if isinstance(data, Markers):
        raise InputError("The reference is a list of markers, which cannot be mixed. Give cells or a signature.")
    if not sources:
        return data, None
    table: Bulk = sources["bulk"].data.bulk
    count = len(table.samples)
    return data, matched_to(table.take_samples(np.linspace(0, count - 1, min(count, SAMPLES)).astype(int)), data)


def _with_types(data: Cells | Signature, wanted: Sequence[str] | None) -> Cells | Signature:
    known = np.unique(data.cell_types)
    for name in wanted or ():
        if name not in known:
            raise InputError(f"The reference has no cell type {name!r}. {nearest(name, known)}")
    if len(set(wanted or known)) < 2:
        raise InputError("An assessment needs a reference of at least 2 cell types.")
    if not wanted:
        return data
    keep = np.isin(data.cell_types, wanted)
    return data.take(keep) if isinstance(data, Cells) else data.take_types(keep)


def _candidates(wanted: Sequence[str] | None, kind: Kind) -> list[str]:
    def gives_shares(method: Method) -> bool:
        return method.output != "score" and method.needs.reference != "none"

    for name in wanted or ():
        if not gives_shares(find_method(name)):
            raise InputError(f"{name} does not return shares of a reference's types, so it cannot be assessed.")
    everything = map(find_method, method_names())
    return list(dict.fromkeys(wanted or ())) or [
        each.name for each in everything if gives_shares(each) and not unmet_reference(each.needs, kind)
    ]
