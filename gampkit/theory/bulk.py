"""The density of the bulk of D's eigenvalues, by the equation of Marchenko and Pastur (1967).

In the letters of `spectral.py`, that equation is delta psi(lambda) = s. Outside the bulk it has a real root.
Inside, the root is complex, and the density at s is Im(-1/lambda)/pi.
"""

from typing import NamedTuple

import numpy as np

from ..numerics.inputs import Array
from .law import PreprocessedLaw
from .spectral import Z

POINTS = 400  # along the real part of lambda
HALVINGS = 40  # of the interval that holds its imaginary part


class Bulk(NamedTuple):
    eigenvalue: Array  # (POINTS,), rising
    density: Array  # (POINTS,); with delta < 1, the rest of the eigenvalues are 0


def bulk_density(law: PreprocessedLaw, delta: float) -> Bulk:
    """Follow the curve on which psi is real: off the axis, that is where delta E|Z|^2 = 1."""
    Z_s = law.z_s[:, None]
    reach = np.sqrt(delta * law.E(law.z_s**2))  # farther than this from every Z_s, delta E|Z|^2 < 1
    real = np.linspace(Z_s.min() - reach, Z_s.max() + reach, POINTS)

    low, high = np.zeros(POINTS), np.full(POINTS, reach)
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        too_near = delta * law.p @ np.abs(Z(Z_s, real + 1j * middle)) ** 2 > 1
        low, high = np.where(too_near, middle, low), np.where(too_near, high, middle)

    lam = real + 1j * high
    eigenvalue = lam * (1 + delta * law.p @ Z(Z_s, lam))
    return Bulk(eigenvalue.real, (-1 / lam).imag / np.pi)
