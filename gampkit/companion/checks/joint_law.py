"""A law of three variables is checked through the means of some test functions."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ...model.prior import Prior
from ...numerics.inputs import Array
from ...theory.public import PowerMethod
from .verdict import Measure

HERMITE_ORDER = 40  # in each variable: the test functions are smooth, and come out to 1e-7
TEST_FUNCTIONS: dict[str, Callable] = {
    "(1 + x) a b": lambda x, a, b: (1 + x) * a * b,
    "tanh(a) tanh(b)": lambda x, a, b: np.tanh(a) * np.tanh(b),
    "cos(x + a - 2b)": lambda x, a, b: np.cos(x + a - 2 * b),
    "sqrt(1 + (a - b)^2)": lambda x, a, b: np.sqrt(1 + (a - b) ** 2),
}


class Triple(NamedTuple):
    """The signal and two estimates of it, each of shape (d,)."""

    x: Array
    a: Array
    b: Array


class JointLaw(NamedTuple):
    """The law of (X, mu_a X + W_a, mu_b X + W_b), where the Gaussian noises have this covariance."""

    prior: Prior
    mu_a: float
    mu_b: float
    covariance: Array  # (2, 2)

    def expect(self, psi: Callable) -> float:
        """E[psi(X, a, b)], by Gauss-Hermite."""
        nodes, weights = hermegauss(HERMITE_ORDER)
        weights = weights / weights.sum()
        shares, means, variances = self.prior.components
        X = (means + np.sqrt(variances) * nodes).reshape(-1, 1)
        W_a, W_b = np.linalg.cholesky(self.covariance) @ np.reshape(np.meshgrid(nodes, nodes), (2, -1))
        values = psi(X, self.mu_a * X + W_a, self.mu_b * X + W_b)
        return float((shares * weights).ravel() @ values @ np.outer(weights, weights).ravel())

    def measures(self, rows: Triple, names: str, equation: str) -> Iterator[Measure]:
        """Each test function's mean over the rows, against its expectation."""
        for name, psi in TEST_FUNCTIONS.items():
            yield Measure(f"joint law of {names}: {name}", equation, self.expect(psi), psi(*rows).mean())


def law_of_iterates(method: PowerMethod, prior: Prior, t: float) -> JointLaw:
    """Of (x, v^1, sqrt(delta) v^t): (154), or (155) at t = inf."""
    root = np.sqrt(method.delta)
    cross = root * method.noise_covariance(1, t)
    covariance = np.array([[method.sigma(1) ** 2, cross], [cross, (root * method.sigma(t)) ** 2]])
    return JointLaw(prior, method.mu(1), root * method.mu(t), covariance)
