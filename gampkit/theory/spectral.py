"""The limit of the spectral estimator xs, the top eigenvector of D = A^T diag(T_s(y)) A.

D has a bulk of eigenvalues that know nothing of x. Above a threshold in delta one eigenvalue leaves the
bulk, and only then does xs overlap with x. Lu and Li (2020) and Mondelli and Montanari (2019) showed that two
functions of a number lambda > tau = sup T_s tell it all. With Z = Z_s/(lambda - Z_s):

    psi(lambda) = lambda (1/delta + E[Z])      is convex, and least at lambda_bar
    phi(lambda) = lambda E[Z G^2]              falls, and may cross psi at a lambda* > lambda_bar

The bulk ends at delta psi(lambda_bar). If there is a lambda*, the top eigenvalue is delta psi(lambda*), and

    rho_s^2 = psi'(lambda*)/(psi'(lambda*) - phi'(lambda*))

Take these on trust for now. The last file, `power_method.py`, arrives at the same rho_s by another route.
On an orthogonal design, where c = 1, they are due to Ma, Dudeja, Xu, Maleki and Wang (2021).
"""

from math import inf, nan, sqrt
from typing import NamedTuple

from ..numerics.inputs import Array
from ..numerics.roots import just_above, rises_through_zero, stays_positive_from
from .law import PreprocessedLaw


class SpectralLimit(NamedTuple):
    rho: float  # rho_s, the overlap of xs
    lambda_star: float  # NaN below the threshold
    top_eigenvalue: float  # of D
    bulk_edge: float  # the second eigenvalue


def Z(z_s: Array, lam: float) -> Array:
    """In the shape of Z_s. At lambda*, this is the paper's choice of Z, (82)*."""
    return z_s / (lam - z_s)


def centred(Z: Array, mean: float, c: float) -> Array:
    """Z, given its mean, as a design with the constant c sees it. At c = 0 it is Z itself."""
    return (Z - c * mean) / (1 + c * mean)


def Z_of(law: PreprocessedLaw, lam: float, c: float) -> Array:
    """That centred Z, at the nodes of the law."""
    plain = Z(law.z_s, lam)
    return centred(plain, law.E(plain), c) if c else plain


def eigenvalue(lam: float, mean: float, delta: float, c: float) -> float:
    """Given the mean of Z at lambda. At c = 0 it is delta psi(lambda)."""
    return lam * (1 + delta * mean) / (1 + c * mean)


def spectral_limit(law: PreprocessedLaw, delta: float, c: float = 0.0) -> SpectralLimit:
    """The top of the spectrum of D, which is (103)* and (104)*, and the overlap of its eigenvector."""
    E, Z_s, G2, k = law.E, law.z_s, law.m2, delta - c
    if law.tau <= 0 or k == 0:  # y says nothing about the size of G; or A has no row to spare for D
        return SpectralLimit(rho=0.0, lambda_star=nan, top_eigenvalue=0.0, bulk_edge=0.0)

    def delta_psi(lam: float) -> float:
        return eigenvalue(lam, E(Z(Z_s, lam)), delta, c)

    def psi_minus_phi(lam: float) -> float:
        return lam * (1 / k - E(Z_of(law, lam, c) * (G2 - 1)))

    def psi_slope(lam: float) -> float:  # at c = 0, 1/delta - E[Z^2]
        return 1 / k - E(Z_of(law, lam, c) ** 2)

    def phi_slope(lam: float) -> float:  # at c = 0, -E[Z^2 G^2]
        return -k / delta * (E(Z_of(law, lam, c) ** 2 * G2) - c / k**2)

    # Each root is the first one above its start.
    lambda_bar = rises_through_zero(psi_slope, start=just_above(law.tau))
    edge = delta_psi(lambda_bar)
    if psi_minus_phi(lambda_bar) >= 0:  # phi is below psi already: no eigenvalue leaves the bulk
        return SpectralLimit(rho=0.0, lambda_star=nan, top_eigenvalue=edge, bulk_edge=edge)

    lambda_star = rises_through_zero(psi_minus_phi, start=lambda_bar)
    rho2 = psi_slope(lambda_star) / (psi_slope(lambda_star) - phi_slope(lambda_star))
    return SpectralLimit(sqrt(abs(rho2)), lambda_star, top_eigenvalue=delta_psi(lambda_star), bulk_edge=edge)


def threshold(law: PreprocessedLaw, c: float = 0.0) -> float:
    """The delta at which lambda* meets lambda_bar: E[Z (G^2 - 1)] and E[Z^2] are both 1/(delta - c)."""
    E, G2 = law.E, law.m2
    if law.tau <= 0:
        return inf

    def signal(lam: float) -> float:
        return E(Z_of(law, lam, c) * (G2 - 1))

    def noise(lam: float) -> float:
        return E(Z_of(law, lam, c) ** 2)

    # The largest lambda at which the two are equal.
    meeting = stays_positive_from(lambda lam: signal(lam) / noise(lam) - 1, pole=law.tau)
    return c + 1 / signal(meeting) if meeting < inf else inf
