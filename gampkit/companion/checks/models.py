"""The models on which the limits are checked, and the test functions for joint laws."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ...model.channels import LinkChannel
from ...model.inputs import Array
from ...model.prior import Prior, read_prior
from ...model.simulate import Data, simulate
from ...theory.limits import Prediction, predict
from ...theory.power_method import PowerMethod
from .rule import Measure

TEST_FUNCTIONS: dict[str, Callable] = {
    "x a b": lambda x, a, b: x * a * b,
    "tanh(a) tanh(b)": lambda x, a, b: np.tanh(a) * np.tanh(b),
    "cos(x + a - 2b)": lambda x, a, b: np.cos(x + a - 2 * b),
    "sqrt(1 + (a - b)^2)": lambda x, a, b: np.sqrt(1 + (a - b) ** 2),
}


@dataclass
class Model:
    """A link, noise and a prior. T_s is the optimal one clipped to [-1, 0.5]: the proof needs a bound."""

    link: str
    prior: str
    noise_std: float = 0.2
    delta: float = 3.0

    def __post_init__(self) -> None:
        self.channel, self.mixture = LinkChannel(self.link, self.noise_std), read_prior(self.prior)
        self._optimal = predict(self.channel, self.delta)
        if not (self._optimal.linear and self._optimal.spectral):
            raise ValueError(f"the proof needs both estimators to overlap with x, but here: {self._optimal}")

    def __str__(self) -> str:
        return f"{self.link}; {self.prior}"

    def t_spectral(self, y: Array) -> Array:
        return np.clip(self._optimal.t_spectral(y), -1, 0.5)

    def limit(self, delta: float | None = None) -> Prediction:
        return predict(self.channel, delta or self.delta, prior=self.prior, t_spectral=self.t_spectral)

    def power_method(self, scale: float = 1.0, sign: int = 1) -> PowerMethod:
        return PowerMethod(self.channel, self.delta, t_spectral=self.t_spectral, scale=scale, sign=sign)

    def simulate(
        self, d: int, rng: np.random.Generator, lazy: bool = True, delta: float | None = None
    ) -> Data:
        return simulate(self.channel, d=d, delta=delta or self.delta, prior=self.prior, rng=rng, lazy=lazy)


LINKS = "max(g, -0.4*g)", "where(abs(g) < 1.5, g, abs(g))"
# The first two, which between them have both links and both priors, are the ones that climb to d = 10^6.
MODELS = [
    (LINKS[0], "binary:0.3"),
    (LINKS[1], "gaussian"),
    (LINKS[0], "gaussian"),
    (LINKS[1], "binary:0.3"),
]


def expect(psi: Callable, prior: Prior, mu: tuple[float, float], covariance: Array) -> float:
    """E[psi(X, mu[0] X + W_a, mu[1] X + W_b)] for Gaussian noises of that covariance, by Gauss-Hermite."""
    nodes, weights = hermegauss(40)
    weights = weights / weights.sum()
    shares, means, variances = prior.components
    x = (means + np.sqrt(variances) * nodes).reshape(-1, 1)
    noise = np.linalg.cholesky(covariance) @ np.reshape(np.meshgrid(nodes, nodes), (2, -1))
    values = psi(x, mu[0] * x + noise[0], mu[1] * x + noise[1])
    return float((shares * weights).ravel() @ values @ np.outer(weights, weights).ravel())


def joint_law(
    equation: str, names: str, rows: tuple[Array, Array, Array], prior: Prior, mu: tuple, covariance: Array
) -> Iterator[Measure]:
    """Each test function's mean over the rows (x, a, b), against its expectation."""
    for name, psi in TEST_FUNCTIONS.items():
        yield Measure(
            f"joint law of {names}: {name}", equation, expect(psi, prior, mu, covariance), psi(*rows).mean()
        )


def scaled_pair(method: PowerMethod, t: float) -> tuple[tuple[float, float], Array]:
    """The means and the noise covariance of (v^1, sqrt(delta) v^t) in (154) and (155)."""
    root = np.sqrt(method.delta)
    cross = root * method.noise_covariance(1, t)
    covariance = np.array([[method.sigma(1) ** 2, cross], [cross, (root * method.sigma(t)) ** 2]])
    return (method.mu(1), root * method.mu(t)), covariance
