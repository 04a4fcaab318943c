"""A combination of the two estimators as the first iterate of GAMP.

State evolution describes an estimate only together with the g_0 that would have produced it. For xL that is
(66). For xs it is g of (68) at the fixed point (55). A combination takes the same mix of the two. Nothing
here uses the channel: the norm of xL and lambda* are those that these data have.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from ..numerics.inputs import Array
from ..numerics.roots import just_above, last_root_of_convex, rises_through_zero
from ..theory.spectral import Z, centred, eigenvalue

LEAST_POLE = 1e-7  # of the largest weight in size, for data among whose weights none is positive


class Memory(NamedTuple):
    """The g_0, shape (n,), of an estimate with norm sqrt(d); and eta, the share of noise fed back."""

    g: Array
    eta: float = 0.0


def linear_memory(z_l: Array, norm: float, delta: float) -> Memory:
    """For xL, which had this norm before it was scaled."""
    return Memory(z_l / (sqrt(delta) * norm))


def spectral_memory(z_s: Array, A_xs: Array, found: float, delta: float, c: float) -> Memory:
    """For xs, from A xs and the eigenvalue that was found, on an A with entries of variance 1/d."""
    z = _Z(z_s, _lambda_star(z_s, found, delta, c), c)
    return Memory(sqrt(delta) * z / (1 + z) * A_xs, eta=(delta - c) * float(z @ z) / z.size)


def _Z(z_s: Array, lam: float, c: float) -> Array:
    z = Z(z_s, lam)
    return centred(z, float(z.mean()), c) if c else z


def _lambda_star(z_s: Array, found: float, delta: float, c: float) -> float:
    """Where delta psi is the eigenvalue, with means over y for E; or lambda_bar, if it is never that low."""

    def excess(lam: float) -> float:
        return eigenvalue(lam, float(Z(z_s, lam).mean()), delta, c) - found

    def slope(lam: float) -> float:
        z = _Z(z_s, lam, c)
        return 1 - (delta - c) * float(z @ z) / z.size

    pole = just_above(max(float(z_s.max()), LEAST_POLE * float(np.abs(z_s).max())))
    return last_root_of_convex(excess, slope, pole) or rises_through_zero(slope, pole)
