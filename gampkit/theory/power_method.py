"""GAMP as a power method, Section 5.3: the idea of the proof of Theorem 1.

State evolution describes iterates, but xs is an eigenvector. So the paper chooses f and g such that v^1 is
the linear estimator and v^t tends to the spectral one. State evolution then gives the law of both at once.
With the methods f, g, b and c below, and Z = T(y) for some function T, the loop of `algorithms/gamp.py` is

    u^0 = 1/delta        v^1 = A^T Z_L/delta                                            (70)
    u^t = (A v^t - Z u^(t-1))/(sqrt(delta) beta_t),  with Z_L in place of Z at t = 1    (71)
    v^(t+1) = A^T Z u^t - sqrt(delta) E[Z] v^t/beta_t

By (55), this is a power method for M_n = A^T Z (Z + delta E[Z (G^2 - 1)])^-1 A. Take the Z of
`theory/spectral.py`, Z_s/(lambda* - Z_s). Then psi = phi there is (92), so M_n = D/lambda*, which is the
"scaled version" of D in Section 5.3. Its top eigenvector is xs.

`gk.PowerMethod` is the class below with that T, and `gk.gamp(A, y, steps=..., **method.options)` runs it.
"""

from abc import ABC, abstractmethod
from math import inf, sqrt
from typing import NamedTuple

from ..numerics.inputs import Array
from .law import Law


class Diagonals(NamedTuple):
    """The paper's matrices Z_L and Z, at some y and in their shape."""

    z_l: Array  # T_L(y)
    z: Array  # T(y)


class StateOfV(NamedTuple):
    """V = mu X + sigma W, as in (52). By (72), U has the same mu and sigma, over sqrt(delta) beta."""

    mu: float
    sigma2: float

    @property
    def beta(self) -> float:
        """(74): the root mean square of V."""
        return sqrt(self.mu**2 + self.sigma2)


class PowerIteration(ABC):
    """The functions f and g, and their state evolution, for any T."""

    def __init__(self, law: Law, delta: float) -> None:
        self.law, self.delta = law, delta
        E, G, G2 = law.E, law.m1, law.m2
        Z_L, Z = self.diagonals(law.y)

        self.E_Z = E(Z)
        self.E_Z2 = E(Z**2)
        self.E_Z2G2 = E(Z**2 * G2)
        self.E_ZLZG = E(Z_L * Z * G)
        self.drift = E(Z * G2) - E(Z)  # E[Z (G^2 - 1)], which (92) sets to 1/delta
        self.first = StateOfV(mu=E(Z_L * G), sigma2=E(Z_L**2) / delta)  # (75)

    @abstractmethod
    def diagonals(self, y: Array) -> Diagonals:
        """T_L(y) and T(y)."""

    # The choice of f and g that turns (48) into (71).

    def f(self, t: int, v: Array) -> Array:
        """(68)."""
        return v / self.beta(t)

    def g(self, t: int, u: Array, y: Array) -> Array:
        """(66) at t = 0, and (68) from then on."""
        Z_L, Z = self.diagonals(y)
        if t == 0:
            return Z_L / sqrt(self.delta)
        return sqrt(self.delta) * u * Z

    def b(self, t: int) -> float:
        """(69). The slope of this f is the same at every v, so b_t needs only t."""
        return 1 / (self.delta * self.beta(t))

    def c(self, t: int) -> float:
        """The limit of c_t in (69), which (71) uses in its place."""
        return sqrt(self.delta) * self.E_Z

    # Its state evolution.

    def next_state(self, V: StateOfV) -> StateOfV:
        """(73)."""
        mu = sqrt(self.delta) * V.mu / V.beta * self.drift
        sigma2 = (V.mu**2 * self.E_Z2G2 + V.sigma2 * self.E_Z2) / V.beta**2
        return StateOfV(mu, sigma2)

    def fixed_point(self) -> StateOfV:
        """Lemma 4*: where (73) ends. (89) and (90) give mu/beta, which is +-rho_s, and sigma/beta.

        It needs drift > 0 and delta drift^2 > E[Z^2], which hold above the spectral threshold.
        """
        beta2 = self.delta * self.drift**2  # as after (54)
        denominator = beta2 + self.E_Z2G2 - self.E_Z2
        mu = sqrt(beta2 * (beta2 - self.E_Z2) / denominator)
        return StateOfV(mu if self.first.mu > 0 else -mu, sigma2=beta2 * self.E_Z2G2 / denominator)

    def state(self, t: float) -> StateOfV:
        """mu_{V,t} and sigma_{V,t}^2, for t = 1, 2, ... or inf."""
        if t == inf:
            return self.fixed_point()
        V = self.first
        for _ in range(1, int(t)):
            V = self.next_state(V)
        return V

    def mu(self, t: float) -> float:
        """The size of the signal in v^t."""
        return self.state(t).mu

    def sigma(self, t: float) -> float:
        """The size of the noise in v^t."""
        return sqrt(self.state(t).sigma2)

    def beta(self, t: float) -> float:
        """The root mean square of v^t."""
        return self.state(t).beta

    # The joint law of two iterates. That of v^1 and v^inf is Theorem 1.

    def noise_covariance(self, r: int, t: float) -> float:
        """Between the noises of v^r and v^t, for r <= t. It is E[g_{r-1} g_{t-1}], as sigma^2 is E[g^2]."""
        if t == 1:
            return self.first.sigma2
        before_t = self.state(t - 1)
        if r == 1:
            return before_t.mu * self.E_ZLZG / (sqrt(self.delta) * before_t.beta)
        before_r = self.state(r - 1)
        signals = before_r.mu * before_t.mu * self.E_Z2G2
        noises = self.noise_covariance(r - 1, t - 1) * self.E_Z2
        return (signals + noises) / (before_r.beta * before_t.beta)

    def noise_correlation(self, t: float) -> float:
        """E[W_{V,1} W_{V,t}]: (156), or (157) at t = inf."""
        return self.noise_covariance(1, t) / (self.sigma(1) * self.sigma(t))

    def inner(self, r: int, t: float) -> float:
        """The limit of <v^r, v^t>/d, for r <= t. inner(1, inf)/(beta(1) beta(inf)) is q."""
        return self.mu(r) * self.mu(t) + self.noise_covariance(r, t)
