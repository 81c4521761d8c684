"""What a method is given besides its data: randomness, calibration samples, and a way to split its work."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from deconvdb.data.tables import Bulk, Proportions
from deconvdb.interface.estimate import Estimate

CHUNK_SAMPLES = 256

Solved = dict[str, np.ndarray]
"""Arrays whose last axis runs over samples."""


def _in_turn(solve: Callable[[slice], Solved], chunks: Sequence[slice]) -> Iterable[Solved]:
    return map(solve, chunks)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Samples of known composition that are not scored. They have the bulk's genes."""

    bulk: Bulk
    truth: Proportions


@dataclass(eq=False)
class Context:
    seed: int = 0
    calibration: Calibration | None = None
    upstream: dict[str, Estimate] = field(default_factory=dict)
    """The estimates of the methods that `Method.upstream` names, for the same samples; failed ones are absent."""
    map_chunks: Callable[[Callable[[slice], Solved], Sequence[slice]], Iterable[Solved]] = _in_turn
    """The runner puts a parallel, resumable map here."""

    def rng(self) -> np.random.Generator:
        """A generator in the same state on every call."""
        return np.random.default_rng(self.seed)

    def map_samples(self, solve: Callable[..., Solved], *arrays: np.ndarray) -> Solved:
        """Call `solve` on chunks of the last axis of `arrays`, and join what it returns.

        Do every step that depends on the cohort first. `solve` must treat each sample on its own, draw no
        random numbers and change no shared state: chunks may run on several threads, or be read from disk.
        """
        chunks = [slice(at, at + CHUNK_SAMPLES) for at in range(0, arrays[0].shape[-1], CHUNK_SAMPLES)]
        parts = list(self.map_chunks(lambda chunk: solve(*(array[..., chunk] for array in arrays)), chunks))
        return {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]}
