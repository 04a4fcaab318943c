"""The spectral estimator: the top eigenvector of D = A^T diag(T_s(y)) A. Its limit is `theory/spectral.py`.

An eigenvector has no sign. Theorem 1 gives xs the sign with which it overlaps x, but an estimator never sees
x, and a combination with the wrong sign is worse than either part. So here the data choose the sign.
"""

from math import sqrt

import numpy as np

from ..numerics.eigen import TopEigenpair, top_eigenpair
from ..numerics.inputs import Array
from ..numerics.lanczos import Stop
from ..numerics.matrix import Matrix, rescaled
from ..theory.prediction import Prediction
from ..theory.preprocessing import Preprocessed


def spectral_estimate(A: Matrix, z_s: Array, stop: Stop, guess: Array | None = None) -> TopEigenpair:
    """xs up to sign, with shape (d,) and norm sqrt(d), from z_s = T_s(y), shape (n,).

    The largest eigenvalue is meant, not the largest in size. A `guess` only saves the solver some steps.
    """
    top = top_eigenpair(A, z_s, stop, guess)
    return top._replace(vector=sqrt(A.d) * top.vector)


def sign_evidence(xs: Array, A_xs: Array, z: Preprocessed, limit: Prediction) -> float:
    """The log of the odds that xs, shape (d,), and not -xs, overlaps with x. A_xs has shape (n,)."""
    u = rescaled((1 - z.z_s / limit.lambda_star) * A_xs)  # the first line of (55), with Z from (82)
    return _evidence_from_y(u, z.m1, limit.spectral) + _evidence_from_prior(xs, limit)


def _evidence_from_y(u: Array, m1: Array, rho_s: float) -> float:
    """By (51), u is +-rho_s G plus noise. So the terms m1(y) u have mean +-rho_s E[m1^2]."""
    if not m1.any():  # an even link
        return 0.0
    terms = m1 * u
    expected = rho_s * np.mean(m1**2)
    return 2 * expected * terms.sum() / np.mean(terms**2)  # as for two Gaussians with means +-expected


def _evidence_from_prior(xs: Array, limit: Prediction) -> float:
    """By (52), xs is +-rho_s X plus noise. That tells, unless X and -X have one law."""
    if limit.prior.symmetric:
        return 0.0

    def log_density(v: Array) -> float:
        return limit.prior.posterior(v, mu=limit.spectral, sigma2=1 - limit.spectral**2).log_mass.sum()

    return log_density(xs) - log_density(-xs)
