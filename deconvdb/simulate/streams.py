"""One random stream for each step, so that switching a step on changes no other step's draws."""

import numpy as np


def stream(seed: int, step: str) -> np.random.Generator:
    return np.random.default_rng([seed, *step.encode()])
