"""The law of the entries of x, learnt from v = mu x + N(0, tau): three Gaussians, fitted by EM."""

from math import log, pi
from typing import NamedTuple

import numpy as np

from ...model.prior import GAUSSIAN, Prior
from ...numerics.inputs import TINY, Array
from ..measure import View

ROUNDS = 40
CONVINCING = 15  # the log-likelihood that a mixture must gain; on Gaussian entries it gains about 2
PEAKED = np.array([[0.7, 0.2, 0.1], [0, 0, 0], [0, 1, 8]])  # weights, means and variances, as of a sparse x
SPREAD_SHARES = 0.1, 0.5, 0.9  # the quantiles of v at which a second search starts, as for a discrete x


class Mixture(NamedTuple):
    """Of v itself. Each array has shape (3, 1)."""

    weights: Array
    means: Array
    variances: Array
    log_likelihood: float = -np.inf


class LearntPrior(NamedTuple):
    prior: Prior
    mu: float


def learn_prior(view: View) -> LearntPrior:
    """The Gaussian prior, unless v clearly shows another."""
    v, tau, power = view.v, view.tau, view.power
    weights, means, variances = PEAKED[..., None]
    peaked = Mixture(weights, means, tau + power * variances)
    spread = Mixture(np.full((3, 1), 1 / 3), np.quantile(v, SPREAD_SHARES)[:, None], np.full((3, 1), tau))
    best = max((_fitted(each, v, tau) for each in (peaked, spread)), key=lambda each: each.log_likelihood)

    as_gaussian = -v.size / 2 * (log(2 * pi * power) + 1)
    if not view.clear or best.log_likelihood < as_gaussian + CONVINCING:
        return LearntPrior(GAUSSIAN, view.divisor)
    own = best.variances - tau
    mu2 = float(np.sum(best.weights * (best.means**2 + own)))
    return LearntPrior(Prior(best.weights, best.means, own), mu2**0.5)


def _fitted(mixture: Mixture, v: Array, tau: float) -> Mixture:
    """No component is narrower than the noise."""
    weights, means, variances, _ = mixture
    for _ in range(ROUNDS):
        shares = weights / np.sqrt(2 * pi * variances) * np.exp(-((v - means) ** 2) / (2 * variances)) + TINY
        density = shares.sum(axis=0)
        shares /= density
        counts = shares.sum(axis=1, keepdims=True)
        weights = counts / v.size
        means = (shares * v).sum(axis=1, keepdims=True) / counts
        variances = np.maximum((shares * (v - means) ** 2).sum(axis=1, keepdims=True) / counts, tau)
    return Mixture(weights, means, variances, float(np.log(density).sum()))
