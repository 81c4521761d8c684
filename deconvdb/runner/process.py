"""A worker process. Methods run there, so that a crash, a leak or an endless loop costs only its own run."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

from deconvdb.catalog.rows import Result
from deconvdb.compute.outcome import outcome
from deconvdb.errors import DeconvdbError
from deconvdb.runner.tasks import Check, Finished, Message, Started, Task

# Workers fill the cores themselves, and one BLAS thread makes results the same for any number of workers.
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL")
# By default glibc hands each freed array back to the system, and a fifth of a cheap run goes on page faults.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
_START = "import json, sys; sys.path[:] = json.loads(sys.argv[1]); from deconvdb.runner.process import serve; serve()"


def worker_environment() -> dict[str, str]:
    threads = {f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD} | {"VECLIB_MAXIMUM_THREADS": "1"}
    return _KEEP_FREED_MEMORY | dict(os.environ) | threads


class Worker:
    """The runner's end. A fresh interpreter, not a fork, so a script that calls `deconvdb.run` needs no guard."""

    def __init__(self) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, json.dumps(list(map(str, sys.path)))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=worker_environment(),
            start_new_session=True,
        )
        self._cause: str | None = None
        self.alive = True

    def carry_out(self, task: Task | Check, deliver: Callable[[Message], None]) -> Finished:
        """Pass on the task's messages as they come. If the process dies, the run that it was on has failed."""
        done, clock = 0, None
        try:
            pickle.dump(task, self._process.stdin)
            self._process.stdin.flush()
            while not isinstance(message := pickle.load(self._process.stdout), Finished):
                if isinstance(message, Started):
                    cause = f"stopped at its time limit of {message.time_limit:g} s"
                    clock = threading.Timer(min(message.time_limit, threading.TIMEOUT_MAX), self.stop, [cause])
                    clock.daemon = True
                    clock.start()
                    continue
                if isinstance(message, Result):
                    done += 1
                    if clock:
                        clock.cancel()
                        clock = None
                deliver(message)
            return message
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            cause = self._cause or _death(self._process.returncode)
            if isinstance(task, Check):
                return Finished(DeconvdbError(f"While the inputs were read, {cause}."))
            # A clock that ran out just as its run finished is not the next run's fault.
            if done < len(task.runs) and (clock or not self._cause):
                deliver(outcome(task.runs[done], "failed", cause))
            return Finished()
        finally:
            if clock:
                clock.cancel()

    def stop(self, cause: str | None = None) -> None:
        """Kill the process, and any program that it started."""
        self._cause, was_alive, self.alive = self._cause or cause, self.alive, False
        if was_alive:
            _kill(self._process.pid)
        self._process.wait()

    def close(self) -> None:
        self.stop()
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                pipe.close()


def serve() -> None:
    """The worker's end: tasks come on stdin and messages go to stdout. What a method prints goes to stderr."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    from deconvdb.compute.problem import Workshop
    from deconvdb.runner.work import work

    def send(message: Message) -> None:
        try:
            replies.write(pickle.dumps(message))
            replies.flush()
        except OSError:
            _kill(os.getpid())

    tasks: queue.SimpleQueue[Task | Check] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    workshop = Workshop()
    while True:
        work(tasks.get(), workshop, send)


def _listen(requests: IO[bytes], tasks: "queue.SimpleQueue[Task | Check]") -> None:
    """The pipe closes when the runner ends, however it ends, and the worker must not outlive it."""
    try:
        while True:
            tasks.put(pickle.load(requests))
    finally:
        _kill(os.getpid())


def _kill(pid: int) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


def _death(status: int) -> str:
    if status == -9:
        return "the worker process was killed, perhaps for lack of memory"
    return f"the worker process ended with {f'signal {-status}' if status < 0 else f'status {status}'}"
