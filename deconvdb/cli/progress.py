"""The progress bar, on stderr. Where that is not a terminal, a line is printed now and then."""

import sys
import time
from typing import Any, Self

from deconvdb.cli.output import say
from deconvdb.report.formats import display
from deconvdb.runner.watcher import Watcher

_LINE_SECONDS = 15


class Progress(Watcher):
    def __init__(self) -> None:
        self._bar: Any = None
        self._tasks: dict[str, Any] = {}
        self._name, self._done, self._runs = "", 0, 0
        self._printed = time.monotonic()

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                *(progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def started(self, experiment: str, runs: int) -> None:
        self._name, self._done, self._runs = f"{experiment}: runs", 0, runs
        self._show(self._name, 0, runs)

    def finished_run(self) -> None:
        self._done += 1
        self._show(self._name, self._done, self._runs)

    def advanced(self, label: str, done: int, chunks: int) -> None:
        self._show(f"{label}: chunks of samples", done, chunks, first=done == 1)

    def note(self, message: str) -> None:
        say(message)

    def _show(self, name: str, done: int, total: int, first: bool = False) -> None:
        if self._bar:
            if name not in self._tasks:
                self._tasks[name] = self._bar.add_task(display(name))
            self._bar.update(self._tasks[name], completed=done, total=total, visible=done < total)
        elif (first and total > 8) or time.monotonic() - self._printed > _LINE_SECONDS:
            self._printed = time.monotonic()
            say(f"{name} {done:,}/{total:,}")
