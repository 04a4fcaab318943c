"""The law of the signal's entries, and its posterior in Gaussian noise."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..numerics.inputs import Array, number, vector
from ..numerics.quadrature import Moments, gauss, mix, on_panels

PANEL_ENDS = np.linspace(-10, 10, 31)  # in deviations of each component: nothing is left beyond
PANEL_ORDER = 10  # enough for the posterior's switch from one component to the next
REDRAWS = 1000  # of a signal that came out all zero
SYMMETRY_POINTS, SYMMETRY_SLACK = np.linspace(0.1, 6, 30), 1e-9  # where, and how closely, to compare


class Components(NamedTuple):
    """The Gaussians of a mixture. Each field has shape (components, 1), to broadcast over a vector."""

    weights: Array
    means: Array
    variances: Array


class Prior:
    """The law of each entry of the signal: a mixture of Gaussians, which is scaled to mean square 1.

    Wherever a prior is asked for, text will do: "gaussian", "binary:0.3" or "sparse:0.1".

    Parameters
    ----------
    weights, means, variances : sequences of one length
        One entry for each Gaussian. A variance of 0 is a point mass.

    Attributes
    ----------
    weights, means, variances : tuple of float
        As given, after scaling.

    Examples
    --------
    >>> gk.Prior(weights=[3, 1], means=[0, 1], variances=[0, 0])  # a quarter of the entries are on
    Prior(weights=(0.75, 0.25), means=(0.0, 2.0), variances=(0.0, 0.0))
    """

    def __init__(self, weights: Any, means: Any, variances: Any) -> None:
        w, m, v = vector("weights", weights), vector("means", means), vector("variances", variances)
        if not w.size == m.size == v.size:
            raise ValueError(f"weights, means and variances differ in length: {w.size}, {m.size}, {v.size}")
        if w.min() < 0 or v.min() < 0:
            raise ValueError("a prior's weights and variances must not be negative")
        if w @ (m**2 + v) == 0:
            raise ValueError("the prior's weights, or all its values, are all zero")
        w = w / w.sum()
        power = w @ (m**2 + v)
        table = np.array([w, m / np.sqrt(power), v / power])[:, w > 0, None]
        table.flags.writeable = False
        self._components = Components(*table)

    @classmethod
    def gaussian(cls) -> "Prior":
        """Standard normal entries. This is the default, and suits a signal of which nothing is known.

        Examples
        --------
        >>> gk.Prior.gaussian()
        Prior(weights=(1.0,), means=(0.0,), variances=(1.0,))
        """
        return cls([1], [0], [1])

    @classmethod
    def binary(cls, p: float = 0.5) -> "Prior":
        """Entries of +1 and -1.

        Parameters
        ----------
        p : float, default 0.5
            The probability of +1.

        Examples
        --------
        >>> gk.Prior.binary(0.25).weights
        (0.25, 0.75)
        """
        if not 0 < number("p", p) < 1:
            raise ValueError(f"p must lie strictly between 0 and 1, not {p}")
        return cls([p, 1 - p], [1, -1], [0, 0])

    @classmethod
    def sparse(cls, density: float) -> "Prior":
        """Entries that are Gaussian or else zero.

        Parameters
        ----------
        density : float
            The share of the entries that are not zero.

        Examples
        --------
        >>> gk.Prior.sparse(0.25).variances
        (4.0, 0.0)
        """
        if not 0 < number("density", density) <= 1:
            raise ValueError(f"density must lie in (0, 1], not {density}")
        return cls([density, 1 - density], [0, 0], [1, 0])

    @property
    def components(self) -> Components:
        return self._components

    @property
    def weights(self) -> tuple[float, ...]:
        return tuple(self.components.weights.ravel().tolist())

    @property
    def means(self) -> tuple[float, ...]:
        return tuple(self.components.means.ravel().tolist())

    @property
    def variances(self) -> tuple[float, ...]:
        return tuple(self.components.variances.ravel().tolist())

    def __str__(self) -> str:
        """As a user would type it, where that can be done."""
        if self.is_gaussian:
            return "gaussian"
        if self.means == (0, 0) and self.variances[1] == 0:
            return f"sparse:{self.weights[0]:g}"
        if self.discrete and len(self.means) == 2 and self.means[0] == -self.means[1] > 0:
            return f"binary:{self.weights[0]:g}"
        return repr(self)

    def __repr__(self) -> str:
        return f"Prior(weights={self.weights}, means={self.means}, variances={self.variances})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prior) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def mean(self) -> float:
        return float(np.dot(self.weights, self.means))

    @property
    def fourth_moment(self) -> float:
        weights, means, variances = self.components
        return float(np.sum(weights * (means**4 + 6 * means**2 * variances + 3 * variances**2)))

    @property
    def is_gaussian(self) -> bool:
        return self.means == (0,)

    @property
    def discrete(self) -> bool:
        return not any(self.variances)

    @cached_property
    def symmetric(self) -> bool:
        """Whether X and -X have one law."""
        right, left = (self.posterior(side * SYMMETRY_POINTS, mu=2, sigma2=1).log_mass for side in (1, -1))
        return bool(np.allclose(right, left, rtol=0, atol=SYMMETRY_SLACK))

    def sample(self, d: int, rng: np.random.Generator) -> Array:
        """Independent entries, shape (d,), rescaled to |x|^2 = d."""
        weights, means, variances = (column.ravel() for column in self.components)
        for _ in range(REDRAWS):
            k = rng.choice(weights.size, d, p=weights)
            x = means[k] + np.sqrt(variances[k]) * self._normals(d, rng)
            if x.any():
                return x / np.sqrt(np.mean(np.abs(x) ** 2))
        raise ValueError(f"the prior is so sparse that a signal of d = {d} entries is all zero")

    def _normals(self, d: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal(d)

    def posterior(self, v: Array, mu: float, sigma2: float) -> Moments:
        """For V = mu X + N(0, sigma2), at v of shape (k,): the log density of V, E[X | V] and Var[X | V]."""
        weights, means, variances = self.components
        total = mu**2 * variances + sigma2
        miss = v - mu * means
        log_mass = np.log(weights / np.sqrt(2 * np.pi * total)) - miss**2 / (2 * total)
        return mix(Moments(log_mass, means + mu * variances / total * miss, variances * sigma2 / total))

    def breaks(self, mu: float, sigma2: float) -> Array:
        """Ends of panels, shape (k,), on which the law of V = mu X + N(0, sigma2) is smooth."""
        _, means, variances = self.components
        return np.unique(mu * means + np.sqrt(mu**2 * variances + sigma2) * PANEL_ENDS)

    def mmse(self, snr: float) -> float:
        """The least mean squared error of X from V = sqrt(snr) X + N(0, 1), which is E[Var[X | V]]."""
        breaks = self.breaks(np.sqrt(snr), 1)
        v, weights = on_panels(gauss(PANEL_ORDER), breaks[:-1], breaks[1:])
        given_v = self.posterior(v.ravel(), np.sqrt(snr), 1)
        return min(float(weights.ravel() @ (np.exp(given_v.log_mass) * given_v.variance)), 1.0)


GAUSSIAN = Prior.gaussian()
_NAMED: dict[str, Callable[..., Prior]] = {
    "gaussian": Prior.gaussian,
    "binary": Prior.binary,
    "sparse": Prior.sparse,
}


def read_prior(prior: Prior | str | None) -> Prior:
    """A Prior from itself, from None (Gaussian), or from `gaussian`, `binary:0.3` or `sparse:0.1`."""
    if prior is None or isinstance(prior, Prior):
        return prior or GAUSSIAN
    name, _, value = str(prior).lower().replace(" ", "").partition(":")
    try:
        return _NAMED[name](float(value)) if value else _NAMED[name]()
    except (KeyError, TypeError, ValueError) as error:
        cause = f": {error}" if isinstance(error, ValueError) else ""
        raise ValueError(
            f"prior must be like gaussian, binary:0.3 or sparse:0.1, not {prior!r}{cause}"
        ) from None
