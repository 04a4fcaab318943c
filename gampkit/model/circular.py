"""A prior for complex entries, whose phases are uniform. This goes beyond the paper."""

import numpy as np

from ..numerics.inputs import Array
from ..numerics.pairs import from_pairs, resized, sizes
from ..numerics.quadrature import Moments, gauss, mix, on_panels
from .prior import PANEL_ORDER, Prior


class CircularPrior(Prior):
    """A mixture of complex Gaussians with mean 0. Its `posterior` takes and gives pairs of reals."""

    symmetric = True

    def __init__(self, prior: Prior) -> None:
        if any(prior.means):
            raise ValueError(
                f"the prior {prior} has a component whose mean is not 0. On a complex design the phase of x "
                "cannot be seen, so the prior must be circular, such as gaussian or sparse:0.1"
            )
        self._components = prior.components

    def posterior(self, v: Array, mu: float, sigma2: float) -> Moments:
        """For v of shape (2 k,). Both parts of an entry get half of its log density, and its variance."""
        if self.is_gaussian:  # then the two parts of an entry are independent
            return super().posterior(v, mu, sigma2)
        weights, _, variances = self.components
        total, size = mu**2 * variances + sigma2, sizes(v)
        log_mass = np.log(weights / (2 * np.pi * total)) - size**2 / total
        along = mix(Moments(log_mass, mu * variances / total * size, variances * sigma2 / total))
        return Moments(
            np.repeat(along.log_mass / 2, 2), resized(v, size, along.mean), np.repeat(along.variance, 2)
        )

    def mmse(self, snr: float) -> float:
        breaks = np.unique(self.breaks(np.sqrt(snr), 1).clip(min=0) / np.sqrt(2))
        size, weights = (each.ravel() for each in on_panels(gauss(PANEL_ORDER), breaks[:-1], breaks[1:]))
        given = self.posterior(np.repeat(size, 2), np.sqrt(snr), 1)  # the pair (s, s) has the size s
        density = 4 * np.pi * size * np.exp(2 * given.log_mass[::2])
        return min(float(weights @ (density * given.variance[::2])), 1.0)

    def _normals(self, d: int, rng: np.random.Generator) -> Array:
        return from_pairs(rng.standard_normal(2 * d))
