"""Share runs out over a pool, and collect what comes back."""

import math
import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from deconvdb.catalog.rows import Result
from deconvdb.interface.context import CHUNK_SAMPLES
from deconvdb.runner.pools import Pool
from deconvdb.runner.tasks import Advanced, Check, Finished, Message, Task
from deconvdb.spec.cases import Case
from deconvdb.spec.plan import Run

_MOST_RUNS_A_TASK = 400
_TICK_SECONDS = 0.25


def threads_per_run(runs: list[Run], samples: int, cores: int) -> int:
    """A few large cohorts are solved in chunks on threads, so that each is in memory once and not once a core."""
    cohorts = len({(run.case.mixtures_key, run.replicate) for run in runs})
    chunks = math.ceil(samples / CHUNK_SAMPLES)
    return 1 if cohorts >= cores else max(1, min(cores, chunks, max(chunks // 4, cores // len(runs))))


def check_inputs(pool: Pool, cases: Iterable[Case]) -> int:
    """Raise the first fault of the cases' inputs. Returns the largest number of samples in a case."""
    replies: queue.SimpleQueue[Message] = queue.SimpleQueue()
    pool.submit(Check(list(cases)), replies.put)
    answer = getattr(replies.get(), "answer", None)
    if isinstance(answer, Exception):
        raise answer
    return answer or 0


def in_sharing_order(runs: Iterable[Run]) -> list[Run]:
    """Runs of the same data, then of the same donor split, then of the same mixtures and reference, side by side."""
    return sorted(runs, key=lambda r: (r.case.origin.key, r.replicate, r.case.mixtures_key, r.case.reference_keys))


class Schedule:
    """Each free slot takes its share of the waiting runs, and gives back what it has not reached in a second."""

    def __init__(
        self, pool: Pool, threads: int, task_for: Callable[[list[Run]], Task], advanced: Callable[[str, int, int], None]
    ) -> None:
        self._pool, self._threads, self._task_for, self._advanced = pool, threads, task_for, advanced
        self._messages: queue.SimpleQueue[tuple[deque[Run], Message]] = queue.SimpleQueue()

    def carry_out(self, runs: list[Run]) -> Iterator[Result | None]:
        """The runs' results, with None when nothing has come for a moment."""
        waiting, busy, slots = deque(in_sharing_order(runs)), 0, 0
        while waiting or busy:
            slots = slots or max(1, self._pool.slots // self._threads)
            while waiting and busy < slots:
                size = min(_MOST_RUNS_A_TASK, math.ceil(len(waiting) / slots))
                given = deque(waiting.popleft() for _ in range(size))
                self._pool.submit(self._task_for(list(given)), partial(self._receive, given))
                busy += 1
            try:
                given, message = self._messages.get(timeout=_TICK_SECONDS)
            except queue.Empty:
                slots = 0
                yield None
                continue
            if isinstance(message, Finished):
                if isinstance(message.answer, Exception):
                    raise message.answer
                waiting.extendleft(reversed(given))
                busy, slots = busy - 1, 0
            elif isinstance(message, Result):
                given.popleft()
                yield message

    def leftovers(self) -> Iterator[Result]:
        """The results that came but were not yet taken when the work was interrupted."""
        while not self._messages.empty():
            if isinstance(message := self._messages.get()[1], Result):
                yield message

    def _receive(self, given: deque[Run], message: Message) -> None:
        if isinstance(message, Advanced):
            self._advanced(*message)
        else:
            self._messages.put((given, message))
