"""The limit of the spectral estimator xs, the top eigenvector of D = A^T diag(T_s(y)) A.

D has a bulk of eigenvalues that know nothing of x. Above a threshold in delta one eigenvalue leaves the
bulk, and only then does xs overlap with x (Lu and Li 2020; Mondelli and Montanari 2019). Two functions of
a number lambda > tau = sup T_s tell it all. With Z = Z_s/(lambda - Z_s):

    psi(lambda) = lambda (1/delta + E[Z])      is convex, and least at lambda_bar
    phi(lambda) = lambda E[Z G^2]              falls, and may cross psi at a lambda* > lambda_bar

At lambda*, this Z is the one that (82) hands to the power method, and psi = phi is (92).
"""

from math import inf, nan, sqrt
from typing import NamedTuple

from ..numerics.inputs import Array
from ..numerics.roots import just_above, rises_through_zero, stays_positive_from
from .law import PreprocessedLaw


class SpectralLimit(NamedTuple):
    rho: float  # rho_s, the overlap: the cosine of xs with x
    lambda_star: float  # NaN below the threshold
    top_eigenvalue: float  # of D; (103) has it for M_n = D/lambda*
    bulk_edge: float  # the second eigenvalue, as in (104)


def Z(z_s: Array, lam: float) -> Array:
    """(82), at any lambda, in the shape of Z_s."""
    return z_s / (lam - z_s)


def spectral_limit(law: PreprocessedLaw, delta: float) -> SpectralLimit:
    """The top of the spectrum of D, and the overlap of its eigenvector."""
    E, Z_s, G2 = law.E, law.z_s, law.m2
    if law.tau <= 0:  # y says nothing about the size of G, so T_s = 0 and D = 0
        return SpectralLimit(rho=0.0, lambda_star=nan, top_eigenvalue=0.0, bulk_edge=0.0)

    def psi(lam: float) -> float:
        return lam * (1 / delta + E(Z(Z_s, lam)))

    def psi_minus_phi(lam: float) -> float:
        return lam * (1 / delta - E(Z(Z_s, lam) * (G2 - 1)))

    def psi_slope(lam: float) -> float:
        return 1 / delta - E(Z(Z_s, lam) ** 2)

    def phi_slope(lam: float) -> float:
        return -E(Z(Z_s, lam) ** 2 * G2)

    lambda_bar = rises_through_zero(psi_slope, start=just_above(law.tau))
    edge = delta * psi(lambda_bar)
    if psi_minus_phi(lambda_bar) >= 0:  # phi is below psi already: no eigenvalue leaves the bulk
        return SpectralLimit(rho=0.0, lambda_star=nan, top_eigenvalue=edge, bulk_edge=edge)

    lambda_star = rises_through_zero(psi_minus_phi, start=lambda_bar)
    rho2 = psi_slope(lambda_star) / (psi_slope(lambda_star) - phi_slope(lambda_star))
    return SpectralLimit(
        sqrt(abs(rho2)), lambda_star, top_eigenvalue=delta * psi(lambda_star), bulk_edge=edge
    )


def threshold(law: PreprocessedLaw) -> float:
    """The delta at which lambda* meets lambda_bar. There E[Z (G^2 - 1)] and E[Z^2] are both 1/delta."""
    E, Z_s, G2 = law.E, law.z_s, law.m2
    if law.tau <= 0:
        return inf

    def signal(lam: float) -> float:
        return E(Z(Z_s, lam) * (G2 - 1))

    def noise(lam: float) -> float:
        return E(Z(Z_s, lam) ** 2)

    meeting = stays_positive_from(lambda lam: signal(lam) / noise(lam) - 1, pole=law.tau)
    return 1 / signal(meeting) if meeting < inf else inf
