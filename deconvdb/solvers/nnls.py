"""Many small non-negative least-squares problems at once, by block principal pivoting.

Kim and Park 2011, SIAM J Sci Comput 33:3261. The problems are given by their normal equations, so the cost
of a pivot does not depend on the number of genes.
"""

import numpy as np

from deconvdb.arrays import Floats, Mask

# Added to the unit diagonal, so that collinear columns share their coefficient instead of failing.
_RIDGE = 2e-14
_TOLERANCE = 1e-12
_PIVOTS = 40
_BLOCK_TRIES = 3


def nnls(design: Floats, targets: Floats) -> Floats:
    """argmin |design x - y| over x >= 0 for each column y of `targets`; the solutions are columns."""
    return nonnegative_quadratic(design.T @ design, targets.T @ design).T


def nonnegative_quadratic(
    gram: Floats, linear: Floats, start: Mask | None = None, total: float | None = None
) -> Floats:
    """argmin x'Gx / 2 - c'x over x >= 0, for each row c of `linear` (problems x K).

    Parameters
    ----------
    gram
        G, positive semi-definite: K x K for all problems, or problems x K x K.
    start
        Which entries are expected to be positive, such as `previous > 0`. It changes only the speed.
    total
        If given, each solution must also sum to this.
    """
    problems, size = linear.shape
    diagonal = np.einsum("...kk->...k", gram)
    scale = 1 / np.sqrt(np.where(diagonal > 0, diagonal, 1))
    unit = gram * scale[..., :, None] * scale[..., None, :] + _RIDGE * np.eye(size)
    unit, scale = np.broadcast_to(unit, (problems, size, size)), np.broadcast_to(scale, linear.shape)
    linear = linear * scale

    solution = np.zeros((problems, size))
    todo = np.arange(problems)
    free = np.ones((problems, size), dtype=bool) if start is None else start.copy()
    fewest, tries = np.full(problems, size + 1), np.full(problems, _BLOCK_TRIES)
    g, c, s = unit, linear, scale
    for _ in range(_PIVOTS):
        x, gradient = _solve_free(g, c, free, s, total)
        slack = _TOLERANCE * np.abs(c).max(axis=1, keepdims=True)
        wrong = np.where(free, x < 0, gradient < -slack)
        solution[todo] = x
        count = wrong.sum(axis=1)
        left = count > 0
        if not left.any():
            return solution * scale
        todo, g, c, s, free, wrong, count = (each[left] for each in (todo, g, c, s, free, wrong, count))
        tries = np.where(count < fewest[left], _BLOCK_TRIES, tries[left] - 1)
        fewest = np.minimum(fewest[left], count)
        # Exchanging one variable at a time, the last wrong one, cannot cycle.
        last = size - 1 - wrong[:, ::-1].argmax(axis=1)
        free ^= np.where((tries < 0)[:, None], np.arange(size) == last[:, None], wrong)
    for at in todo:
        solution[at] = _solve_one(unit[at], linear[at], scale[at], total)
    return solution * scale


def _solve_free(gram: Floats, linear: Floats, free: Mask, scale: Floats, total: float | None) -> tuple[Floats, Floats]:
    """The minimum with every other entry held at 0, and the gradient of the Lagrangian there."""
    if total is not None:
        free |= ~free.any(axis=1, keepdims=True)
    system = np.where(free[:, :, None] & free[:, None, :], gram, np.eye(free.shape[1]))
    if total is None:
        x = np.linalg.solve(system, (linear * free)[:, :, None])[:, :, 0]
        return x, np.matvec(gram, x) - linear
    norm = np.linalg.norm(scale * free, axis=1, keepdims=True)
    border = scale * free / norm
    bordered = np.block([[system, border[:, :, None]], [border[:, None, :], np.zeros((len(free), 1, 1))]])
    solved = np.linalg.solve(bordered, np.hstack([linear * free, total / norm])[:, :, None])[:, :, 0]
    x, multiplier = solved[:, :-1], solved[:, -1:]
    return x, np.matvec(gram, x) - linear + multiplier * scale / norm


def _solve_one(gram: Floats, linear: Floats, scale: Floats, total: float | None) -> Floats:
    """Lawson and Hanson's method, for a problem so ill-conditioned that pivoting has not settled."""
    from scipy.optimize import nnls as lawson_hanson

    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    roots = np.sqrt(np.maximum(eigenvalues, _RIDGE))
    design, target = roots[:, None] * eigenvectors.T, linear @ eigenvectors / roots
    cap = 100 * len(linear)
    if total is None:
        return lawson_hanson(design, target, maxiter=cap)[0]
    # On the simplex the residual is (total A / scale - b 1') p, and the point of a convex hull that is
    # nearest the origin is, up to its sum, a non-negative least-squares solution.
    hull = total * design / scale - target[:, None]
    hull = np.vstack([hull / np.abs(hull).max(), np.ones(len(linear))])
    weights = lawson_hanson(hull, np.eye(len(hull))[-1], maxiter=cap)[0]
    return total * weights / weights.sum() / scale
