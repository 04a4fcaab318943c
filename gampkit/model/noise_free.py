"""With no noise, y = f(G): given y, G is one of its preimages, or anywhere on a flat piece of f."""

from collections.abc import Iterator

import numpy as np

from ..numerics.inputs import Array, Function
from ..numerics.link import Link
from ..numerics.monotone import Piece
from ..numerics.pieces import REACH, SHORTEST
from .channel import G_GRID
from .posterior import Windows, joined
from .support import Stretch

FLOAT32_MAX = float(np.finfo(np.float32).max)
ROUNDING = 2e-16  # relative: the width of the y that float64 takes for one
STAIR_SUSPECTED, STAIR = 1e-5, 1e-6  # widths in g, by the slope and as measured, at which y is no point
GRADES = 5.0 ** -np.arange(1, 8)  # down to the square root of the least nu that state evolution tabulates


def snapped(link: Link, y: Array, slack: float) -> Array:
    """y, shape (n,), with each entry on a flat if it is within `slack` of it, or is its float32 form."""
    y = y.copy()
    for level in link.flats:
        in_float32 = np.float32(level.clip(-FLOAT32_MAX, FLOAT32_MAX))
        y[(y == in_float32) | (np.abs(y - level) <= slack)] = level
    return y


def preimages(link: Link, y: Array) -> Windows:
    """The windows of each y, shape (n,), or of the value of the link that is nearest to it."""
    return joined(_preimages(link, link.nearest(y)))


def stretch(link: Link, density: Function, landmarks: Array, graded: bool) -> Stretch:
    """The law of Y as an integral over g. m1 and m2 jump wherever another piece starts to share a value."""
    ends = link.ends.ravel()
    shared = preimages(link, np.unique(np.r_[link.ranges.ravel(), landmarks])).lo
    breaks = np.r_[ends, shared, G_GRID]
    if graded:
        breaks = np.r_[breaks, (_distinct(ends)[:, None] + np.r_[GRADES, -GRADES]).ravel()]
    return Stretch(_distinct(breaks[np.abs(breaks) <= REACH]), y=link, density=density)


def _distinct(points: Array) -> Array:
    points = np.sort(points)
    return points[np.r_[True, np.diff(points) > SHORTEST]]


def _preimages(link: Link, y: Array) -> Iterator[Windows]:
    on_flat = np.isin(y, link.flats)  # an atom of Y, beside which single points count for nothing
    for piece in link.pieces:
        if piece.flat:
            rows = np.flatnonzero(y == piece.low)
            yield Windows(rows, np.full(rows.size, piece.a), np.full(rows.size, piece.b), np.zeros(rows.size))
        else:
            rows = np.flatnonzero(~on_flat & (y >= piece.low) & (y <= piece.high))
            if rows.size:
                yield _points(piece, rows, y[rows], link.spread)


def _points(piece: Piece, rows: Array, y: Array, spread: float) -> Windows:
    """Single points with weight 1/|f'|; but a saturating link is a staircase in float64, with wide stairs."""
    lo = piece.invert(y)
    hi, slope = lo.copy(), piece.slope(lo)
    log_weight = -np.log(slope)
    rounding = ROUNDING * (np.abs(y) + spread)
    suspects = np.flatnonzero(rounding > STAIR_SUSPECTED * slope)
    if suspects.size:
        stair = piece.stair(y[suspects])
        wide = stair.hi - stair.lo > STAIR
        stairs = suspects[wide]
        lo[stairs], hi[stairs] = stair.lo[wide], stair.hi[wide]
        log_weight[stairs] = -np.log(rounding[stairs])
    return Windows(rows, lo, hi, log_weight)
