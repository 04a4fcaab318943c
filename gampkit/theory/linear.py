"""The limit of the linear estimator, xL = (sqrt(d)/n) A^T T_L(y).

By (67), sqrt(d) xL is the first iterate of GAMP. So by (52) its entries are like mu X + sigma W, where X
is an entry of the signal and W is standard normal.
"""

from math import sqrt
from typing import NamedTuple

from .law import PreprocessedLaw


class LinearLimit(NamedTuple):
    rho: float  # rho_L, the overlap: the cosine of xL with x
    norm: float  # n_L, the norm of xL; it is beta_1 in (75)


def linear_limit(law: PreprocessedLaw, delta: float) -> LinearLimit:
    """(75)."""
    E, G, Z_L = law.E, law.m1, law.z_l

    mu = E(Z_L * G)
    sigma2 = E(Z_L**2) / delta
    n_L = sqrt(mu**2 + sigma2)
    if n_L == 0:  # on an even link, y says nothing about the sign of G, and T_L = 0
        return LinearLimit(rho=0.0, norm=0.0)
    return LinearLimit(rho=mu / n_L, norm=n_L)
