"""Both estimators on one A and y, and their combinations. Each is computed when it is first asked for."""

from functools import cached_property

import numpy as np

from ..model.design import DESIGN
from ..numerics.eigen import TopEigenpair
from ..numerics.inputs import Array
from ..numerics.lanczos import Stop
from ..numerics.matrix import Matrix, Scaled, nonzero, rescaled
from ..theory.combination import Weights
from ..theory.prediction import Prediction
from ..theory.preprocessing import Preprocessed
from .linear import linear_estimate
from .spectral import evidence_from_prior, evidence_from_y, spectral_estimate

TOL = 1e-2  # the angle of xs to the exact eigenvector; it costs 5e-5 of overlap, on average


class Pair:
    """xL and xs for the preprocessing of one `limit`. Estimates have shape (d,), and are zero if missing.

    `shares_with` is a Pair on the same data and T_s, whose eigenvector serves this one too.
    """

    def __init__(
        self, A: Matrix, y: Array, limit: Prediction, tol: float = TOL, shares_with: "Pair | None" = None
    ) -> None:
        self.A, self.y, self.limit, self.tol = A, y, limit, tol
        self._shares_with = shares_with

    @cached_property
    def standard(self) -> Scaled:
        """A with entries of variance 1/d. The estimators themselves work at any scale."""
        return DESIGN.standardise(self.A)

    @cached_property
    def z(self) -> Preprocessed:
        return self.limit.preprocess(self.y)

    @cached_property
    def linear(self) -> Array:
        """xL, with norm sqrt(d)."""
        if not self.z.z_l.any():
            return np.zeros(self.A.d)
        return rescaled(nonzero(linear_estimate(self.A, self.z.z_l / np.abs(self.z.z_l).max())))

    @cached_property
    def solved(self) -> "Eigenvector":
        if self._shares_with:
            return self._shares_with.solved
        return Eigenvector(self)

    @property
    def spectral(self) -> Array:
        """xs, with norm sqrt(d) and the sign that the data make likelier."""
        return self.solved.vector

    def mix(self, weights: Weights) -> Array:
        """A combination, not rescaled. It computes no estimate whose weight is 0."""
        total = np.zeros(self.A.d)
        if weights.linear:
            total += weights.linear * self.linear
        if weights.spectral:
            total += weights.spectral * self.spectral
        return total

    def converged(self, weights: Weights) -> bool:
        """Whether the eigen-solver converged, if this combination needs it."""
        return not weights.spectral or self.solved.top.converged

    @cached_property
    def combined(self) -> Array:
        """The best linear combination, with norm sqrt(d). Its entries are like rho_c X plus noise."""
        return rescaled(self.mix(self.limit.weights))

    @cached_property
    def bayes(self) -> Array:
        """E[X | xL_i, xs_i], which is E[X | combined_i]."""
        rho_c = self.limit.combined
        return self.limit.prior.posterior(self.combined, mu=rho_c, sigma2=1 - rho_c**2).mean


class Eigenvector:
    """The solver's result `top`, and its `vector` xs. Above the threshold: the data's sign, and A xs."""

    def __init__(self, pair: Pair) -> None:
        A, z, limit = pair.A, pair.z, pair.limit
        self.top = _missing(A.d)
        if z.z_s.any():
            self.top = spectral_estimate(A, z.z_s, Stop(pair.tol), guess=pair.linear)
        self.vector, self.product = self.top.vector, np.zeros(A.n)
        if limit.spectral and z.z_s.any():
            self.product = A.rough.dot(self.vector)
            if sign_evidence(self.vector, self.product, z, limit) < 0:
                self.vector, self.product = -self.vector, -self.product


def sign_evidence(xs: Array, A_xs: Array, z: Preprocessed, limit: Prediction) -> float:
    """The log of the odds that xs, shape (d,), has the right sign."""
    from_y = evidence_from_y(A_xs, z.z_s, z.m1, rho_s=limit.spectral, lambda_star=limit.lambda_star)
    return from_y + evidence_from_prior(xs, limit.prior, limit.spectral)


def _missing(d: int) -> TopEigenpair:
    return TopEigenpair(
        np.zeros(d),
        eigenvalue=0,
        second_eigenvalue=0,
        steps=0,
        converged=True,
        message="no spectral estimator",
    )
