"""A small ReLU network from features to shares, trained by Adam in one pass over a stream of batches."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from deconvdb.arrays import Floats

_MOMENTUM, _SQUARE_MOMENTUM, _EPSILON = 0.9, 0.99, 1e-8
_WARM_UP = 0.05


class Network:
    """Dense layers of the given `widths`, inputs first, ending in a softmax. Rows are samples."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator) -> None:
        self._shapes = [(inputs + 1, outputs) for inputs, outputs in pairwise(widths)]
        self._parameters = np.zeros(sum(rows * columns for rows, columns in self._shapes), dtype=np.float32)
        self.layers = self._views(self._parameters)
        """Each layer's weights, with its biases as the last row."""
        for layer in self.layers:
            layer[:-1] = rng.normal(0, len(layer) ** -0.5, layer[:-1].shape)

    def __call__(self, features: Floats) -> Floats:
        return self._activations(features)[-1]

    def train(self, batches: Iterable[tuple[Floats, Floats]], steps: int, learning_rate: float) -> Floats:
        """Lower the cross-entropy on `steps` batches of features and shares; return each one's mean squared error.

        The learning rate rises briefly and then falls linearly to 0.
        """
        gradient, mean, square = np.zeros((3, len(self._parameters)), dtype=np.float32)
        parts, errors = self._views(gradient), np.empty(steps)
        for step, (features, shares) in zip(range(1, steps + 1), batches, strict=False):
            *inputs, predicted = self._activations(features)
            error = predicted - shares
            errors[step - 1] = np.mean(error**2)
            error /= len(error)
            for at in reversed(range(len(parts))):
                np.matmul(inputs[at].T, error, out=parts[at][:-1])
                parts[at][-1] = error.sum(axis=0)
                if at:
                    error = (error @ self.layers[at][:-1].T) * (inputs[at] > 0)
            # The offset keeps the moments of an idle unit clear of subnormal numbers, which are slow.
            gradient += 1e-15
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SQUARE_MOMENTUM) * (gradient**2 - square)
            rate = learning_rate * min(step / (_WARM_UP * steps), 1 - (step - 1) / steps)
            rate *= (1 - _SQUARE_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
            self._parameters -= rate * mean / (np.sqrt(square) + _EPSILON)
        return errors

    def _activations(self, features: Floats) -> list[Floats]:
        activations = [features]
        for layer in self.layers[:-1]:
            activations.append(np.maximum(activations[-1] @ layer[:-1] + layer[-1], 0))
        scores = activations[-1] @ self.layers[-1][:-1] + self.layers[-1][-1]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return [*activations, odds / odds.sum(axis=1, keepdims=True)]

    def _views(self, flat: Floats) -> list[Floats]:
        parts = np.split(flat, np.cumsum([rows * columns for rows, columns in self._shapes[:-1]], dtype=np.intp))
        return [part.reshape(shape) for part, shape in zip(parts, self._shapes, strict=True)]
