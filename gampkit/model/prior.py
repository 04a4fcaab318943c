"""The law of the signal's entries, and its posterior in Gaussian noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .inputs import Array, number, vector
from .quadrature import gauss_panels, mix


@dataclass(frozen=True, init=False)
class Prior:
    """A mixture of Gaussians, scaled to E[X^2] = 1. A variance of 0 is a point mass."""

    weights: tuple[float, ...]
    means: tuple[float, ...]
    variances: tuple[float, ...]

    def __init__(self, weights: Any, means: Any, variances: Any) -> None:
        w, m, v = vector("weights", weights), vector("means", means), vector("variances", variances)
        if not w.size == m.size == v.size:
            raise ValueError(f"weights, means and variances differ in length: {w.size}, {m.size}, {v.size}")
        if w.min() < 0 or v.min() < 0:
            raise ValueError("a prior's weights and variances must not be negative")
        if w @ (m**2 + v) == 0:
            raise ValueError("the prior's weights, or all its values, are all zero")
        w, m, v = w[w > 0] / w.sum(), m[w > 0], v[w > 0]
        power = w @ (m**2 + v)
        for name, values in ("weights", w), ("means", m / np.sqrt(power)), ("variances", v / power):
            object.__setattr__(self, name, tuple(values.tolist()))

    @classmethod
    def gaussian(cls) -> "Prior":
        """X ~ N(0, 1)."""
        return cls([1], [0], [1])

    @classmethod
    def binary(cls, p: float = 0.5) -> "Prior":
        """X = +1 with probability p, and -1 otherwise."""
        if not 0 < number("p", p) < 1:
            raise ValueError(f"p must lie strictly between 0 and 1, not {p}")
        return cls([p, 1 - p], [1, -1], [0, 0])

    @classmethod
    def sparse(cls, density: float) -> "Prior":
        """X is Gaussian with probability `density`, and 0 otherwise."""
        if not 0 < number("density", density) <= 1:
            raise ValueError(f"density must lie in (0, 1], not {density}")
        return cls([density, 1 - density], [0, 0], [1, 0])

    @property
    def components(self) -> Array:
        """Weights, means and variances, each as a column."""
        return np.array([self.weights, self.means, self.variances])[:, :, None]

    @property
    def symmetric(self) -> bool:
        """Whether X and -X have one law."""
        v = np.linspace(0.1, 6, 30)
        return bool(np.allclose(self.posterior(v, 2, 1)[0], self.posterior(-v, 2, 1)[0], rtol=0, atol=1e-9))

    def sample(self, d: int, rng: np.random.Generator) -> Array:
        """d independent entries, rescaled to |x|^2 = d."""
        w, m, v = self.components[:, :, 0]
        for _ in range(1000):
            k = rng.choice(w.size, d, p=w)
            x = m[k] + np.sqrt(v[k]) * rng.standard_normal(d)
            if x.any():
                return x / np.sqrt(np.mean(x * x))
        raise ValueError(f"the prior is so sparse that a signal of d = {d} entries is all zero")

    def posterior(self, v: Array, mu: float, sigma2: float) -> tuple[Array, Array, Array]:
        """For V = mu X + N(0, sigma2): the log density of V at v, E[X | V = v] and Var[X | V = v]."""
        w, m, s = self.components
        total = mu**2 * s + sigma2
        miss = v - mu * m
        log_mass = np.log(w / np.sqrt(2 * np.pi * total)) - miss**2 / (2 * total)
        return mix(log_mass, m + mu * s / total * miss, s * sigma2 / total)

    def breaks(self, mu: float, sigma2: float) -> Array:
        """Ends of panels on which the law of V is smooth."""
        _, m, s = self.components
        return np.unique(mu * m + np.sqrt(mu**2 * s + sigma2) * np.linspace(-10, 10, 31))

    def mmse(self, snr: float) -> float:
        """E[Var[X | V]] for V = sqrt(snr) X + N(0, 1)."""
        breaks = self.breaks(np.sqrt(snr), 1)
        v, weights = gauss_panels(breaks[:-1], breaks[1:], 10)
        log_density, _, variance = self.posterior(v.ravel(), np.sqrt(snr), 1)
        return min(float(weights.ravel() @ (np.exp(log_density) * variance)), 1.0)


GAUSSIAN = Prior.gaussian()


def read_prior(prior: "Prior | str | None") -> Prior:
    """A Prior from itself, from None (Gaussian), or from `gaussian`, `binary:0.3` or `sparse:0.1`."""
    if prior is None or isinstance(prior, Prior):
        return prior or GAUSSIAN
    name, _, value = str(prior).lower().replace(" ", "").partition(":")
    try:
        makers: dict = {"gaussian": Prior.gaussian, "binary": Prior.binary, "sparse": Prior.sparse}
        return makers[name](*([float(value)] if value else []))
    except (KeyError, TypeError, ValueError) as error:
        cause = f": {error}" if isinstance(error, ValueError) else ""
        raise ValueError(
            f"prior must be like gaussian, binary:0.3 or sparse:0.1, not {prior!r}{cause}"
        ) from None
