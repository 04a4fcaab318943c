"""Both estimators on one A and y, and their combinations. Each is computed when it is first asked for."""

from functools import cached_property
from math import sqrt

import numpy as np
from scipy.special import expit, ndtr

from ..model.recognised import Recognised
from ..numerics.inputs import Array
from ..numerics.matrix import Scaled, nonzero, rescaled
from ..numerics.pairs import in_pairs
from ..numerics.quadrature import Moments
from ..theory.combination import LINEAR, Weights
from ..theory.prediction import Prediction
from ..theory.preprocessing import Preprocessed
from .eigenvector import Eigenvector
from .gamp import Start
from .linear import linear_estimate
from .measure import UNMEASURED, Measured, View, echo, view_of
from .start import Memory, linear_memory

TOL = 1e-2  # the angle of xs to the exact eigenvector; it costs 5e-5 of overlap, on average
MEASURABLE = 2 * TOL  # only an eigenvector, or one this near to it, has a known memory term


class Pair:
    """xL and xs for the preprocessing of one `limit`. Estimates have shape (d,), and are zero if missing.

    Complex ones are held as pairs of reals, as `A` takes them. `shares_with` is a Pair on the same data and
    T_s, whose eigenvector serves this one too.
    """

    def __init__(
        self,
        design: Recognised,
        y: Array,
        limit: Prediction,
        tol: float = TOL,
        shares_with: "Pair | None" = None,
    ) -> None:
        self.design, self.y, self.limit, self.tol = design, y, limit, tol
        self.A, self.field = design.in_pairs, limit.design.field
        self._shares_with = shares_with
        self._views: dict[Weights, View] = {}

    @cached_property
    def z(self) -> Preprocessed:
        return self.limit.preprocess(self.y)

    @cached_property
    def linear(self) -> Array:
        """xL, with norm sqrt(d)."""
        return rescaled(self._unscaled_linear)

    @cached_property
    def solved(self) -> Eigenvector:
        if self._shares_with:
            return self._shares_with.solved
        return Eigenvector(self.design, self.y, self.z, self.limit, self.tol, guess=self.linear)

    @property
    def spectral(self) -> Array:
        """xs, with norm sqrt(d) and the sign that the data make likelier."""
        return self.solved.vector

    @cached_property
    def combined(self) -> Array:
        """The best linear combination, with norm sqrt(d). Its entries are like rho_c X plus noise."""
        return rescaled(self._mix(self.limit.weights))

    @property
    def bayes(self) -> Array:
        """E[X | xL_i, xs_i], which is E[X | combined_i]."""
        return self._given_combined.mean

    @cached_property
    def _given_combined(self) -> Moments:
        rho_c = self.limit.combined
        return self.limit.prior.posterior(self.combined, mu=rho_c, sigma2=1 - rho_c**2)

    def converged(self, weights: Weights) -> bool:
        """Whether the eigen-solver converged, if this combination needs it."""
        return not weights.spectral or self.solved.top.converged

    def measurable(self, weights: Weights) -> bool:
        has_spare_rows = self.limit.c < self.A.delta
        return has_spare_rows and (not weights.spectral or self.solved.top.error <= MEASURABLE)

    def start(self, weights: Weights) -> Start:
        """A combination with norm sqrt(d), and the g_0 that would have produced it."""
        v, g = self._mix(weights), np.zeros(self.A.n)
        if weights.linear:
            g += weights.linear * self._linear_memory.g
        if weights.spectral:
            g += weights.spectral * self.solved.memory.g
        norm = sqrt(np.mean(v * v)) or 1
        return Start(v / norm, g / norm)

    def view(self, weights: Weights) -> View:
        """A combination as a noisy view of x, from which its overlap is measured."""
        if weights not in self._views:
            self._views[weights] = self._view(weights)
        return self._views[weights]

    def _view(self, weights: Weights) -> View:
        v, g = self.start(weights)
        K = 0.0
        if weights.spectral and g.any():
            g_s, eta = self.solved.memory
            in_v = weights.spectral / (sqrt(np.mean(self._mix(weights) ** 2)) or 1)
            K = echo(eta, share=in_v * float(g @ g_s) / float(g @ g))
        A = Scaled(in_pairs(self.design.uncentred), self.design.scale)
        return view_of(A, self.limit.c, v, g, K)

    def measured(self, weights: Weights) -> Measured:
        return self.view(weights).overlap() if self.measurable(weights) else UNMEASURED

    @property
    def best_view(self) -> View:
        """Of the best combination; or of xL alone, if xs was not found well enough to be measured."""
        return self.view(self.limit.weights if self.measurable(self.limit.weights) else LINEAR)

    def measured_bayes(self) -> Measured:
        if not self.measurable(self.limit.weights):
            return UNMEASURED
        rho_c, given = self.limit.combined, self._given_combined
        return self.best_view.overlap_of(given.mean, slopes=given.variance * rho_c / (1 - rho_c**2))

    def sign_probability(self, weights: Weights) -> float:
        """The chance that a combination overlaps with x, and not with -x."""
        limit = self.limit
        chance = float(expit(self.solved.log_odds)) if weights.spectral and limit.spectral else 1.0

        def if_xs_has(sign: int) -> float:
            mixed = limit.overlap_of(Weights(weights.linear, sign * weights.spectral))
            return float(ndtr(mixed * sqrt(self.A.d / (1 - min(mixed**2, 1 - 1 / self.A.d**2 / 2)))))

        return chance * if_xs_has(1) + (1 - chance) * if_xs_has(-1)

    def _mix(self, weights: Weights) -> Array:
        """A combination, not rescaled. It computes no estimate whose weight is 0."""
        total = np.zeros(self.A.d)
        if weights.linear:
            total += weights.linear * self.linear
        if weights.spectral:
            total += weights.spectral * self.spectral
        return total

    @cached_property
    def _unit_z_l(self) -> Array:
        largest = np.abs(self.z.z_l).max() or 1  # divided out, so that no square overflows
        return np.repeat(self.z.z_l, self.A.parts) / largest

    @cached_property
    def _unscaled_linear(self) -> Array:
        if not self.z.z_l.any():
            return np.zeros(self.A.d)
        return nonzero(linear_estimate(self.design.uncentred, self._unit_z_l))

    @property
    def _linear_memory(self) -> Memory:
        norm = float(np.linalg.norm(self._unscaled_linear)) / self.design.scale
        return linear_memory(self._unit_z_l, norm or 1, self.A.delta)
