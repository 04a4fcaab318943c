"""Generalized approximate message passing (GAMP), (48) to (50).

GAMP keeps v, of shape (d,), which is a noisy view of x, and u, of shape (n,), a noisy view of A x. Any
Lipschitz functions f_t and g_t may work on them, entry by entry. Each line of (48) ends in a memory term,
which cancels the echo of using one A again and again. What is left is a multiple of the truth plus plain
Gaussian noise, and `theory/state_evolution.py` says how much of each.
"""

from collections.abc import Callable, Iterator
from itertools import count
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..numerics.inputs import Array
from ..numerics.matrix import Matrix


class Functions(NamedTuple):
    """One member of the GAMP family."""

    f: Callable[[int, Array], Array]  # f_t(v)
    g: Callable[[int, Array, Array], Array]  # g_t(u; y)
    b: Callable[[int, Array], float]  # b_t, from v^t
    c: Callable[[int, Array, Array], float]  # c_t, from u^t and y


class Start(NamedTuple):
    """v^1, and the g_0 that made it, which the first memory term needs."""

    v: Array
    g: Array


class Iterate(NamedTuple):
    t: int
    u: Array
    v: Array
    b: float
    c: float


def memory_coefficient(slopes: Array, n: int) -> float:
    """(49): b_t from the d slopes f_t'(v_i), or c_t from the n slopes g_t'(u_i; y_i). Both divide by n."""
    return float(slopes.sum() / n)


def initialise(A: Matrix, y: Array, g: Callable, u0: float) -> Start:
    """(50), whose constant c is u0 here."""
    g_0 = g(0, np.full(A.n, u0), y)
    return Start(v=A.tdot(g_0) / sqrt(A.delta), g=g_0)


def iterate(A: Matrix, y: Array, functions: Functions, start: Start) -> Iterator[Iterate]:
    """(48), for t = 1, 2, ... without end."""
    f, g, b, c = functions
    v, g_before = start
    for t in count(1):
        f_t = f(t, v)
        b_t = b(t, v)
        u = A.dot(f_t) / sqrt(A.delta) - b_t * g_before

        g_t = g(t, u, y)
        c_t = c(t, u, y)
        yield Iterate(t, u, v, b_t, c_t)
        v = A.tdot(g_t) / sqrt(A.delta) - c_t * f_t
        g_before = g_t
