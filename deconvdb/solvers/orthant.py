"""Non-negative quadratic programmes that share one small matrix, for the inner loops of factorisations.

With K unknowns there are only 2^K choices of which are positive. Each choice's system is inverted once, so a
pivot costs one look-up and one small product for each problem.
"""

from functools import cache

import numpy as np
from scipy.optimize import lsq_linear

from deconvdb.arrays import Floats, Index, Mask
from deconvdb.solvers.nnls import nonnegative_quadratic
from deconvdb.solvers.pivoting import WORST_CONDITION, reduced_nonnegative

_RIDGE = 2e-14
_PIVOTS = 6
# A table of this many systems costs less than one call of the general solver.
_SMALL_TABLE = 128


@cache
def _choices(size: int) -> tuple[Index, Mask, Floats]:
    """The bit of each unknown, the unknowns that each choice frees, and minus the identity."""
    bits = 1 << np.arange(size)
    return bits, (np.arange(1 << size)[:, None] & bits) > 0, -np.eye(size)


def shared_nonnegative(gram: Floats, linear: Floats, start: Mask) -> Floats:
    """`nonnegative_quadratic` for one K x K `gram` and problems x K `linear` and `start`."""
    problems, size = linear.shape
    diagonal = gram.diagonal()
    if 1 << size > max(problems, _SMALL_TABLE) or not diagonal.all():
        return reduced_nonnegative(gram, linear, start)
    bits, free, negated = _choices(size)
    # A system yields the free unknowns and the gradients of the others: all are non-negative at the optimum.
    inverses = np.linalg.inv(np.where(free[:, None], gram - negated * (_RIDGE * diagonal), negated))
    if not 0 < inverses[-1].diagonal() @ diagonal < WORST_CONDITION:
        return nonnegative_quadratic(gram, linear, start)
    choice = start @ bits
    solved = np.einsum("pij,pj->pi", inverses.take(choice, axis=0), linear)
    wrong = (solved < 0) @ bits
    todo = wrong.nonzero()[0]
    wrong = wrong[todo]
    for _ in range(_PIVOTS):
        if not len(todo):
            break
        choice[todo] = changed = choice[todo] ^ wrong
        solved[todo] = again = np.einsum("pij,pj->pi", inverses.take(changed, axis=0), linear.take(todo, axis=0))
        wrong = (again < 0) @ bits
        left = wrong.nonzero()[0]
        todo, wrong = todo[left], wrong[left]
    solved = np.where(free.take(choice, axis=0), solved, 0.0)
    if len(todo):
        solved[todo] = nonnegative_quadratic(gram, linear[todo], solved[todo] > 0)
    return solved


def shared_unit_box(gram: Floats, linear: Floats, start: Mask) -> Floats:
    """As `shared_nonnegative`, with no unknown above 1."""
    solved = shared_nonnegative(gram, linear, start)
    todo = np.unique((solved > 1).nonzero()[0])
    upper = solved[todo] > 1
    # Keep one bound of each unknown, the upper one by reflection. A solution that meets the others too is optimal.
    for _ in range(_PIVOTS):
        if not len(todo):
            break
        signs = np.where(upper, -1.0, 1.0)
        reflected = nonnegative_quadratic(
            gram * signs[:, :, None] * signs[:, None], signs * (linear[todo] - upper @ gram), ~upper & start[todo]
        )
        solved[todo] = upper + signs * reflected
        left = (reflected > 1).any(axis=1)
        todo, upper = todo[left], (upper ^ (reflected > 1))[left]
    for problem in todo:
        root = np.linalg.cholesky(gram + 1e-13 * np.trace(gram) * np.eye(len(gram)))
        solved[problem] = lsq_linear(root.T, np.linalg.solve(root, linear[problem]), (0, 1), "bvls").x.clip(0, 1)
    return solved
