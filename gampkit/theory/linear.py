"""The limit of the linear estimator, xL = (sqrt(d)/n) A^T T_L(y).

Split each row a_i into its part along x, which is G x/d, and a rest that is independent of y_i. Summed over
the rows, the first gives a multiple of x, and the rest gives Gaussian noise. So the entries of sqrt(d) xL are
like mu X + sigma W, where X is the entry of x, and W is standard normal.

One constant here and in the next two files is not the paper's. c is 0 for its Gaussian design, so read it as
0. With c = min(delta, 1), the same formulas hold for an orthogonal design. It is not GAMP's c_t.
"""

from math import sqrt
from typing import NamedTuple

from .law import PreprocessedLaw


class LinearLimit(NamedTuple):
    rho: float  # rho_L, the overlap of xL
    norm: float  # n_L, the norm of xL


def linear_limit(law: PreprocessedLaw, delta: float, c: float = 0.0) -> LinearLimit:
    """The paper has mu, sigma and n_L as mu_{V,1}, sigma_{V,1} and beta_1, in (75)."""
    E, G, Z_L = law.E, law.m1, law.z_l

    mu = E(Z_L * G)
    sigma2 = (E(Z_L**2) - c * mu**2) / delta
    n_L = sqrt(mu**2 + sigma2)
    if n_L == 0:  # if f(g) = f(-g), y says nothing about the sign of G, so the optimal T_L is 0
        return LinearLimit(rho=0.0, norm=0.0)
    return LinearLimit(rho=mu / n_L, norm=n_L)
