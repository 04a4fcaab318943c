"""Adaptive integrals and sums that find kinks and jumps, and keep their nodes for other integrands.

scipy's `quad_vec` gives only the integral. Here one table of nodes serves every delta and every lambda.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.polynomial import legendre

from .inputs import TINY, Array
from .quadrature import Nodes, gauss, lobatto, on_panels

MAX_DEPTH = 24  # a panel is cut in four each time, and 4^-24 of its width is rounding
POLE_DEPTH = 20  # from here on a jump no longer matters, and a node on the end might sit on a density's pole
BASE_PANELS, PANELS_PER_BREAK = 4000, 25  # the budget, which stops a chase after rounding noise
BUDGET_SHARE = 4  # a round spends at most a quarter of what is left, on the worst panels
REFUSED_ERROR = 1e-4  # what may be left unresolved in all, or 100 times the tolerance if that is more
_QUARTERS = np.arange(5) / 4


class Samples(NamedTuple):
    """At k points: `columns` to keep, shape (columns, k), and `tests` to resolve, shape (tests, k)."""

    columns: Array
    tests: Array


class Table(NamedTuple):
    """`weights`, shape (k,), and `columns`, shape (columns, k), at rising nodes."""

    weights: Array
    columns: Array
    edges: Array  # of the panels


class PanelNodes(NamedTuple):
    points: Array  # (panels, order)
    weights: Array  # (panels, order)
    tail: Array  # (panels or 1, order, 2): from values to the last two coefficients, times the width's share


class Measure(Protocol):
    """What is integrated over: the real line, or the whole numbers."""

    def snap(self, edges: Array) -> Array:
        """The nearest places where a panel may end, in the same shape."""

    def nodes(self, lo: Array, hi: Array, depth: int) -> PanelNodes:
        """The rule on each panel [lo, hi), for ends of shape (panels,), after `depth` cuts."""


class Reals:
    """Integrals, by Lobatto panels."""

    ORDER = 13  # a smooth panel gains seven digits when it is cut in four

    def snap(self, edges: Array) -> Array:
        return edges

    def nodes(self, lo: Array, hi: Array, depth: int) -> PanelNodes:
        kind = gauss if depth >= POLE_DEPTH else lobatto
        return PanelNodes(*on_panels(kind(self.ORDER), lo, hi), _legendre_tail(kind, self.ORDER)[None])


@functools.cache
def _legendre_tail(kind: Callable[[int], Nodes], order: int) -> Array:
    return np.linalg.inv(legendre.legvander(kind(order).points, order - 1))[-2:].T


class Integers:
    """Sums, by the same idea: a few whole nodes in each panel, with weights that sum polynomials exactly."""

    ORDER = 16  # panels end on multiples of this, so the narrowest has every number as a node

    def snap(self, edges: Array) -> Array:
        return self.ORDER * np.round(edges / self.ORDER)

    def nodes(self, lo: Array, hi: Array, depth: int) -> PanelNodes:
        size = (hi - lo)[:, None]
        spread = (1 + lobatto(self.ORDER).points) / 2
        offsets = np.arange(self.ORDER) + np.round(spread * (size - self.ORDER))
        to_coefficients = np.linalg.inv(self._gram_polynomials((2 * offsets + 1) / size - 1, size))
        tail = to_coefficients[:, -2:].swapaxes(1, 2) * (size > self.ORDER)[:, :, None]
        return PanelNodes(lo[:, None] + offsets, size * to_coefficients[:, 0], tail)

    def _gram_polynomials(self, x: Array, size: Array) -> Array:
        """Legendre's polynomials, made orthogonal on `size` even points: shape (panels, order, degree)."""
        values = [np.ones_like(x), x]
        for k in range(1, self.ORDER - 1):
            values.append(((2 * k + 1) * x * values[k] - k * (1 - (k / size) ** 2) * values[k - 1]) / (k + 1))
        return np.stack(values, axis=2)


REALS, INTEGERS = Reals(), Integers()


def adapt(
    evaluate: Callable[[Array], Samples], breaks: Array, tol: float, what: str, measure: Measure = REALS
) -> Table:
    """Nodes on which each test function is integrated to `tol` of its size. `what` names it in a refusal.

    The first panels end at the `breaks`, shape (k,). A panel is cut in four while the last coefficients of
    a test function on it matter.
    """
    edges = np.unique(measure.snap(breaks))
    lo, hi = edges[:-1], edges[1:]
    budget = BASE_PANELS + PANELS_PER_BREAK * edges.size
    sizes, unresolved = np.array(TINY), 0.0
    starts, weights, columns = [], [], []
    for depth in range(MAX_DEPTH + 1):
        rule = measure.nodes(lo, hi, depth)
        samples = evaluate(rule.points.ravel())
        tests = samples.tests.reshape(-1, *rule.points.shape)  # (tests, panels, order)
        sizes = np.maximum(sizes, (np.abs(tests) * rule.weights).sum(axis=(1, 2)))
        tails = np.abs(tests.swapaxes(0, 1) @ rule.tail).sum(axis=2)  # (panels, tests)
        error = (tails / sizes).max(axis=1) * (hi - lo)

        budget -= lo.size
        affordable = budget // (4 * BUDGET_SHARE) if depth < MAX_DEPTH else 0
        split = error > tol
        too_dear = np.argsort(-error)[affordable : split.sum()]
        split[too_dear] = False
        unresolved += error[too_dear].sum()

        starts.append(lo[~split])
        weights.append(rule.weights[~split])
        columns.append(samples.columns.reshape(-1, *rule.points.shape)[:, ~split])
        if not split.any():
            break
        cuts = measure.snap(lo[split, None] + (hi - lo)[split, None] * _QUARTERS)
        wide = cuts[:, 1:] > cuts[:, :-1]
        lo, hi = cuts[:, :-1][wide], cuts[:, 1:][wide]

    if unresolved > max(REFUSED_ERROR, 100 * tol):
        raise ValueError(f"cannot integrate {what}: there is a pole, or there are too many jumps")
    lo = np.concatenate(starts)
    order = np.argsort(lo)
    kept = np.concatenate(columns, axis=1)[:, order]
    return Table(
        np.concatenate(weights)[order].ravel(), kept.reshape(len(kept), -1), np.r_[lo[order], edges[-1]]
    )


def thinned(table: Table, evaluate: Callable[[Array], Samples]) -> Table:
    """An integral's table on half the nodes. They are exact for the polynomials that resolved its tests."""
    points, weights = on_panels(gauss(Reals.ORDER // 2 + 1), table.edges[:-1], table.edges[1:])
    return Table(weights.ravel(), evaluate(points.ravel()).columns, table.edges)
