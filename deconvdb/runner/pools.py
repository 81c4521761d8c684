"""Where tasks go: this process, a local pool of workers, or a Dask cluster whose workers each keep such a pool."""

import threading
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

from deconvdb.compute.outcome import outcome
from deconvdb.errors import DeconvdbError, InputError
from deconvdb.runner.process import Worker
from deconvdb.runner.tasks import Check, Finished, Message, Task
from deconvdb.spec.identity import package_version

Deliver = Callable[[Message], None]

_CONNECT_SECONDS = 10


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many tasks can run at once."""

    def submit(self, task: Task | Check, deliver: Deliver) -> None:
        """Start a task. Its messages are delivered from any thread, and the last is always a `Finished`."""

    def close(self) -> None:
        """Stop all work at once."""


class InlinePool:
    """The caller's own process: nothing to start, and data in memory need not be copied."""

    slots = 1

    def __init__(self) -> None:
        from deconvdb.compute.problem import Workshop

        self._workshop = Workshop()

    def submit(self, task: Task | Check, deliver: Deliver) -> None:
        from deconvdb.runner.work import work

        work(task, self._workshop, deliver)

    def close(self) -> None:
        """Nothing runs in the background."""


class Workers:
    """Worker processes, started on demand. The one that finished last, whose data are loaded, is used first."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._lock = threading.Lock()
        self._closed = False

    def start(self, count: int) -> None:
        with self._lock:
            while len(self._all) < count:
                self._idle.insert(0, Worker())
                self._all.add(self._idle[0])

    def carry_out(self, task: Task | Check, deliver: Deliver) -> Finished:
        with self._lock:
            if self._closed:
                return Finished()
            worker = self._idle.pop() if self._idle else Worker()
            self._all.add(worker)
        finished = worker.carry_out(task, lambda message: None if self._closed else deliver(message))
        with self._lock:
            if worker.alive:
                self._idle.append(worker)
            else:
                self._all.discard(worker)
                worker.close()
        return finished

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.close() if worker in self._idle else worker.stop()


class LocalPool:
    def __init__(self, slots: int, expected_runs: int) -> None:
        self.slots = slots
        self._workers = Workers()
        self._workers.start(min(slots, expected_runs))
        self._threads = ThreadPoolExecutor(slots)

    def submit(self, task: Task | Check, deliver: Deliver) -> None:
        future = self._threads.submit(self._workers.carry_out, task, deliver)
        future.add_done_callback(lambda done: deliver(_finished(done)))

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown()


def _finished(future: Any) -> Finished:
    return Finished(future.exception()) if future.exception() else future.result()


class DaskPool:
    """Each Dask thread drives one worker process, so time limits and crashes are handled as they are locally."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                'A scheduler needs Dask. Install the "cluster" extra: pip install ".[cluster]".'
            ) from error
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from error
        self._session = uuid.uuid4().hex
        self._futures: set[Any] = set()

    @property
    def slots(self) -> int:
        """Asked anew each time, since a cluster grows and shrinks. With no worker yet, one task waits for the first."""
        try:
            return max(1, sum(self._client.nthreads().values()))
        except (OSError, AttributeError, RuntimeError) as error:
            raise DeconvdbError(f"The Dask scheduler is gone ({error}). Run again to go on from here.") from error

    def submit(self, task: Task | Check, deliver: Deliver) -> None:
        future = self._client.submit(_on_cluster, _Opaque(task), self._session, package_version(), pure=False)
        self._futures.add(future)
        future.add_done_callback(lambda done: self._collect(done, task, deliver))

    def _collect(self, future: Any, task: Task | Check, deliver: Deliver) -> None:
        from distributed import KilledWorker

        try:
            messages = future.result().content
        except KilledWorker as error:
            if isinstance(task, Task):
                messages = [outcome(task.runs[0], "failed", "Dask workers died whenever they ran it"), Finished()]
            else:
                messages = [Finished(DeconvdbError(f"Dask workers died while they read the inputs: {error}"))]
        except BaseException as error:
            messages = [Finished(DeconvdbError(f"The cluster could not run a task: {error!r}"))]
        self._futures.discard(future)
        for message in messages:
            deliver(message)

    def close(self) -> None:
        try:
            if self._client.status == "running":
                self._client.run(_leave_cluster, self._session, on_error="ignore")
        finally:
            self._client.close()


class _Opaque:
    """Keeps Dask from looking inside lists and tuples."""

    def __init__(self, content: Any) -> None:
        self.content = content


_SESSIONS: dict[str, Workers] = {}


def _on_cluster(task: _Opaque, session: str, version: str) -> _Opaque:
    if version != package_version():
        raise DeconvdbError("a worker has another version of deconvdb than this machine")
    messages: list[Message] = []
    finished = _SESSIONS.setdefault(session, Workers()).carry_out(task.content, messages.append)
    return _Opaque([*messages, finished])


def _leave_cluster(session: str) -> None:
    _SESSIONS.setdefault(session, Workers()).close()
