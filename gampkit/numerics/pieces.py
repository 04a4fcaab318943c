"""Cut a function into smooth pieces, each monotone or flat, without being told where they end."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from .inputs import Array, Function

REACH = 9.0  # the function is cut on [-9, 9]: a standard normal falls outside with probability 2e-19
GRID = np.linspace(-REACH, REACH, 2**15 + 1)  # fine enough to see a feature 0.001 wide
MAX_PIECES = 300  # room for an 8-bit quantiser; the cost of every integral grows with the count
SHORTEST = 1e-9  # a shorter piece is an artefact of locating its ends

# Kinks and jumps. On this grid, the eighth difference of a smooth function is below its rounding.
_DIFFERENCES = 8
_VALUE_ROUNDING = 1e-11  # relative: float64's, times the 2^8 of the difference, with room to spare
_GRID_ROUNDING = 1e-13  # the same for the rounding of the grid points themselves
_ZOOM = 16  # each closer look has this many points in a cell of the last
_LOCATED = 1e-11  # an interval this short is not looked into
_POINTLIKE = 1e-8  # a longer interval that a closer look finds smooth holds only a very mild kink
_MAX_GRID = 2**20  # beyond this, the function is rough everywhere

# Flats and turning points.
_SAMPLES_PER_UNIT = 400
_FEWEST_SAMPLES = 17
_TOWARDS_AN_END = 2.0 ** np.arange(-30, 3, 0.5)  # in cells, from where the slope may be 0 or infinite
_SHORTEST_FLAT = 0.25  # shorter runs of one value are rounding in a tail
_STILL = 1e-13  # a relative step below this has no direction
_NARROWED = 1e-12  # the width to which an end or a turn is found
_NARROWING_CELLS = 128

# Bends. A Gauss rule suits a piece that a polynomial of this degree follows to this share of its range.
_DEGREE, _MISS = 6, 0.01
_NEGLIGIBLE = 1e-9  # of a typical value
_UNBENDABLE = 1e-6  # halving stops at this width, as it must beside the infinite slope of a root
_FIT_NODES = np.cos(np.linspace(0, np.pi, 33))
_FIT = chebyshev.chebvander(_FIT_NODES, _DEGREE)
_RESIDUAL = np.eye(_FIT_NODES.size) - _FIT @ np.linalg.pinv(_FIT)

_TOO_ROUGH = f"the link has over {MAX_PIECES} smooth pieces, or is random, or is not computed in float64"


class Span(NamedTuple):
    a: float
    b: float

    @property
    def width(self) -> float:
        return self.b - self.a

    @property
    def middle(self) -> float:
        return (self.a + self.b) / 2


def find_pieces(f: Function, size: float) -> list[Span]:
    """The pieces of f on [-9, 9], in order. `size` is a typical |f|, and so sets the rounding level."""
    pieces = _between(Span(-REACH, REACH), _singularities(f, GRID, size))
    for find_cuts in _flat_ends, _turning_points, _bends:
        if len(pieces) <= MAX_PIECES:
            pieces = [part for piece in pieces for part in _between(piece, find_cuts(f, piece, size))]
    if len(pieces) > MAX_PIECES:
        raise ValueError(_TOO_ROUGH)
    return pieces


def sample_points(piece: Span) -> Array:
    """Rising points, shape (k,), that cover a piece and crowd towards its ends."""
    even = np.linspace(piece.a, piece.b, int(piece.width * _SAMPLES_PER_UNIT) + _FEWEST_SAMPLES)
    near = (even[1] - piece.a) * _TOWARDS_AN_END
    return np.unique(np.r_[even, piece.a + near, piece.b - near])


def _between(whole: Span, cuts: Iterable[Span]) -> list[Span]:
    """What the cuts leave of the whole."""
    ends = [Span(whole.a, whole.a), *sorted(cuts), Span(whole.b, whole.b)]
    parts = [Span(left.b, right.a) for left, right in pairwise(ends)]
    return [part for part in parts if part.width > SHORTEST]


def _runs(flags: Array) -> Array:
    """Shape (runs, 2): the first and one past the last index of each run of True."""
    return np.flatnonzero(np.diff(np.r_[False, flags, False])).reshape(-1, 2)


def _singularities(f: Function, grid: Array, size: float) -> Iterator[Span]:
    """Kinks and jumps, by zooming in wherever the eighth difference stands above rounding."""
    values = f(grid)
    slope = np.median(np.abs(np.diff(values))) / (grid[1] - grid[0])
    centres = slice(_DIFFERENCES // 2, -_DIFFERENCES // 2)
    rounding = _VALUE_ROUNDING * (np.abs(values[centres]) + size)
    rounding += _GRID_ROUNDING * slope * np.abs(grid[centres])
    rough = np.abs(np.diff(values, _DIFFERENCES)) > rounding
    runs = _runs(np.convolve(rough, np.ones(_DIFFERENCES + 1)) > 0)
    if len(runs) > MAX_PIECES or grid.size > _MAX_GRID:
        raise ValueError(_TOO_ROUGH)
    for first, end in runs:
        run = Span(grid[first], grid[end - 1])
        finer = np.linspace(run.a, run.b, _ZOOM * (end - first))
        inside = list(_singularities(f, finer, size)) if run.width > _LOCATED else []
        if inside:
            yield from inside
        else:
            yield run if run.width < _POINTLIKE else Span(run.middle, run.middle)


def _narrow(f: Function, span: Span, pick: Callable[[Array], np.integer]) -> Span:
    """Narrow the span around the sample that `pick` chooses from f's values."""
    while span.width > _NARROWED:
        grid = np.linspace(span.a, span.b, _NARROWING_CELLS + 1)
        index = int(pick(f(grid)))
        span = Span(grid[max(index - 1, 0)], grid[min(index + 1, _NARROWING_CELLS)])
    return span


def _flat_ends(f: Function, piece: Span, size: float) -> Iterator[Span]:
    """Where f smoothly leaves a constant."""
    grid = sample_points(piece)
    for first, last in _runs(np.diff(f(grid)) == 0):
        if grid[last] - grid[first] < min(_SHORTEST_FLAT, piece.width / 2):
            continue
        if first > 0:
            yield _narrow(f, Span(grid[first - 1], grid[first]), lambda v: np.argmax(v == v[-1]))
        if last + 1 < grid.size:
            yield _narrow(f, Span(grid[last], grid[last + 1]), lambda v: np.argmax(v != v[0]))


def _turning_points(f: Function, piece: Span, size: float) -> Iterator[Span]:
    grid = sample_points(piece)
    values = f(grid)
    steps = np.diff(values)
    moving = np.flatnonzero(np.abs(steps) > _STILL * (np.abs(values[1:]) + size))
    for turn in np.flatnonzero(np.diff(steps[moving] > 0)):
        before, after = moving[turn], moving[turn + 1]
        extreme = np.argmax if steps[before] > 0 else np.argmin
        yield _narrow(f, Span(grid[before], grid[after + 1]), extreme)


def _bends(f: Function, piece: Span, size: float) -> Iterator[Span]:
    """Halve a piece until a polynomial follows it."""
    values = f(piece.middle + piece.width / 2 * _FIT_NODES)
    miss = np.abs(_RESIDUAL @ (values - values[0])).max()
    if piece.width > _UNBENDABLE and miss > _MISS * np.ptp(values) + _NEGLIGIBLE * size:
        yield from _bends(f, Span(piece.a, piece.middle), size)
        yield Span(piece.middle, piece.middle)
        yield from _bends(f, Span(piece.middle, piece.b), size)
