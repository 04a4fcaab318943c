"""The spectral estimator: the top eigenvector of D = A^T diag(T_s(y)) A. Its limit is `theory/spectral.py`.

An eigenvector has no sign. Theorem 1 gives xs the sign with which it overlaps x, but an estimator never sees
x, and a combination with the wrong sign is worse than either part. So we let the data choose the sign. That
rule is ours, and not the paper's. It borrows (51), (52) and (55) from the three files that follow, so on a
first reading, stop after `spectral_estimate`.
"""

from math import sqrt

import numpy as np

from ..model.prior import Prior
from ..numerics.eigen import TopEigenpair, top_eigenpair
from ..numerics.inputs import Array
from ..numerics.lanczos import Stop
from ..numerics.matrix import Matrix


def spectral_estimate(A: Matrix, z_s: Array, stop: Stop, guess: Array | None = None) -> TopEigenpair:
    """From z_s = T_s(y), shape (n,): a `vector` of shape (d,), which is the paper's xs times +-sqrt(d).

    The largest eigenvalue is meant, not the largest in size. `stop` tells the eigen-solver how accurate to
    be, and a `guess` only saves it some steps.
    """
    top = top_eigenpair(A, z_s, stop, guess)
    return top._replace(vector=sqrt(A.d) * top.vector)


# Each of these is a log of the odds that xs, and not -xs, overlaps with x. `algorithms/eigenvector.py` adds
# them up, and flips xs if the sum is negative.


def evidence_from_y(A_xs: Array, z_s: Array, m1: Array, *, rho_s: float, lambda_star: float) -> float:
    """A xs is a noisy view of +-G, and y says something about G through m1(y). All have shape (n,)."""
    u = (1 - z_s / lambda_star) * A_xs  # the first line of (55), since 1/(Z + 1) = 1 - Z_s/lambda*
    if not (m1 * u).any():  # y says nothing about the sign of G
        return 0.0
    terms = m1 * u / sqrt(np.mean(u**2))  # by (51), the scaled u is +-rho_s G plus noise
    expected = rho_s * np.mean(m1**2)  # so the terms have this mean, or minus it
    # As if they were Gaussian. Their mean square stands in for their variance, which errs towards doubt.
    return 2 * expected * terms.sum() / np.mean(terms**2)


def evidence_from_prior(xs: Array, prior: Prior, rho_s: float) -> float:
    """The entries of xs, shape (d,), are +-rho_s X plus noise. That tells, unless X and -X have one law."""
    if prior.symmetric:
        return 0.0

    def log_density(v: Array) -> float:
        return prior.posterior(v, mu=rho_s, sigma2=1 - rho_s**2).log_mass.sum()

    return log_density(xs) - log_density(-xs)
