"""The T_L that is best beside the spectral estimator. This goes beyond the sections that we follow.

m1 is the best T_L alone. Beside xs, the best lies in the span of B = (m1, m1 (1 + Z)), with Z as in (82).
"""

from typing import NamedTuple

import numpy as np

from ..numerics.inputs import Array
from .law import PreprocessedLaw
from .spectral import SpectralLimit, Z

SINGULAR = 1e-10  # relative; the two functions are one where T_s is constant wherever m1 is not zero


class Tuning(NamedTuple):
    """Turns a T_L into T_L (plain + boosted (1 + Z))."""

    plain: float = 1.0
    boosted: float = 0.0

    def __call__(self, z_l: Array, z_s: Array, lambda_star: float) -> Array:
        """The tuned Z_L, in the shape of Z_L and Z_s."""
        if not self.boosted:
            return self.plain * z_l
        return z_l * (self.plain + self.boosted * (1 + Z(z_s, lambda_star)))

    def flipped(self) -> "Tuning":
        return Tuning(-self.plain, -self.boosted)


def joint_tuning(law: PreprocessedLaw, delta: float, spectral: SpectralLimit) -> Tuning:
    """Regress what xs leaves of x on the linear estimators of the two functions B."""
    if spectral.rho == 0:
        return Tuning()
    B = np.array([law.m1, law.m1 * (1 + Z(law.z_s, spectral.lambda_star))])  # (2, k)
    BB = (B * law.p) @ B.T  # E[B B^T]
    a = BB[0]  # the two estimators' inner products with x
    b = spectral.rho * BB[1]  # and with xs
    K = np.outer(a, a) + BB / delta - np.outer(b, b)  # with each other, once xs is taken out
    c = np.linalg.lstsq(K, a - spectral.rho * b, rcond=SINGULAR)[0]
    return Tuning(*map(float, c / np.abs(c).sum())) if c.any() else Tuning()
