"""A combination of the two estimators as the first iterate of GAMP.

State evolution describes an estimate only together with the g_0 that would have produced it. For xL that is
(66). For xs it is g of (68) at the fixed point (55). A combination takes the same mix of the two. Nothing
here uses the channel: the norm of xL and lambda* are those that these data have.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from ..numerics.inputs import Array
from ..numerics.matrix import Matrix
from ..numerics.roots import just_above, last_root_of_convex, rises_through_zero
from ..theory.spectral import Z

LEAST_POLE = 1e-7  # of the largest weight in size, for data among whose weights none is positive


class Memory(NamedTuple):
    """The g_0, shape (n,), of an estimate with norm sqrt(d); and eta, the share of noise fed back."""

    g: Array
    eta: float = 0.0


def linear_memory(z_l: Array, norm: float, delta: float) -> Memory:
    """For xL, which had this norm before it was scaled."""
    return Memory(z_l / (sqrt(delta) * norm))


def spectral_memory(A: Matrix, z_s: Array, A_xs: Array, eigenvalue: float) -> Memory:
    """For xs, from A xs and the eigenvalue, on an A with entries of variance 1/d."""
    lam = _lambda_star(z_s, A.delta, eigenvalue)
    return Memory(sqrt(A.delta) * z_s * A_xs / lam, eta=A.delta * float(np.mean(Z(z_s, lam) ** 2)))


def _lambda_star(z_s: Array, delta: float, eigenvalue: float) -> float:
    """Where delta psi is the eigenvalue, with means over y for E; or lambda_bar, if it is never that low."""

    def excess(lam: float) -> float:
        return lam * (1 + delta * float(Z(z_s, lam).mean())) - eigenvalue

    def slope(lam: float) -> float:
        z = Z(z_s, lam)
        return 1 - delta * float(z @ z) / z.size

    pole = just_above(max(float(z_s.max()), LEAST_POLE * float(np.abs(z_s).max())))
    return last_root_of_convex(excess, slope, pole) or rises_through_zero(slope, pole)
