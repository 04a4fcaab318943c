"""GAMP as a power method, (66) to (75): its f and g, its state evolution, and the fixed point of Lemma 4."""

from typing import Any

import numpy as np

from ..model.channels import Channel
from ..model.inputs import Array, positive
from .limits import predict
from .preprocessing import Choice, prepare


class PowerMethod:
    """The choice of f and g for which v^1 is the linear estimator and v^t tends to the spectral one.

    Z = scale Z_s/(lambda* - Z_s) is (82), which meets (92) at scale 1. `sign=-1` starts from -T_L.
    Run it as `gamp(A, y, steps=..., **method.options)`.
    """

    def __init__(
        self,
        channel: Channel,
        delta: float,
        *,
        t_linear: Choice = "optimal",
        t_spectral: Choice = "optimal",
        floor: float | None = None,
        scale: float = 1.0,
        sign: int = 1,
    ) -> None:
        self.limit = limit = predict(channel, delta, t_linear=t_linear, t_spectral=t_spectral, floor=floor)
        if not limit.linear:
            raise ValueError("the power method starts from the linear estimator, whose overlap here is 0")
        if not limit.spectral:
            raise ValueError(f"delta = {delta} is not above the spectral threshold, so there is no lambda*")
        self.delta, self.scale, self.sign = limit.delta, positive("scale", scale), np.sign(sign)
        y, p, m1, m2 = prepare(channel, t_linear, t_spectral, floor)[1][:4]
        self.table = p, m1, m2, *self.weights(y)
        z_l, z = self.table[3:]
        self.mean_z, self.mean_z2, self.mean_z2g2 = p @ z, p @ z**2, p @ (z**2 * m2)
        self.mean_zl_z_g, self.drift = p @ (z_l * z * m1), p @ (z * (m2 - 1))  # the latter is Delta
        self._states = [(p @ (z_l * m1), p @ z_l**2 / delta)]  # (75)

    def weights(self, y: Array) -> tuple[Array, Array]:
        """T_L(y) and T(y), the diagonals of Z_L and Z."""
        z_l, z_s, _ = self.limit.preprocess(y)
        return self.sign * z_l, self.scale * z_s / (self.limit.lambda_star - z_s)

    def f(self, t: int, v: Array) -> Array:
        """(68)."""
        return v / self.beta(t)

    def g(self, t: int, u: Array, y: Array) -> Array:
        """(66) and (68)."""
        z_l, z = self.weights(y)
        return np.sqrt(self.delta) * u * z if t else z_l / np.sqrt(self.delta)

    def b(self, t: int) -> float:
        """(69)."""
        return 1 / (self.delta * self.beta(t))

    def c(self, t: int) -> float:
        """The limit of c_t in (69), which (71) uses in its place."""
        return np.sqrt(self.delta) * self.mean_z

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that make `gamp` run (70) and (71)."""
        return {"f": self.f, "g": self.g, "b": self.b, "c": self.c, "u0": 1 / self.delta}

    def state(self, t: float) -> tuple[float, float]:
        """mu_{V,t} and sigma_{V,t}^2 by (73). At t = inf, the fixed point of Lemma 4, by (89) and (90)."""
        if t == np.inf:
            beta2 = self.delta * self.drift**2
            total = beta2 + self.mean_z2g2 - self.mean_z2
            mu = np.sqrt(beta2 * (beta2 - self.mean_z2) / total)
            return self.sign * mu, beta2 * self.mean_z2g2 / total
        while len(self._states) < t:
            mu, sigma2 = self._states[-1]
            beta2 = mu**2 + sigma2
            noise = (mu**2 * self.mean_z2g2 + sigma2 * self.mean_z2) / beta2
            self._states.append((np.sqrt(self.delta / beta2) * mu * self.drift, noise))
        return self._states[int(t) - 1]

    def mu(self, t: float) -> float:
        return self.state(t)[0]

    def sigma(self, t: float) -> float:
        return np.sqrt(self.state(t)[1])

    def beta(self, t: float) -> float:
        """(74)."""
        return np.hypot(self.mu(t), self.sigma(t))

    def noise_covariance(self, r: int, t: float) -> float:
        """K(r, t), between the noises of v^r and v^t, for r <= t."""
        if t == 1:
            return self.state(1)[1]
        mu, beta = self.mu(t - 1), self.beta(t - 1)
        if r == 1:
            return mu * self.mean_zl_z_g / (np.sqrt(self.delta) * beta)
        earlier = self.noise_covariance(r - 1, t - 1)
        return (self.mu(r - 1) * mu * self.mean_z2g2 + earlier * self.mean_z2) / (self.beta(r - 1) * beta)

    def inner(self, r: int, t: float) -> float:
        """C(r, t), the limit of <v^r, v^t>/d, for r <= t."""
        return self.mu(r) * self.mu(t) + self.noise_covariance(r, t)

    def noise_correlation(self, t: float) -> float:
        """E[W_{V,1} W_{V,t}]: (156), or (157) at t = inf."""
        return self.noise_covariance(1, t) / (self.sigma(1) * self.sigma(t))
