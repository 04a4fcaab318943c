"""The table of the law of Y for a channel, and m1 and m2 at any other y."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ..model.channel import Channel
from ..model.support import Stretch
from ..numerics.adaptive import INTEGERS, REALS, Samples, adapt, thinned
from ..numerics.inputs import Array
from ..numerics.pieces import REACH
from .law import Law

REMEMBERED = 64  # tables of each kind: more channels than a figure has
TOL = 1e-10  # for each panel; the limits are then good to about 1e-8
LOST_MASS = 1e-5  # a table that misses more probability than this, or than 100 tolerances, is refused
SOFT_M2 = 0.01  # 1/(m2 + this) has the features of the optimal T_s, and no pole
TWIN = 1e-6  # of the next gap; nodes this close are the two sides of a panel's end
BLOCK = 2**16  # values of y whose windows are in memory at once
SORTED = 2**14  # values of y that are sorted at once, in cache
NO_LANDMARKS = np.zeros(0)

Tests = Callable[[Law], list[Array]]  # further functions of Y to resolve; their argument's `p` is a density


class MomentsOfG(NamedTuple):
    m1: Array
    m2: Array


@dataclass(frozen=True, eq=False)
class Tabulated(Law):
    g: Array  # the G that gave each y, where the integral runs over G and y has no noise; NaN elsewhere


def tabulate(
    channel: Channel, tests: Tests | None = None, tol: float = TOL, graded: bool = False
) -> Tabulated:
    """The law on nodes that resolve m1, m2 and the tests.

    `graded` is for state evolution at small nu, where every node is dear.
    """
    parts = []
    for stretch in channel.stretches(NO_LANDMARKS, graded):
        evaluate = functools.partial(_samples, channel, stretch, tests)
        what = f"the preprocessing over {channel}"
        table = adapt(
            evaluate, stretch.breaks, max(tol, stretch.tol), what, INTEGERS if stretch.whole else REALS
        )
        if graded and not stretch.whole:
            table = thinned(table, evaluate)
        table.columns[1] *= table.weights
        parts.append(table.columns)
    columns = np.concatenate(parts, axis=1)
    y, p, m1, m2, g = columns[:, ~np.isnan(columns[0])]
    if not abs(p.sum() - 1) <= max(LOST_MASS, 100 * tol):
        raise ValueError(
            f"cannot integrate over {channel}: its probabilities add up to {p.sum():.6f}. A likelihood "
            "must add up to 1 over y, agree with the draws, and have one peak as the link's value varies"
        )
    return Tabulated(y, p / p.sum(), m1, m2, g)


def _samples(channel: Channel, stretch: Stretch, tests: Tests | None, t: Array) -> Samples:
    """The columns of Tabulated, and the functions to resolve. A y that cannot occur is NaN, with no mass."""
    y = stretch.y(t)
    possible = channel.can_give(y)
    t, y = t[possible], y[possible]
    density, m1, m2 = channel.condition(y) if y.size else np.zeros((3, 0))
    if stretch.density:
        density = stretch.density(t)
    functions = [np.ones(y.size), 1 + m1, m2**2, 1 / (m2 + SOFT_M2)]  # 1 + m1, since m1 may be rounding noise
    functions += tests(Law(y, density, m1, m2)) if tests else []

    samples = Samples(np.full((5, possible.size), np.nan), np.zeros((len(functions), possible.size)))
    samples.columns[:, possible] = y, density, m1, m2, t if stretch.y is not np.asarray else np.nan * t
    samples.tests[:, possible] = density * np.array(functions)
    return samples


@functools.lru_cache(REMEMBERED)
def law_of(channel: Channel) -> Law:
    """The channel's own table."""
    return tabulate(channel)


class MomentsAt:
    """m1 and m2 at any y, and in its shape: by a spline where y has a density, and directly elsewhere."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        first, *others = channel.stretches(NO_LANDMARKS)
        one_integral_over_y = not others and not first.density and not first.whole
        self._spline = _spline_through(law_of(channel)) if one_integral_over_y else None

    def __call__(self, y: Array) -> MomentsOfG:
        if self._spline is not None:
            m1, log_m2 = _along(self._spline, y.ravel()).reshape(2, *y.shape)
            return MomentsOfG(m1.clip(-REACH, REACH), np.exp(log_m2.clip(max=2 * np.log(REACH))))
        distinct, back = np.unique(y, return_inverse=True)
        blocks = np.array_split(distinct, distinct.size // BLOCK + 1)
        _, m1, m2 = np.concatenate([self.channel.condition(block) for block in blocks], axis=1)
        return MomentsOfG(m1[back], m2[back])


moments_of = functools.lru_cache(REMEMBERED)(MomentsAt)


def _along(spline: CubicSpline, y: Array) -> Array:
    """Shape (2, k), and level beyond the spline's ends. scipy finds a point's cell fastest if y is sorted."""
    values = np.empty((2, y.size))
    for first in range(0, y.size, SORTED):
        order = first + np.argsort(y[first : first + SORTED])
        values[0, order], values[1, order] = spline(y[order].clip(spline.x[0], spline.x[-1])).T
    return values


def _spline_through(law: Law) -> CubicSpline:
    """Of m1 and log m2."""
    y, rows = np.unique(law.y, return_index=True)
    gaps = np.diff(y)
    apart = np.r_[gaps[:-1] > TWIN * gaps[1:], True, True]
    return CubicSpline(y[apart], np.c_[law.m1, np.log(law.m2)][rows[apart]])
