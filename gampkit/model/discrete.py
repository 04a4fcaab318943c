"""Channels whose y is a label or a count."""

from collections.abc import Callable

import numpy as np
from scipy import special

from ..numerics.inputs import TINY, Array
from .channel import G_GRID, BuiltInChannel, breaks_around
from .posterior import Accuracy

ROUNDING = 1e-12  # a link may leave its range by this much
UNLIKELY = 1e-15  # a label's window ends where its probability is this share of the best
LEAST_MEAN = 1e-280  # of a count; it can still be divided by a count, and its inverse multiplied by one
STIRLING_FROM = 1e3  # counts above this lose digits in y log y - log y!, and Stirling's series is exact
ROOT_STD = 0.6  # the square root of a count has a deviation of 1/2, or a little more


class BernoulliChannel(BuiltInChannel):
    """Labels: y is 1 with probability link(G), and 0 otherwise.

    Parameters
    ----------
    link : str or callable
        The probability of the label 1, as a function of G, the inner product of a row of A with the signal.

    Examples
    --------
    >>> logistic = gk.BernoulliChannel("sigmoid(2*g)")
    >>> round(gk.predict(logistic, delta=4).linear, 3)
    0.771
    """

    support = "labels"

    def __init__(self, link: str | Callable) -> None:
        super().__init__(link)
        low, high = self.link.low, self.link.high
        if low < -ROUNDING or high > 1 + ROUNDING:
            raise ValueError(f"the link must be a probability, in [0, 1], but spans [{low:.3g}, {high:.3g}]")

    def draw(self, values: Array, rng: np.random.Generator) -> Array:
        return 1.0 * (rng.random(values.shape) < values)

    def log_likelihood(self, y: Array, values: Array) -> Array:
        return np.log(np.maximum((2 * y - 1) * values + (1 - y), TINY))

    def _levels(self, y: Array, accuracy: Accuracy) -> Array:
        best = self.link.nearest(y)
        low = np.where(y == 1, UNLIKELY * best, -np.inf)
        high = np.where(y == 1, np.inf, 1 - UNLIKELY * (1 - best))
        return np.array([np.minimum(low, best), np.maximum(high, best)])

    def _breaks(self) -> Array:
        return np.array([0.0, 1.0])


class PoissonChannel(BuiltInChannel):
    """Counts: y is Poisson, with mean link(G).

    Parameters
    ----------
    link : str or callable
        The mean count, as a function of G, the inner product of a row of A with the signal.

    Examples
    --------
    >>> photons = gk.PoissonChannel("10*g^2")
    >>> round(gk.spectral_threshold(photons), 2)
    0.53
    """

    support = "counts"

    def __init__(self, link: str | Callable) -> None:
        super().__init__(link)
        if self.link.low < -ROUNDING:
            raise ValueError(f"the link is a mean count, so not negative, but is {self.link.low:.3g}")

    def draw(self, values: Array, rng: np.random.Generator) -> Array:
        return 1.0 * rng.poisson(np.maximum(values, 0))

    def log_likelihood(self, y: Array, values: Array) -> Array:
        """Its value where the mean is y, plus the fall from there. Neither part cancels at large counts."""
        mean, base = np.clip(values, LEAST_MEAN, 1 / LEAST_MEAN), np.maximum(y, 1)
        stirling = -np.log(2 * np.pi * base) / 2 - 1 / (12 * base)
        at_peak = np.where(y > STIRLING_FROM, stirling, y * np.log(base) - y - special.gammaln(y + 1))
        ratio = mean / base
        return at_peak + y * (np.log(ratio) - (ratio - 1)) - mean * (y == 0)

    def _levels(self, y: Array, accuracy: Accuracy) -> Array:
        nearest, reach = self.link.nearest(y), accuracy.reach
        root = np.sqrt(np.maximum(nearest, 0))
        low = np.where(root > reach / 2, (root - reach / 2) ** 2, -np.inf)
        return np.array([np.minimum(low, nearest), nearest + reach * root + accuracy.drop])

    def _breaks(self) -> Array:
        means = np.r_[self.link.ranges.ravel(), self.link(G_GRID)].clip(min=0)
        return np.r_[0, breaks_around(np.sqrt(means), ROOT_STD).clip(min=0) ** 2]
