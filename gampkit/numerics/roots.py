"""Roots of functions that live above a pole, as psi and phi do."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

CLEARANCE = 1e-12  # relative: the nearest to the pole that a function can be evaluated
FAR = 1e8  # relative: beyond this, a function of lambda is at its limit
ROUNDING = 1e-15
GROWTH = 4  # of the bracket, at each try
STEEP = 0.5  # of the slope far out, which is 1: a first step from there is a moderate one
NEWTON_STEPS, NEWTON_TOL = 50, 1e-4  # the next step would be the square of this
SCAN = 200  # points between the pole and FAR: ten in each decade


def just_above(pole: float) -> float:
    return pole * (1 + CLEARANCE)


def rises_through_zero(function: Callable[[float], float], start: float) -> float:
    """The first point from a positive `start` on at which a function, positive far out, is not negative."""
    lo = hi = start
    while function(hi) < 0:
        lo, hi = hi, GROWTH * hi
    return _root(function, lo, hi) if hi > lo else start


def stays_positive_from(function: Callable[[float], float], pole: float) -> float:
    """The point above the pole beyond which a function is positive for good; inf if there is none."""
    grid = pole * (1 + np.geomspace(CLEARANCE, FAR, SCAN))
    if function(grid[-1]) <= 0:
        return np.inf
    for hi, lo in zip(grid[:0:-1], grid[-2::-1], strict=True):
        if function(lo) <= 0:
            return _root(function, lo, hi)
    return grid[0]


def last_root_of_convex(
    function: Callable[[float], float], slope: Callable[[float], float], pole: float
) -> float | None:
    """By Newton's steps, which never overshoot from the right. None if there is no root."""
    at = GROWTH * pole
    while slope(at) < STEEP:
        at *= GROWTH
    for _ in range(NEWTON_STEPS):
        rise = slope(at) if at > pole else 0
        if rise <= 0:
            return None
        move = function(at) / rise
        at -= move
        if abs(move) < NEWTON_TOL * (at - pole):
            break
    return at


def _root(function: Callable[[float], float], lo: float, hi: float) -> float:
    return brentq(function, lo, hi, xtol=ROUNDING * lo, rtol=ROUNDING, maxiter=500)
