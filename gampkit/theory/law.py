"""The law of Y as a table, with m1(y) = E[G | Y = y] and m2(y) = E[G^2 | Y = y] at its nodes."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ..model.channels import BernoulliChannel, Channel, PoissonChannel
from ..model.inputs import Array
from ..model.pieces import REACH
from ..model.quadrature import ORDER, adapt, normal_pdf

Tests = Callable[[Array, Array, Array], list[Array]]
_G = np.linspace(-REACH, REACH, 25)


class Law(NamedTuple):
    """E[h(Y)] is p @ h(y), E[h(Y) G] is p @ (h(y) * m1), and E[h(Y) G^2] is p @ (h(y) * m2)."""

    y: Array
    p: Array
    m1: Array
    m2: Array


def tabulate(channel: Channel, tests: Tests | None = None, tol: float = 1e-10, graded: bool = False) -> Law:
    """The law on nodes that resolve m1, m2, and any further functions `tests(y, m1, m2)`.

    `graded` is for state evolution: with no noise it adds nodes at every scale near the ends of the link's
    pieces, and it treats large counts as continuous sooner.
    """
    atoms, breaks, over_g = _outcomes(channel, graded)

    def evaluate(t: Array) -> tuple[Array, Array]:
        y = channel.link(t) if over_g else t
        density, m1, m2 = _condition(channel, y)
        density = normal_pdf(t) if over_g else density
        own = [t**0, 1 + m1, m2**2, 1 / (m2 + 0.01)]  # 1 + m1, because m1 may be rounding noise
        return np.array([y, density, m1, m2]), density * np.array(own + (tests(y, m1, m2) if tests else []))

    parts = []
    if atoms.size:
        parts.append(np.array([atoms, *_condition(channel, atoms)]))
        if breaks.size > 1:  # Euler-Maclaurin, where the sum over counts hands over to an integral
            parts[0][1, -2:] *= 23 / 24, 1 / 24
    if breaks.size > 1:
        weights, columns = adapt(evaluate, breaks, tol, f"the preprocessing over {channel}")
        columns[1] *= weights
        parts.append(columns)
    y, p, m1, m2 = np.concatenate(parts, axis=1)
    if abs(p.sum() - 1) > (1e-3 if graded else 1e-5):
        raise ValueError(f"cannot integrate over {channel}: its probabilities add up to {p.sum():.6f}")
    return Law(y, p / p.sum(), m1, m2)


@functools.lru_cache(maxsize=64)
def law(channel: Channel) -> Law:
    """The channel's own table."""
    return tabulate(channel)


class Moments:
    """m1 and m2 at any number of y: by a spline where y has a density, and directly elsewhere."""

    def __init__(self, channel: Channel) -> None:
        self.channel, self._spline = channel, None
        if channel.noise_std and not channel.deterministic:
            y, _, m1, m2 = (column.reshape(-1, ORDER)[:, :-1].ravel() for column in law(channel))
            y, rows = np.unique(y, return_index=True)
            self._spline = CubicSpline(y, np.c_[m1, np.log(m2)][rows])

    def __call__(self, y: Array) -> tuple[Array, Array]:
        if self._spline is not None:
            m1, log_m2 = self._spline(np.clip(y, *self._spline.x[[0, -1]])).T
            return m1.clip(-REACH, REACH), np.exp(log_m2.clip(max=2 * np.log(REACH)))
        distinct, back = np.unique(y, return_inverse=True)
        blocks = np.array_split(distinct, distinct.size // 2**16 + 1)
        m1, m2 = np.concatenate([_condition(self.channel, block)[1:] for block in blocks], axis=1)
        return m1[back], m2[back]


moments = functools.lru_cache(maxsize=64)(Moments)


def _condition(channel: Channel, y: Array) -> tuple[Array, Array, Array]:
    """The density of Y, m1 and m2."""
    log_density, m1, variance = channel.posterior(y)(np.zeros(y.size), 1.0)
    m2 = np.maximum(variance + m1**2, 1e-12)
    return np.exp(log_density.clip(max=700)), 0 * m1 if channel.link.even else m1, m2


def _outcomes(channel: Channel, graded: bool) -> tuple[Array, Array, bool]:
    """The values that y takes: single ones, the ends of panels of others, and whether those are in g."""
    link, nothing = channel.link, np.zeros(0)
    levels = np.r_[link.low, link.high]
    if isinstance(channel, BernoulliChannel):
        return np.array([0.0, 1.0]), nothing, False
    if isinstance(channel, PoissonChannel):  # large counts are as good as continuous; their root has std 1/2
        last = 150 if graded else 4096
        counts = _spread(np.sqrt(np.r_[levels, link(_G)].clip(min=0)), 0.6).clip(min=0) ** 2
        breaks = np.r_[last - 0.5, counts[counts > last]]
        return np.arange(min(last, counts[-1] + 10) // 1 + 1), breaks, False
    if not channel.deterministic:
        return nothing, _spread(np.r_[levels, link(_G)], channel.noise_std), False
    # m1 and m2 jump wherever another piece starts to share the value of the link.
    posterior = channel.posterior(np.unique(levels))
    ends = np.r_[link.a, link.b, posterior.lo[np.abs(posterior.lo) <= REACH]]
    if graded:
        scales = 5.0 ** -np.arange(1, 8)
        ends = np.r_[
            ends, (np.unique(np.r_[link.a, link.b].round(9))[:, None] + np.r_[scales, -scales]).ravel()
        ]
    ends = np.unique(np.r_[ends[np.abs(ends) <= REACH], _G])
    return nothing, ends[np.r_[True, np.diff(ends) > 1e-9]], True


def _spread(values: Array, std: float) -> Array:
    """Ends of panels that cover the values, and the noise around each."""
    cells = np.unique(np.round(values / (3 * std)))
    return np.unique(3 * std * (cells[:, None] + np.array([-4, -1, 1, 4])))
