"""The spectral estimator on one A and y: its eigenvector, its likelier sign, and its memory term."""

from functools import cached_property
from math import sqrt

import numpy as np

from ..model.recognised import Recognised
from ..numerics.eigen import TopEigenpair
from ..numerics.inputs import Array
from ..numerics.lanczos import Stop
from ..numerics.pairs import as_pairs, in_pairs
from ..theory.prediction import Prediction
from ..theory.preprocessing import Preprocessed
from .outliers import far_rows
from .spectral import evidence_from_prior, evidence_from_y, spectral_estimate
from .start import Memory, spectral_memory


class Eigenvector:
    """The solver's result `top`; xs as `vector`, with the likelier sign; and the `log_odds` of that sign."""

    def __init__(
        self, design: Recognised, y: Array, z: Preprocessed, limit: Prediction, tol: float, guess: Array
    ) -> None:
        self._design, self._z_s, self._limit = design, z.z_s, limit
        self._exists = limit.exists.spectral and z.z_s.any()
        self.top = _missing(design.in_pairs.d)
        if self._exists:
            top = spectral_estimate(design.uncentred, z.z_s, Stop(tol), guess)
            self.top = top._replace(vector=as_pairs(top.vector))
        self._sign, self.log_odds = 1, 0.0
        if self._exists and limit.spectral and not limit.up_to_sign:
            evidence = sign_evidence(self.top.vector, self._product, y, z, limit)
            self._sign, self.log_odds = (-1 if evidence < 0 else 1), abs(evidence)
        self.vector = self._sign * self.top.vector

    @cached_property
    def memory(self) -> Memory:
        A, scale = self._design.in_pairs, self._design.scale
        if not self._exists:
            return Memory(np.zeros(A.n))
        A_xs, found = self._sign * self._product / scale, self.top.eigenvalue / scale**2
        return spectral_memory(np.repeat(self._z_s, A.parts), A_xs, found, A.delta, self._limit.c)

    @cached_property
    def _product(self) -> Array:
        return in_pairs(self._design.uncentred).rough.dot(self.top.vector)


def sign_evidence(xs: Array, A_xs: Array, y: Array, z: Preprocessed, limit: Prediction) -> float:
    """The log of the odds that xs, shape (d,), has the right sign."""
    m1 = z.m1.copy()
    m1[far_rows(y, limit.preprocessing.law)] = 0  # one wild y would outvote all the others
    kappa, rho = limit.c / limit.delta, limit.spectral
    with_G = rho * sqrt((1 - kappa) / (1 - kappa * rho**2))  # the overlap that the other rows give each G
    from_y = evidence_from_y(A_xs, z.z_s, m1, rho_s=with_G, lambda_star=limit.lambda_star)
    return from_y + evidence_from_prior(xs, limit.prior, limit.spectral)


def _missing(d: int) -> TopEigenpair:
    nothing = dict.fromkeys(["eigenvalue", "second_eigenvalue", "steps", "error"], 0)
    return TopEigenpair(np.zeros(d), converged=True, message="no spectral estimator", **nothing)
