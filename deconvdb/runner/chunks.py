"""A run's chunks of samples on several threads, each kept on disk until the run is stored."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from threadpoolctl import threadpool_limits

from deconvdb.errors import InputError
from deconvdb.interface.context import Solved

# A chunk that is solved faster than this is not worth a file.
_WORTH_KEEPING_SECONDS = 0.05


def usable_cores(jobs: int | None) -> int:
    """`jobs`, or by default all the cores that this process may use."""
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be at least 1, not {jobs}.")
    return jobs or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


def partial_folder(catalog: Path, run_id: str) -> Path:
    return catalog / "partial" / run_id


@dataclass
class ChunkMap:
    """The `Context.map_chunks` of one run. Its calls are numbered, so that a resumed run finds each one's chunks."""

    folder: Path | None
    threads: int
    advanced: Callable[[int, int], None]
    calls: int = 0

    def __call__(self, solve: Callable[[slice], Solved], chunks: Sequence[slice]) -> list[Solved]:
        self.calls += 1
        if len(chunks) == 1:
            return [solve(chunks[0])]
        return list(self._solve_all(solve, chunks))

    def _solve_all(self, solve: Callable[[slice], Solved], chunks: Sequence[slice]) -> Iterator[Solved]:
        pool = ThreadPoolExecutor(self.threads)
        try:
            with threadpool_limits(1):
                for done, solved in enumerate(pool.map(lambda chunk: self._solve(solve, chunk), chunks), start=1):
                    self.advanced(done, len(chunks))
                    yield solved
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _solve(self, solve: Callable[[slice], Solved], chunk: slice) -> Solved:
        if self.folder is None:
            return solve(chunk)
        path = self.folder / f"{self.calls}-{chunk.start}-{chunk.stop}.npz"
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as kept:
            return dict(kept)
        started = time.perf_counter()
        solved = solve(chunk)
        if time.perf_counter() - started >= _WORTH_KEEPING_SECONDS:
            # Failing to keep a chunk costs only the time to solve it again.
            with suppress(OSError, ValueError):
                self.folder.mkdir(parents=True, exist_ok=True)
                draft = path.with_suffix(f".{os.getpid()}.npz")
                np.savez(draft, allow_pickle=False, **solved)
                draft.replace(path)
        return solved
