"""Cut a function into smooth pieces, each monotone or flat, without being told where they end."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from .inputs import Array, Function

REACH = 9.0  # P(|G| > 9) = 2e-19
MAX_PIECES = 300
GRID = np.linspace(-REACH, REACH, 2**15 + 1)

Span = tuple[float, float]

_FIT_NODES = np.cos(np.linspace(0, np.pi, 33))
_FIT = chebyshev.chebvander(_FIT_NODES, 6)
_MISFIT = np.eye(33) - _FIT @ np.linalg.pinv(_FIT)
_TOO_ROUGH = f"the link has over {MAX_PIECES} smooth pieces, or is random, or is not computed in float64"


def find_pieces(f: Function, size: float) -> list[Span]:
    """The pieces of f on [-9, 9], in order. `size` is a typical |f|, and so sets the rounding level."""
    pieces = _between(-REACH, REACH, list(_singularities(f, GRID, size)))
    for finder in _flat_ends, _turning_points, _bends:
        if len(pieces) <= MAX_PIECES:
            pieces = [part for a, b in pieces for part in _between(a, b, list(finder(f, a, b, size)))]
    if len(pieces) > MAX_PIECES:
        raise ValueError(_TOO_ROUGH)
    return pieces


def sample_points(a: float, b: float) -> Array:
    """Points that cover a piece, closer together near its ends, where the slope may be 0 or infinite."""
    even = np.linspace(a, b, int((b - a) * 400) + 17)
    near = (even[1] - a) * 2.0 ** np.arange(-30, 3, 0.5)
    return np.unique(np.r_[even, a + near, b - near])


def _between(a: float, b: float, cuts: list[Span]) -> list[Span]:
    """What the cuts leave of [a, b]."""
    ends = [(a, a), *sorted(cuts), (b, b)]
    return [(left[1], right[0]) for left, right in pairwise(ends) if right[0] - left[1] > 1e-9]


def _runs(flags: Array) -> Array:
    """The first and one past the last index of each run of True."""
    return np.flatnonzero(np.diff(np.r_[False, flags, False])).reshape(-1, 2)


def _singularities(f: Function, grid: Array, size: float) -> Iterator[Span]:
    """Kinks and jumps, by zooming in wherever the eighth difference stands above rounding."""
    values = f(grid)
    slope = np.median(np.abs(np.diff(values))) / (grid[1] - grid[0])
    rounding = 1e-11 * (np.abs(values[4:-4]) + size) + 1e-13 * slope * np.abs(grid[4:-4])
    runs = _runs(np.convolve(np.abs(np.diff(values, 8)) > rounding, np.ones(9)) > 0)
    if len(runs) > MAX_PIECES or grid.size > 2**20:
        raise ValueError(_TOO_ROUGH)
    for first, end in runs:
        a, b = grid[first], grid[end - 1]
        finer = np.linspace(a, b, 16 * (end - first))
        inside = list(_singularities(f, finer, size)) if b - a > 1e-11 else []
        yield from inside or [(a, b) if b - a < 1e-8 else ((a + b) / 2,) * 2]


def _zoom(f: Function, a: float, b: float, pick: Callable[[Array], np.integer]) -> Span:
    """Narrow [a, b] around the sample that `pick` chooses."""
    while b - a > 1e-12:
        grid = np.linspace(a, b, 129)
        index = int(pick(f(grid)))
        a, b = grid[max(index - 1, 0)], grid[min(index + 1, 128)]
    return a, b


def _flat_ends(f: Function, a: float, b: float, size: float) -> Iterator[Span]:
    """Where f smoothly leaves a constant. Short steps are rounding in a tail, not flats."""
    grid = sample_points(a, b)
    for first, last in _runs(np.diff(f(grid)) == 0):
        if grid[last] - grid[first] >= min(0.25, (b - a) / 2):
            if first > 0:
                yield _zoom(f, grid[first - 1], grid[first], lambda v: np.argmax(v == v[-1]))
            if last + 1 < grid.size:
                yield _zoom(f, grid[last], grid[last + 1], lambda v: np.argmax(v != v[0]))


def _turning_points(f: Function, a: float, b: float, size: float) -> Iterator[Span]:
    grid = sample_points(a, b)
    values = f(grid)
    steps = np.diff(values)
    moving = np.flatnonzero(np.abs(steps) > 1e-13 * (np.abs(values[1:]) + size))
    for turn in np.flatnonzero(np.diff(steps[moving] > 0)):
        before, after = moving[turn], moving[turn + 1]
        yield _zoom(f, grid[before], grid[after + 1], np.argmax if steps[before] > 0 else np.argmin)


def _bends(f: Function, a: float, b: float, size: float) -> Iterator[Span]:
    """Halve a piece until a polynomial of degree 6 follows it to 1%, so that a Gauss rule suits it."""
    middle = (a + b) / 2
    values = f(middle + (b - a) / 2 * _FIT_NODES)
    if b - a > 1e-6 and np.abs(_MISFIT @ (values - values[0])).max() > 0.01 * np.ptp(values) + 1e-9 * size:
        yield from _bends(f, a, middle, size)
        yield middle, middle
        yield from _bends(f, middle, b, size)
