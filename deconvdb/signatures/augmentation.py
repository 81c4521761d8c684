"""An endless supply of labelled training mixtures, from a reference's replicates and any samples of known shares."""

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Signature
from deconvdb.signatures.reference import Reference

_KNOWN_PART = (0.01, 0.99)
# Rows of noise are drawn once and reused in pairs, since drawing costs more than the network's step.
_NOISE_ROWS = 1024


class Mixer:
    """Mixtures on the genes of `signature`, with shares in its basis.

    Parameters
    ----------
    noise
        The largest standard deviation of a mixture's gene-wise log-normal distortion.
    known
        Samples of the bulk's own batch (genes x samples) and their shares (types x samples). Every mixture then
        holds a part of one, and the reference is first rescaled, gene by gene, to their level.
    """

    def __init__(
        self,
        reference: Reference,
        signature: Signature,
        noise: float,
        known: tuple[Floats, Floats] | None,
        rng: np.random.Generator,
    ) -> None:
        self._rng, self._noise, self._known = rng, noise, None
        replicates, profiles = reference.replicates, signature.values
        order = np.argsort(replicates.type_index, kind="stable")
        types, totals = replicates.type_index[order], replicates.values.sum(axis=0)[order]
        pure = replicates.values[np.searchsorted(replicates.genes, signature.genes)][:, order]
        pure *= reference.profiles.values.sum(axis=0)[types] / np.where(totals > 0, totals, 1)
        # A donor of few cells is mostly sampling noise, so it is drawn less often.
        single = reference.kind == "cells" and not reference.cells.purified
        chances = (reference.summary.sizes[order] if single else np.ones(len(types))) * (totals > 0) + 1e-9
        self._cumulative = np.cumsum(chances / np.bincount(types, chances)[types])
        if known is not None:
            observed, shares = known
            expected = profiles @ shares
            observed = observed * (expected.sum(axis=0) / observed.sum(axis=0))
            floor = 0.01 * expected.mean()
            pure *= ((observed.mean(axis=1) + floor) / (expected.mean(axis=1) + floor))[:, None]
            self._known = (observed.T / profiles.mean()).astype(np.float32), shares.T.astype(np.float32)
        self._pure = (pure.T / profiles.mean()).astype(np.float32)
        self._types = profiles.shape[1]
        self._normal = rng.standard_normal((_NOISE_ROWS, len(pure)), dtype=np.float32) * np.float32(0.5**0.5)

    def draw(self, count: int) -> tuple[Floats, Floats]:
        """Mixtures x genes, and mixtures x types. Every second mixture has only some of the types."""
        rng, types = self._rng, self._types
        shares = rng.standard_exponential((count, types), dtype=np.float32) + np.float32(1e-9)
        places = rng.random((len(shares[::2]), types)).argsort(axis=1)
        shares[::2] *= places < rng.integers(1, types, (len(places), 1))
        shares /= shares.sum(axis=1, keepdims=True)
        chosen = np.searchsorted(self._cumulative[:-1], np.arange(types) + rng.random((count, types)))
        weights = np.zeros((count, len(self._pure)), dtype=np.float32)
        np.put_along_axis(weights, chosen, shares, axis=1)
        mixtures = weights @ self._pure
        if self._known is not None:
            samples = rng.integers(len(self._known[0]), size=count)
            part = rng.uniform(*_KNOWN_PART, (count, 1)).astype(np.float32)
            mixtures += part * (self._known[0][samples] - mixtures)
            shares += part * (self._known[1][samples] - shares)
        first, second = rng.integers(_NOISE_ROWS, size=(2, count))
        spread = self._noise * rng.random((count, 1), dtype=np.float32)
        return mixtures * np.exp(spread * (self._normal[first] - self._normal[second])), shares
