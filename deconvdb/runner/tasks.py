"""What the runner asks of a worker, and what it hears back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from deconvdb.catalog.rows import Result
from deconvdb.interface.estimate import Estimate
from deconvdb.spec.cases import Case
from deconvdb.spec.plan import Run


@dataclass
class Task:
    """Runs to compute in turn. A worker stops after `seconds`, so that what is left can be shared out anew."""

    runs: list[Run]
    catalog: Path | None
    threads: int = 1
    upstream: dict[str, Estimate] = field(default_factory=dict)
    """Stored estimates by run id, for the runs that combine others."""
    seconds: float = 1.0


class Check(NamedTuple):
    """Cases whose inputs are to be read and checked before anything is written."""

    cases: list[Case]


class Started(NamedTuple):
    """A method with a time limit has its inputs, and its clock starts."""

    time_limit: float


class Advanced(NamedTuple):
    """A run on a large cohort has finished another chunk."""

    label: str
    done: int
    chunks: int


class Finished(NamedTuple):
    """The end of a task. After a check, the largest number of samples in a case, or the fault that it found."""

    answer: int | Exception | None = None


Message = Result | Started | Advanced | Finished
