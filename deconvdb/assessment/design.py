"""The scenarios that test a reference, shaped after the user's samples where there are any."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk
from deconvdb.signatures.reference import Reference
from deconvdb.simulate.settings import Simulation
from deconvdb.simulate.split import split
from deconvdb.uncertainty.lookalike import Lookalikes, content_sd

UNSHIFTED, SHIFTED, SPARSE, REAL = "unshifted", "shifted", "absent types", "real samples"
SAMPLES = 40
CELLS_PER_SAMPLE = 1000

_REPLICATES = 2
# In log2. A smaller shift is not worth a scenario, and a larger one means another tissue, not another platform.
_LEAST_SHIFT = 0.15
_MOST_SHIFT = 2.5
# A donor with fewer cells of a type is too noisy to stand for that donor's bulk sample.
_CELLS_PER_DONOR = 10
_RAREST = 0.005
_CONCENTRATIONS = (1.0, 100.0)
# The Dirichlet parameters of the rarest and the commonest type, at which each is absent from some samples and faint
# in others, while the common types still make up most backgrounds.
_SPARSE_PARAMETERS = (0.05, 0.25)


@dataclass(frozen=True)
class Design:
    scenarios: list[dict[str, Any]]
    """They name the datasets `reference` and, with a bulk, `bulk`."""
    platform_shift: float
    notes: list[str]
    """What was assumed, and what could not be tested."""


def design(reference: Reference, bulk: Bulk | None, platform_shift: float | None) -> Design:
    """`bulk` has its genes spelled as the reference spells them. `platform_shift` overrides the measured one."""
    names = reference.cell_types.tolist()
    lookalikes = None if bulk is None else Lookalikes(bulk, reference)
    measured = lookalikes.platform_shift if lookalikes else 0.0
    shift = round(float(min(measured, _MOST_SHIFT) if platform_shift is None else platform_shift), 2)
    parameters = _dirichlet_like(lookalikes.shares) if lookalikes else 2 * len(names) * _usual_shares(reference)

    mixing, notes = _mixing(reference)
    plain = {"cells": "reference", "samples": SAMPLES, "cells_per_sample": CELLS_PER_SAMPLE, **mixing}
    plain["dirichlet"] = _by_name(names, parameters)
    simulations = {UNSHIFTED: plain}
    if shift >= _LEAST_SHIFT:
        simulations[SHIFTED] = plain | {"platform_shift": shift, "mrna_bias": {"grid": _content_changes(names, shift)}}
    sparse = _by_name(names, np.clip(parameters / parameters.max() * _SPARSE_PARAMETERS[1], *_SPARSE_PARAMETERS))
    simulations[SPARSE] = plain | {"samples": 2 * SAMPLES, "dirichlet": sparse, "platform_shift": shift}
    scenarios: list[dict[str, Any]] = [
        {"name": name, "simulate": simulation, "replicates": _REPLICATES} for name, simulation in simulations.items()
    ]

    if bulk is not None:
        scenarios.append({"name": REAL, "bulk": "bulk", "reference": {"dataset": "reference", "cell_types": names}})
    elif platform_shift is None:
        notes.append(
            "Without bulk samples no platform shift was simulated, so these errors hold for the reference's own "
            "platform and are a lower bound for any other. Give the bulk, or a platform shift such as 1."
        )
    if measured > _MOST_SHIFT:
        notes.append(
            f"The bulk's genes differ from the reference by a standard deviation of {measured:.1f} in log2, which is "
            "more than platforms do. Check that both are of the same tissue and species."
        )
    return Design(scenarios, shift, notes)


def _mixing(reference: Reference) -> tuple[dict[str, Any], list[str]]:
    """The strictest split that the reference allows, and what that leaves untested."""
    optimistic = "so differences between donors could not be tested, and real errors will be larger"
    if reference.kind != "cells":
        return {"mixing": "ideal"}, [f"The reference is a signature, whose own columns were mixed, {optimistic}."]
    summary = reference.summary
    if split(reference.cells, Simulation("reference"), seed=0).spare is None:
        cause = "Some type has only one donor or profile: the mixtures were made of the reference's own cells"
        return {"mixing": "ideal"}, [f"{cause}, {optimistic}."]
    if len(summary.subjects) == 1:
        return {}, [f"The reference has one donor, or names none. Half of its cells were held out, {optimistic}."]
    if np.median(summary.sizes) < _CELLS_PER_DONOR:
        return {}, ["Each donor has few cells, so the mixtures pool the held-out donors. Single donors vary more."]
    return {"one_donor": True}, []


def _usual_shares(reference: Reference) -> Floats:
    """Halfway between the reference's own composition and equal shares."""
    types = len(reference.cell_types)
    counts = np.bincount(reference.cells.type_index) if reference.kind == "cells" else np.ones(types)
    return (counts / counts.sum() + 1 / types) / 2


def _dirichlet_like(shares: Floats) -> Floats:
    """The parameters that match the mean and the variance of types x samples `shares`."""
    mean = np.maximum(shares.mean(axis=1), _RAREST)
    concentration = (mean * (1 - mean)).sum() / (shares.var(axis=1).sum() + 1e-9) - 1
    return mean * np.clip(concentration, *_CONCENTRATIONS)


def _content_changes(names: list[str], shift: float) -> list[dict[str, float]]:
    """Each type's RNA content one standard deviation up or down, at random, and then the reverse."""
    signs = np.random.default_rng(0).permutation(np.resize([1, -1], len(names)))
    logs = signs * content_sd(shift * np.log(2))
    return [_by_name(names, np.exp(each)) for each in (logs, -logs)]


def _by_name(names: list[str], values: Floats) -> dict[str, float]:
    return dict(zip(names, values.round(3).tolist(), strict=True))
