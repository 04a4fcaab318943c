"""The scalar variables of state evolution as tables of nodes: Y, V with X, and U with G and Y."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..model.channel import Channel
from ..model.posterior import EXACT
from ..model.prior import Prior
from ..numerics.adaptive import Samples, adapt
from ..numerics.inputs import Array, Function
from .belief import BeliefQuadrature, Panelling
from .law import Law
from .tabulate import tabulate

V_TOL = 1e-11
LEAST_NOISE, LEAST_VARIANCE = 1e-12, 1e-200  # a V with no noise gets this share of mu, or else this variance
LEAST_M, LEAST_NU = 1e-16, 1e-12  # a U that knows nothing of G, or all of it, is moved in by this much
PANELLING = Panelling(width=1.5, order=8)  # narrow, since a user's g may have kinks in u
NEGLIGIBLE = 1e-12  # of the mass of y
TYPICAL_U = 0.7  # at which g is probed for kinks and jumps in y
OFFSET = 1e-3  # keeps a probe that is rounding noise from being chased


@dataclass(frozen=True, eq=False)
class LawOfV:
    p: Array  # the probabilities of the nodes, shape (k,), as every field has
    v: Array
    X: Array  # E[X | V = v]

    def E(self, h: Array) -> float:
        return float(self.p @ h)


class IterateLaws:
    """For one channel and prior, on nodes in y that resolve g(t, u, y) at the first steps and the last."""

    def __init__(self, channel: Channel, prior: Prior, g: Callable, u0: float, steps: int) -> None:
        def probes(nodes: Law) -> list[Array]:
            first = g(0, np.full(nodes.y.shape, u0), nodes.y)
            later = [np.tanh(g(t, np.full(nodes.y.shape, TYPICAL_U), nodes.y)) for t in {1, steps}]
            return [probe + OFFSET for probe in (first, *later)] + [first**2]

        self.of_Y = tabulate(channel, probes)
        self._prior = prior
        self._beliefs = BeliefQuadrature(channel, self.of_Y, EXACT, PANELLING, NEGLIGIBLE)

    def of_V(self, mu: float, sigma: float, f: Function) -> LawOfV:
        """V = mu X + sigma W, on nodes that resolve f."""
        sigma2 = max(sigma**2, (LEAST_NOISE * mu) ** 2, LEAST_VARIANCE)

        def evaluate(v: Array) -> Samples:
            given_v = self._prior.posterior(v, mu, sigma2)
            density, values = np.exp(given_v.log_mass), f(v)
            tests = density * np.array([given_v.mean * values, values**2])
            return Samples(np.array([density, v, given_v.mean]), tests)

        table = adapt(evaluate, self._prior.breaks(mu, sigma2), V_TOL, "f")
        density, v, X = table.columns
        return LawOfV(table.weights * density, v, X)

    def over_U(self, mu: float, sigma: float, functions: Callable) -> Array:
        """The expectations of some functions(u, y, S), for U = mu G + sigma W."""
        power = mu**2 + sigma**2
        m = float(np.clip(mu**2 / (power or 1), LEAST_M, 1 - LEAST_NU))  # the variance of E[G | U]
        u_per_P = np.copysign(np.sqrt(power / m), mu)
        parts = [
            np.dot(functions(u_per_P * P, y, shift / (1 - m)), p)
            for p, P, y, shift in self._beliefs(1 - m, m)
        ]
        return np.sum(parts, axis=0)
