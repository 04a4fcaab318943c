"""Theorem 1: the limits of the linear and spectral estimators, and of their combinations."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ..model.channels import Channel
from ..model.inputs import Array, positive, real
from ..model.prior import Prior, read_prior
from .preprocessing import Choice, Preprocessing, Table, prepare

ESTIMATORS = ("linear", "spectral", "combined", "bayes")
UP_TO_SIGN = "x is known only up to sign: the link is even and the prior symmetric"


@dataclass(frozen=True, repr=False)
class Prediction:
    """Limits as d -> inf at one delta. `linear`, `spectral`, `combined` and `bayes` are overlaps with x."""

    delta: float
    linear: float
    spectral: float
    combined: float
    bayes: float
    q: float  # the cosine between xL and xs
    weights: tuple[float, float]  # of xL and xs in the best combination
    linear_norm: float  # n_L
    lambda_star: float  # NaN below the spectral threshold, where there is none
    top_eigenvalue: float
    bulk_edge: float
    prior: Prior
    rule: Preprocessing = field(compare=False)
    tuning: tuple[float, float]  # T_L is the rule's own, times c1 + c2/(1 - T_s/lambda*)

    @property
    def theta(self) -> float:
        """theta*, the best weight of xL in theta xL + xs; inf where only xL helps."""
        return self.weights[0] / self.weights[1] if self.weights[1] else np.inf

    @property
    def up_to_sign(self) -> bool:
        """Whether x and -x cannot be told apart."""
        return self.rule.even and self.prior.symmetric

    @property
    def exists(self) -> tuple[bool, bool]:
        """Whether there is a linear estimator, and a spectral one. One that is missing is a zero vector."""
        return self.linear_norm > 0, bool(self.top_eigenvalue or self.bulk_edge)

    def overlap_at(self, theta: Any) -> Array:
        """The overlap of theta xL + xs."""
        theta = real("theta", theta)
        square = theta**2 * self.exists[0] + self.exists[1] + 2 * theta * self.q
        return (theta * self.linear + self.spectral) / np.sqrt(np.maximum(square, 1e-300))

    def preprocess(self, y: Any) -> tuple[Array, Array, Array]:
        """T_L(y), T_s(y) and m1(y)."""
        y = real("y", y).astype(float, copy=False)
        m1, m2 = self.rule.moments(y)
        z_l, z_s = self.rule(y, m1, m2)
        return _tune(z_l, z_s, self.tuning, self.lambda_star), z_s, m1

    def t_linear(self, y: Any) -> Array:
        """The T_L that these limits are for."""
        return self.preprocess(y)[0]

    def t_spectral(self, y: Any) -> Array:
        """The T_s that these limits are for."""
        return self.preprocess(y)[1]

    def __repr__(self) -> str:
        overlaps = ", ".join(f"{name} {getattr(self, name):.4f}" for name in ESTIMATORS)
        lines = [
            f"Prediction for {self.rule.channel} at delta = {self.delta:g}",
            f"overlaps: {overlaps}",
            f"q = {self.q:.4f}, theta* = {self.theta:.4f}",
            f"top eigenvalue {self.top_eigenvalue:.4f}, bulk edge {self.bulk_edge:.4f}",
        ]
        return "\n  ".join(lines + [UP_TO_SIGN] * self.up_to_sign)


def predict(
    channel: Channel,
    delta: float,
    *,
    prior: Prior | str | None = None,
    t_linear: Choice = "optimal",
    t_spectral: Choice = "optimal",
    floor: float | None = None,
) -> Prediction:
    """What Theorem 1 says at delta = n/d.

    `t_linear` and `t_spectral` are "optimal", text in y, or a callable. `t_linear="joint"` is the best T_L
    beside the spectral estimator. `floor` clips T_s from below.
    """
    delta, prior = positive("delta", delta), read_prior(prior)
    rule, table = prepare(channel, t_linear, t_spectral, floor)
    p, m1 = table.p, table.m1
    lambda_star, rho_s, top, edge = _spectrum(table, delta)
    gain = 1 / (1 - table.z_s / lambda_star) if rho_s else np.zeros(p.size)

    tuning = _joint_tuning(table, delta, rho_s, gain) if rule.joint and rho_s else (1.0, 0.0)
    z_l = _tune(table.z_l, table.z_s, tuning, lambda_star)
    if p @ (z_l * m1) < 0:
        z_l, tuning = -z_l, (-tuning[0], -tuning[1])
    mean = float(p @ (z_l * m1))
    norm = float(np.sqrt(mean**2 + p @ z_l**2 / delta))
    rho_l, q = (mean / norm, rho_s * float(p @ (z_l * m1 * gain)) / norm) if norm else (0.0, 0.0)

    weights = (rho_l - q * rho_s, rho_s - q * rho_l) if rho_l or rho_s else (0.0, 1.0)
    rho2 = min((weights[0] * rho_l + weights[1] * rho_s) / (1 - q * q), 1 - 1e-16)
    m = 1 - prior.mmse(rho2 / (1 - rho2)) if rho2 else float(np.dot(prior.weights, prior.means)) ** 2
    overlaps = rho_l, rho_s, rho2**0.5, m**0.5
    return Prediction(delta, *overlaps, q, weights, norm, lambda_star, top, edge, prior, rule, tuning)


def spectral_threshold(
    channel: Channel, *, t_spectral: Choice = "optimal", floor: float | None = None
) -> float:
    """The delta above which the spectral estimator has a positive overlap; inf if there is none."""
    table = prepare(channel, "optimal", t_spectral, floor)[1]
    if table.tau <= 0:
        return np.inf

    def margin(lam: float) -> float:  # phi > psi at lambda_bar = lam, whose delta is 1/E[Z^2]
        return _signal(table, lam) / _noise(table, lam) - 1

    grid = table.tau * (1 + np.geomspace(1e-12, 1e8, 200))
    short = [index for index, lam in enumerate(grid) if margin(lam) <= 0]
    if short and short[-1] == grid.size - 1:
        return np.inf
    return 1 / _signal(table, _root(margin, *grid[short[-1] :][:2]) if short else grid[0])


def _signal(table: Table, lam: float) -> float:
    """E[Z (G^2 - 1)] for Z = Z_s/(lam - Z_s). phi = psi where this is 1/delta."""
    return float(table.p @ (table.z_s / (lam - table.z_s) * (table.m2 - 1)))


def _noise(table: Table, lam: float) -> float:
    """E[Z^2]. The derivative of psi is 1/delta less this."""
    return float(table.p @ (table.z_s / (lam - table.z_s)) ** 2)


def _root(function: Any, lo: float, hi: float) -> float:
    return brentq(function, lo, hi, xtol=1e-15 * lo, rtol=1e-15, maxiter=500)


def _spectrum(table: Table, delta: float) -> tuple[float, float, float, float]:
    """lambda*, rho_s, and the limits of the top two eigenvalues of D = A^T diag(T_s(y)) A."""
    if table.tau <= 0:
        return np.nan, 0.0, 0.0, 0.0
    p, z_s = table.p, table.z_s

    def falls_to(moment: Any, lo: float) -> float:
        """The lambda above lo at which the moment falls to 1/delta; lo if it is below already."""
        hi = lo
        while moment(table, hi) > 1 / delta:
            lo, hi = hi, 4 * hi
        return _root(lambda lam: 1 / delta - moment(table, lam), lo, hi) if hi > lo else lo

    def eigenvalue(lam: float) -> float:  # delta psi
        return float(lam * (1 + delta * p @ (z_s / (lam - z_s))))

    bar = falls_to(_noise, table.tau * (1 + 1e-12))
    star = falls_to(_signal, bar)
    if star == bar:
        return np.nan, 0.0, eigenvalue(bar), eigenvalue(bar)
    slope = max(1 / delta - _noise(table, star), 0.0)
    rho2 = slope / (slope + float(p @ ((z_s / (star - z_s)) ** 2 * table.m2)))
    return star, rho2**0.5, eigenvalue(star), eigenvalue(bar)


def _joint_tuning(table: Table, delta: float, rho_s: float, gain: Array) -> tuple[float, float]:
    """The weights of m1 and m1/(1 - T_s/lambda*) in the T_L that makes the combination best."""
    basis = np.array([table.m1, table.m1 * gain])
    gram = basis * table.p @ basis.T
    a, b = gram[0], rho_s * gram[1]
    c = np.linalg.lstsq(np.outer(a, a) + gram / delta - np.outer(b, b), a - rho_s * b, rcond=1e-10)[0]
    c = c / np.abs(c).sum() if c.any() else np.array([1.0, 0.0])
    return float(c[0]), float(c[1])


def _tune(z_l: Array, z_s: Array, tuning: tuple[float, float], lambda_star: float) -> Array:
    return z_l * (tuning[0] + tuning[1] / (1 - z_s / lambda_star) if tuning[1] else tuning[0])
