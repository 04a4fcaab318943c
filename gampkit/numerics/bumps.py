"""Many bumps at once, each given by its logarithm: where they peak and end, and panels that resolve them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .inputs import Array
from .quadrature import lobatto, on_panels

# (which bumps: shape (k,), points: shape (m, k)) -> the logarithm of each bump at its points: shape (m, k)
LogBump = Callable[[Array, Array], Array]

MAX_HALVINGS = 64  # of a bracket around a peak: to rounding
LEVEL_TOP = 1e-7  # a peak is found once the logarithm falls by less than this across its bracket
EDGE_HALVINGS = 44  # of the logarithm of a distance: an edge, which may be a jump, is found to 12 digits
NEAREST_EDGE = 1e-30  # as a share of the way from the peak to the end of the range

LOPSIDED = 1 / 8  # the least share that a cut leaves, so panels grow eightfold away from a sharp feature
MAX_CUTS = 16  # 8^-16 of a panel is rounding
FAINT = 1e-4  # a panel with a smaller share of its bump is held only to the error of that share
ROUNDING = 1e-13  # relative: a bump moves by about this much with the rounding of its argument
MAX_PANELS = 64  # for each bump; beyond that the bump is rough everywhere, or is rounding noise


class Outline(NamedTuple):
    """For each bump, shape (k,): its peak, and where it has fallen to nothing on either side."""

    left: Array
    peak: Array
    right: Array


class Panels(NamedTuple):
    """Intervals [lo, hi], shape (k,), and the bump that each belongs to."""

    bump: Array
    lo: Array
    hi: Array


def outline(log_bump: LogBump, candidates: Array, drop: float) -> Outline:
    """Outline k bumps, from `candidates` of shape (m, k) that rise down each column and span the range.

    A bump ends where its logarithm is `drop` below the peak's, beyond the last candidate that is not.
    """
    bumps = np.arange(candidates.shape[1])
    logs = log_bump(bumps, candidates)
    peak = _climb(log_bump, candidates, logs)
    floor = log_bump(bumps, peak[None])[0] - drop
    alive = np.where(logs >= floor, candidates, peak)
    left = _edge(log_bump, np.minimum(alive.min(axis=0), peak), candidates[0], floor)
    right = _edge(log_bump, np.maximum(alive.max(axis=0), peak), candidates[-1], floor)
    return Outline(left, peak, right)


def _climb(log_bump: LogBump, candidates: Array, logs: Array) -> Array:
    """The peak beside the best candidate, by halving a bracket on both sides of the best point so far."""
    bumps = np.arange(candidates.shape[1])
    peak = candidates[logs.argmax(axis=0), bumps]
    lo = np.where(candidates < peak, candidates, candidates[0]).max(axis=0)
    hi = np.where(candidates > peak, candidates, candidates[-1]).min(axis=0)
    for _ in range(MAX_HALVINGS):
        best = peak[bumps]
        points = np.array([lo, (lo + best) / 2, best, (best + hi) / 2, hi])
        inner = log_bump(bumps, points[1:-1])
        move = np.select([inner[0] > inner[1], inner[2] > inner[1]], [-1, 1], 0)
        lo, peak[bumps], hi = np.take_along_axis(points, move + np.array([[1], [2], [3]]), axis=0)
        busy = np.ptp(inner, axis=0) > LEVEL_TOP
        bumps, lo, hi = bumps[busy], lo[busy], hi[busy]
        if not bumps.size:
            break
    return peak


def _edge(log_bump: LogBump, start: Array, end: Array, floor: Array) -> Array:
    """The last point from `start` towards `end` at which each bump is above its floor."""
    bumps = np.arange(start.size)
    inside, outside = np.full(start.size, NEAREST_EDGE), np.ones(start.size)  # shares of the way
    for _ in range(EDGE_HALVINGS):
        share = np.sqrt(inside * outside)
        alive = log_bump(bumps, (start + share * (end - start))[None])[0] >= floor
        inside, outside = np.where(alive, share, inside), np.where(alive, outside, share)
    return np.where(outside == 1, end, start + inside * (end - start))


def resolve(log_bump: LogBump, panels: Panels, order: int, tol: float) -> Panels:
    """Cut the panels until a rule of this order integrates its bump on each, to a relative `tol`."""
    done, finished = [], np.zeros(panels.bump.max() + 1)
    log_total = None
    for _ in range(MAX_CUTS):
        bump, lo, hi = panels
        whole = _integrate(log_bump, panels, order)
        cut = lo + (hi - lo) * np.clip(whole.sharpest, LOPSIDED, 1 - LOPSIDED)
        left = _integrate(log_bump, Panels(bump, lo, cut), order)
        right = _integrate(log_bump, Panels(bump, cut, hi), order)
        parts = np.logaddexp(left.log_mass, right.log_mass)
        if log_total is None:
            log_total = np.full(finished.size, -np.inf)
            np.logaddexp.at(log_total, bump, parts)
        size = np.maximum(parts, log_total[bump] + np.log(FAINT))
        error = np.abs(np.exp((whole.log_mass - size).clip(max=1)) - np.exp(parts - size))

        count = finished + np.bincount(bump, minlength=finished.size)
        above_rounding = error * (hi - lo) > ROUNDING * np.abs(cut)
        split = (error > tol) & above_rounding & (count[bump] < MAX_PANELS)
        finished += np.bincount(bump[~split], minlength=finished.size)
        done.append(Panels(bump[~split], lo[~split], hi[~split]))
        panels = Panels(np.tile(bump[split], 2), np.r_[lo[split], cut[split]], np.r_[cut[split], hi[split]])
        if not split.any():
            break
    return Panels(*map(np.concatenate, zip(*done, panels, strict=True)))


class _Integral(NamedTuple):
    log_mass: Array
    sharpest: Array  # where the bump bends most, as a share of the panel


def _integrate(log_bump: LogBump, panels: Panels, order: int) -> _Integral:
    rule = lobatto(order)
    logs = log_bump(panels.bump, on_panels(rule, panels.lo, panels.hi).points.T)  # (order, panels)
    peak = logs.max(axis=0)
    values = np.exp(logs - peak)
    bend = np.abs(np.diff(values, 2, axis=0)).argmax(axis=0)
    width = np.maximum(panels.hi - panels.lo, np.finfo(float).tiny)
    return _Integral(
        peak + np.log(rule.weights @ values / 2) + np.log(width), (1 + rule.points[bend + 1]) / 2
    )
