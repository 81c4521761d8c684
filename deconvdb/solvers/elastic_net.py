"""Many elastic nets on one design, by accelerated proximal gradient steps with restarts.

Beck and Teboulle 2009, SIAM J Imaging Sci 2:183; O'Donoghue and Candès 2015, Found Comput Math 15:715.
"""

import numpy as np

from deconvdb.arrays import Floats, Mask

_TOLERANCE = 1e-12


def elastic_net(gram: Floats, linear: Floats, lasso: Floats, ridge: Floats, max_iterations: int) -> tuple[Floats, Mask]:
    """argmin x'Gx / 2 - c'x + lasso |x|_1 + ridge |x|^2 / 2 for each column c of `linear`, and whether it settled.

    `lasso` and `ridge` hold one penalty a column.
    """
    # No eigenvalue exceeds the Frobenius norm, and with correlated columns the largest is close to it.
    curvature = max(float(np.linalg.norm(gram)), 1.0)
    x = ahead = np.zeros_like(linear)
    streak = np.zeros(linear.shape[1])
    for _ in range(max_iterations):
        pull = curvature * ahead - gram @ ahead + linear
        new = (pull - np.clip(pull, -lasso, lasso)) / (curvature + ridge)
        step, move = new - ahead, new - x
        converged = np.abs(step).max(axis=0) <= _TOLERANCE * np.abs(new).max(axis=0)
        streak = np.where(np.vecdot(step.T, move.T) < 0, 0, streak + 1)
        x, ahead = new, new + streak / (streak + 3) * move
        if converged.all():
            break
    return x, converged
