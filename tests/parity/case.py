"""One comparison with the output of an original program. The tests and the benchmarks share these.

Each module of `cases/` has a list `CASES`. Nothing is read until a case runs.
"""

import json
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module

import numpy as np
from scipy.optimize import linear_sum_assignment

from deconvdb.interface.registry import find_method
from tests.inputs import FIXTURE, fixture_record, load_proportions, real, run_method
from tests.parity import cases


@dataclass(frozen=True)
class Case:
    method: str
    name: str
    """A folder of the real cases, such as "music/brain_missing_types", or "fixture/<key of cases.json>"."""
    inputs: Callable
    """Takes the case; returns the bulk and the reference (None if there is none), with nothing cached."""
    params: dict | Callable = field(default_factory=dict)
    """The parameters, or a function of the case that returns them."""
    expected: str = "expected.tsv"
    """The table to compare with, for a real case."""
    tolerance_key: str = "max_abs"
    """Which of the recorded tolerances applies."""
    raw: bool = False
    """Whether the original's numbers are `Estimate.raw` rather than `Estimate.values`."""
    timed: bool = True
    """Whether this case does the work that the recorded CPU time covers."""

    def __str__(self):
        return f"{self.method}:{self.name}" + ("" if self.expected == "expected.tsv" else f":{self.expected}")

    @property
    def is_real(self):
        return not self.name.startswith("fixture/")

    @property
    def folder(self):
        return real("parity") / self.name if self.is_real else FIXTURE

    @property
    def record(self):
        if self.is_real:
            return json.loads((self.folder / "case.json").read_text())
        return fixture_record(self.name.removeprefix("fixture/"))

    @property
    def tolerance(self):
        return self.record["tolerance"][self.tolerance_key]

    def path(self, role):
        """The file that a real case records as its input of this role, such as "bulk" or "cells"."""
        name = {**self.record["inputs"], **self.record.get("case_inputs", {})}[role]
        return next(p for base in (self.folder, real("data"), real("parity")) if (p := base / name).exists())

    def load(self):
        return *self.inputs(self), self.params(self) if callable(self.params) else self.params

    def difference(self, bulk, estimate):
        """The largest absolute difference from the original's table."""
        expected = load_proportions(self.folder / (self.expected if self.is_real else self.record["expected"]))
        position = {sample: at for at, sample in enumerate(bulk.samples)}
        ours = (estimate.raw if self.raw else estimate.values)[:, [position[s] for s in expected.samples]]
        if find_method(self.method).needs.reference == "none":
            rows = linear_sum_assignment(((expected.values[:, None] - ours[None]) ** 2).sum(axis=2))[1]
        else:
            rows = [estimate.cell_types.tolist().index(name) for name in expected.cell_types]
        return float(np.abs(ours[rows] - expected.values).max())

    def run(self):
        bulk, reference, params = self.load()
        return bulk, run_method(self.method, bulk, reference, **params)


def all_cases():
    modules = (import_module(f"{cases.__name__}.{m.name}") for m in pkgutil.iter_modules(cases.__path__))
    return [case for module in modules for case in module.CASES]
