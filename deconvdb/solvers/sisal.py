"""The smallest simplex around a cloud of points, by SISAL (Bioucas-Dias 2009).

Points and corners are columns. Points lie in a hyperplane that misses the origin, so K corners have K coordinates.
"""

import numpy as np

from deconvdb.arrays import Floats

_PROXIMAL = 1e-6
_STEPS, _LAST_STEPS = 3, 99
_MOST_BLOCKS = 100
_MOST_HALVINGS = 40


def project(points: Floats, corners: int) -> tuple[Floats, Floats]:
    """An orthonormal basis (dimensions x K), and the points in it once moved onto their best-fitting hyperplane."""
    mean = points.mean(axis=1, keepdims=True)
    centred = points - mean
    axes = np.linalg.eigh(centred @ centred.T)[1][:, :-corners:-1]
    normal = mean - axes @ (axes.T @ mean)
    height = np.linalg.norm(normal)
    return np.hstack([axes, normal / height]), np.vstack([axes.T @ points, np.full(points.shape[1], height)])


def extreme_points(points: Floats, count: int) -> list[int]:
    """The point farthest from the origin, and then each that is farthest from the affine hull of those before it."""
    squares = np.einsum("dp,dp->p", points, points)
    picked = [int(squares.argmax())]
    origin, basis = points[:, picked[0]], np.zeros((len(points), 0))
    squares = squares - 2 * origin @ points + origin @ origin
    for _ in range(count - 1):
        picked.append(int(squares.argmax()))
        basis = np.linalg.qr(np.column_stack([basis, points[:, picked[-1]] - origin]))[0]
        squares -= (basis[:, -1] @ points - basis[:, -1] @ origin) ** 2
    return picked


def sisal(points: Floats, start: Floats, tau: float, iterations: int = 100) -> tuple[Floats, bool]:
    """Corners that lower log volume + `tau` x the points' negative coordinates, and whether every step descended.

    The search begins at the corners `start`, spread out about their mean, and runs for all its `iterations`.
    """
    size, count = points.shape
    penalty = 1000 * size / count
    scatter = points @ points.T
    solve = np.linalg.inv(_PROXIMAL * np.eye(size) + penalty * scatter)
    # The unknown is the inverse of the corners. Its column sums are fixed, so that each point's coordinates sum to 1.
    fixed = np.linalg.solve(scatter, points.sum(axis=1)) / size
    centring = np.eye(size) - 1 / size
    rows = np.ascontiguousarray(points.T)

    def hinge(inverse: Floats) -> float:
        return -tau * (inverse @ points).clip(-np.inf, 0).sum()

    inverse = np.linalg.inv(start + size * (start - start.mean(axis=1, keepdims=True)))
    # The split variable is only ever needed times the points, which `target` holds together with the multiplier.
    multiplier, pull, target = np.zeros(points.shape), np.zeros((size, size)), inverse @ scatter
    outside, descended = hinge(inverse), True
    for iteration in range(1, iterations + 1):
        anchor, gradient = inverse, -np.linalg.inv(inverse).T
        constant, model = _PROXIMAL * anchor - gradient, outside
        for _ in range(_MOST_BLOCKS):
            model_before, before = model, outside - np.linalg.slogdet(inverse)[1]
            for _ in range(_LAST_STEPS if iteration == iterations else _STEPS):
                inverse = centring @ (constant + penalty * target) @ solve + fixed
                multiplier -= inverse @ points
                multiplier.clip(0, tau / penalty, out=multiplier)
                earlier, pull = pull, multiplier @ rows
                target = inverse @ scatter + 2 * pull - earlier
            move, outside = inverse - anchor, hinge(inverse)
            model = float(np.vdot(gradient + _PROXIMAL / 2 * move, move)) + outside
            if model <= model_before + 1e-12:
                break
        else:
            descended = False
        for _ in range(_MOST_HALVINGS):
            if outside - np.linalg.slogdet(inverse)[1] <= before + 1e-12:
                break
            inverse = (inverse + anchor) / 2
            outside = hinge(inverse)
    return np.linalg.inv(inverse), descended
