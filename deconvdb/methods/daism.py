"""DAISM-DNN: a small network trained on simulated mixtures, augmented with calibration samples if there are some."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from deconvdb.arrays import Floats, Names
from deconvdb.data.tables import Bulk, Signature, shared_genes
from deconvdb.errors import InputError, UnsuitableError, listing
from deconvdb.interface.context import Calibration, Context, Solved
from deconvdb.interface.estimate import Estimate
from deconvdb.interface.method import Method
from deconvdb.interface.params import param
from deconvdb.signatures.augmentation import Mixer
from deconvdb.signatures.markers import signature_genes
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.network import Network
from deconvdb.solvers.nnls import nnls
from deconvdb.solvers.standardize import shares_of

_BATCH = 64
_MOST_GENES = 2500
_SCALING_MIXTURES = 1024
# A gene's level is floored at this share of its mean over mixtures before the logarithm.
_FLOOR = 0.3
_WIDEST, _DEEPEST = 4096, 8
# Training has converged if its last tenth gains less than this share of the error over the tenth before.
_STILL_GAINING = 0.1


@dataclass(frozen=True)
class Params:
    mixtures: int = param(64_000, "Training mixtures, each used once.", minimum=1000, maximum=100_000_000)
    layers: tuple[int, ...] = param((128, 64), "The widths of the hidden layers.", maxItems=_DEEPEST)
    learning_rate: float = param(0.003, "The peak rate of Adam.", exclusiveMinimum=0, maximum=0.1)
    noise: float = param(
        0.6, "The largest log standard deviation of the distortion of a training mixture's genes.", minimum=0, maximum=3
    )


class _Model:
    """A network trained on the mixer's output, with the scaling of its features. Rows are samples."""

    def __init__(self, mixer: Mixer, params: Params, rng: np.random.Generator) -> None:
        mixtures, shares = mixer.draw(_SCALING_MIXTURES)
        level = mixtures.mean(axis=0)
        self._scale = 1 / np.where(level > 0, level, np.inf)
        logs = self._logs(mixtures)
        self._centre, self._spread = logs.mean(axis=0), float(logs.std(axis=0).mean()) or 1.0
        self._network = Network([len(level), *params.layers, shares.shape[1]], rng)
        batches = ((self._features(x), y) for x, y in map(mixer.draw, repeat(_BATCH)))
        errors = self._network.train(batches, params.mixtures // _BATCH, params.learning_rate)
        *_, before, self.error = (np.sqrt(part.mean()) for part in np.array_split(errors, 10))
        self.converged = self.error > (1 - _STILL_GAINING) * before

    def __call__(self, samples: Floats) -> Floats:
        return self._network(self._features(samples))

    def _logs(self, samples: Floats) -> Floats:
        """Every gene counts alike towards a sample's depth, so that no single strong gene shifts the others."""
        relative = samples * self._scale
        depth = relative.mean(axis=1, keepdims=True)
        return np.log(relative / np.where(depth > 0, depth, 1) + _FLOOR)

    def _features(self, samples: Floats) -> Floats:
        return (self._logs(samples) - self._centre) / self._spread


def _signature(reference: Reference, genes: Names) -> Signature:
    """The reference's signature, cut to its markers if it is a table of a whole transcriptome."""
    signature = reference.signature(genes)
    if len(signature.genes) > _MOST_GENES and reference.marker_choice is None:
        signature = signature.take_genes(np.isin(signature.genes, reference.markers(genes).genes))
    if (silent := signature.values.sum(axis=0) == 0).any():
        raise UnsuitableError(f"the signature has no expression of {listing(signature.cell_types[silent])}")
    return signature


def _known(calibration: Calibration, signature: Signature) -> tuple[Floats, Floats]:
    """The usable calibration samples on the signature's genes, and their shares of its types.

    What the measured shares leave over goes to the unmeasured types, in the ratio of a least-squares fit.
    """
    observed = calibration.bulk.values[shared_genes(calibration.bulk.genes, signature.genes)[0]]
    truth = calibration.truth.of_samples(calibration.bulk.samples)
    measured = dict(zip(truth.cell_types, truth.values, strict=True))
    shares = np.array([measured.get(name, np.full(len(truth.samples), np.nan)) for name in signature.cell_types])
    missing, total = np.isnan(shares), np.nansum(shares, axis=0)
    rest = shares_of((nnls(signature.values, observed) + 1e-12) * missing) * np.maximum(1 - total, 0)
    usable = (total > 0) & observed.any(axis=0)
    if not usable.any():
        raise UnsuitableError(
            f"no calibration sample has expression and a known share of {listing(signature.cell_types)}"
        )
    return observed[:, usable], shares_of(np.where(missing, rest, shares)[:, usable])


def estimate(bulk: Bulk, reference: Reference, params: Params, context: Context) -> Estimate:
    if not all(1 <= width <= _WIDEST for width in params.layers):
        raise InputError(f"layers is {list(params.layers)}: each width must be from 1 to {_WIDEST}.")
    signature = _signature(reference, bulk.genes)
    known = None if context.calibration is None else _known(context.calibration, signature)

    def train() -> _Model:
        rng = context.rng()
        return _Model(Mixer(reference, signature, params.noise, known, rng), params, rng)

    model = train() if known else reference.memo(("daism", signature.genes.tobytes(), params, context.seed), train)
    rows = shared_genes(bulk.genes, signature.genes)[0]

    def solve(chunk: Floats) -> Solved:
        observed = chunk[rows]
        return {"shares": model(observed.T).T, "genes": np.count_nonzero(observed, axis=0)}

    solved = context.map_samples(solve, bulk.values)
    return Estimate(
        signature.cell_types,
        solved["shares"],
        output="cell" if known else None,
        reasons=dict.fromkeys(
            np.flatnonzero(solved["genes"] == 0).tolist(), "has no expression in the signature genes"
        ),
        diagnostics={"converged": model.converged, "training_rmsd": model.error},
        genes=signature_genes(signature),
        calibrated=known is not None,
    )


METHOD = Method(
    name="daism",
    estimate=estimate,
    summary="A small neural network trained on simulated mixtures and any calibration samples",
    params=Params,
    citation="Lin, Li, Xiao et al. 2022, Patterns 3:100440, doi:10.1016/j.patter.2022.100440",
)
