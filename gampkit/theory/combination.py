"""Theorem 1*: the joint law of the two estimators, and the best ways to combine them.

Only directions matter, so from here on both estimates are *scaled* to the norm of x: xL and xs stand for the
paper's sqrt(d) xL/n_L and sqrt(d) xs. The rows of (x, xL, xs) then tend in law to

    (X, rho_L X + W_L, rho_s X + W_s)

The noises W_L and W_s are jointly Gaussian, and independent of X. Their variances are 1 - rho_L^2 and
1 - rho_s^2. What the paper adds is their covariance, and with it q, the cosine between xL and xs.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from ..model.prior import Prior
from ..numerics.inputs import Array
from .law import PreprocessedLaw
from .linear import LinearLimit
from .spectral import SpectralLimit, Z_of


class Weights(NamedTuple):
    """The combination `linear * xL + spectral * xs`, with both of norm sqrt(d). A weight may be negative."""

    linear: float
    spectral: float

    @property
    def theta(self) -> float:
        """The paper writes a combination as theta xL + xs."""
        return self.linear / self.spectral if self.spectral else inf


LINEAR, SPECTRAL = Weights(linear=1, spectral=0), Weights(linear=0, spectral=1)  # each estimator alone


class Combination(NamedTuple):
    weights: Weights
    rho: float  # rho_c, its overlap


def cosine(
    law: PreprocessedLaw, linear: LinearLimit, spectral: SpectralLimit, delta: float, c: float
) -> float:
    """q: what the two estimators share through the signal, plus the covariance of their noises.

    (157) gives the noises' correlation as mu~ E[Z_L Z G]/(beta~ sigma~ sqrt(E[Z_L^2])), where ~ marks the
    end of the power method. Their deviations are sqrt(E[Z_L^2]/delta)/n_L and sigma~/beta~. In the product
    of the three, mu~/beta~ is rho_s by (89), and beta~ is 1/sqrt(delta) by (93).
    """
    if linear.rho == 0 or spectral.rho == 0:
        return 0.0
    E, G, Z_L, Z = law.E, law.m1, law.z_l, Z_of(law, spectral.lambda_star, c)

    covariance = spectral.rho * E(Z_L * Z * G) / linear.norm
    return (1 - c / delta) * (linear.rho * spectral.rho + covariance)


def noise_covariance(rho_L: float, rho_s: float, q: float) -> Array:
    """The covariance matrix of (W_L, W_s), shape (2, 2)."""
    return np.array([[1 - rho_L**2, q - rho_L * rho_s], [q - rho_L * rho_s, 1 - rho_s**2]])


def best_combination(rho_L: float, rho_s: float, q: float) -> Combination:
    """Least squares for x on xL and xs has these weights over 1 - q^2. Their ratio is theta*."""
    if rho_L == 0 and rho_s == 0:  # no combination knows anything, so any will do
        return Combination(SPECTRAL, rho=0.0)
    weights = Weights(linear=rho_L - q * rho_s, spectral=rho_s - q * rho_L)
    rho_c2 = (rho_L**2 + rho_s**2 - 2 * q * rho_L * rho_s) / (1 - q**2)
    return Combination(weights, rho=sqrt(rho_c2))


def bayes_overlap(rho_c: float, prior: Prior) -> float:
    """The overlap of E[X | xL_i, xs_i], the best of all functions of the two entries.

    The best linear combination is C = rho_c X + sqrt(1 - rho_c^2) W. It holds all that the pair knows of
    X, so the Bayes-optimal combination is E[X | C]. A posterior mean has overlap^2 = 1 - its mean squared
    error, which the prior gives as `mmse`.
    """
    if rho_c == 0:
        return abs(prior.mean)
    return sqrt(1 - prior.mmse(snr(rho_c)))


def snr(rho: float) -> float:
    """The signal-to-noise ratio of an estimate rho X + sqrt(1 - rho^2) W."""
    return rho**2 / (1 - rho**2)
