"""Carry out a task in this process."""

import time
from collections.abc import Callable
from functools import partial

from deconvdb.compute.preflight import check_cases
from deconvdb.compute.problem import Workshop
from deconvdb.compute.run import compute
from deconvdb.errors import DeconvdbError
from deconvdb.runner.chunks import ChunkMap, partial_folder
from deconvdb.runner.tasks import Advanced, Check, Finished, Message, Started, Task
from deconvdb.spec.plan import Run

# An outside program is stopped by its own route, which keeps its stderr. The worker's limit is a backstop.
_PROGRAM_GRACE_SECONDS = 600


def work(task: Task | Check, workshop: Workshop, send: Callable[[Message], None]) -> None:
    if isinstance(task, Check):
        try:
            send(Finished(check_cases(task.cases)))
        except DeconvdbError as error:
            send(Finished(error))
        return
    deadline = time.monotonic() + task.seconds
    for run in task.runs:
        upstream = {u.setup.choice.method: task.upstream[u.run_id] for u in run.upstream if u.run_id in task.upstream}
        folder = task.catalog and partial_folder(task.catalog, run.run_id)
        chunks = ChunkMap(folder, task.threads, partial(_advance, run, send))
        send(compute(run, workshop, upstream, chunks, partial(_start_clock, run, send)))
        if time.monotonic() > deadline:
            break
    send(Finished())


def _advance(run: Run, send: Callable[[Message], None], done: int, chunks: int) -> None:
    send(Advanced(run.setup.label, done, chunks))


def _start_clock(run: Run, send: Callable[[Message], None]) -> None:
    choice = run.setup.choice
    if choice.time_limit is not None:
        send(Started(choice.time_limit + (_PROGRAM_GRACE_SECONDS if choice.command else 0)))
