"""A combination of the two estimators as the first iterate of GAMP.

State evolution holds from the first step only if the start brings the g_0 that would have produced it. For xL
that is (66). For xs it is g of (68) at the fixed point (55). A combination takes the same mix of the two.
"""

from math import sqrt

import numpy as np

from ..theory.prediction import StartLimit
from .combination import Pair
from .gamp import Start


def starting_point(pair: Pair, start: StartLimit) -> Start:
    """v^1 = rho X + sqrt(1 - rho^2) W, shape (d,), and g_0, shape (n,). Both are zero if rho is."""
    A, z, limit = pair.A, pair.z, pair.limit
    g = np.zeros(A.n)
    if start.rho == 0:
        return Start(np.zeros(A.d), g)

    if start.weights.linear:
        g += start.weights.linear * z.z_l / (sqrt(A.delta) * limit.linear_norm)
    if start.weights.spectral:
        A_xs = pair.solved.product / pair.standard.scale
        g += start.weights.spectral * sqrt(A.delta) * z.z_s * A_xs / limit.lambda_star
    v = pair.mix(start.weights)
    norm = sqrt(np.mean(v * v)) or 1
    return Start(v / norm, g / norm)
