"""State evolution: four numbers that describe all the entries of GAMP's iterates.

As d -> inf, the entries of u^t and v^t in (48) are like

    U_t = mu_U G + sigma_U W    (51)            V_t = mu_V X + sigma_V W    (52)

where X is an entry of the signal, and G is an entry of A x. Each W is standard normal and independent of X
or G, but the W of different steps are correlated. The recursion (56)* gives the four numbers:

    mu_U = E[X f_t(V_t)]/sqrt(delta)
    sigma_U^2 = E[f_t(V_t)^2]/delta - mu_U^2
    next mu_V = sqrt(delta) E[G g_t(U_t; Y)] - E[g_t'(U_t; Y)] E[X f_t(V_t)]
    next sigma_V^2 = E[g_t(U_t; Y)^2]

Stein's lemma folds the two terms of mu_V into one, which needs no derivative:

    next mu_V = sqrt(delta) E[S g_t(U_t; Y)],     with the surprise S = (G - E[G | U_t])/Var[G | U_t]
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..numerics.inputs import Array
from .iterate_laws import IterateLaws


class State(NamedTuple):
    mu_U: float
    sigma_U: float
    mu_V: float
    sigma_V: float


def evolve(laws: IterateLaws, delta: float, f: Callable, g: Callable, u0: float) -> Iterator[State]:
    """The states at t = 1, 2, ..., for f(t, v) and g(t, u, y).

    `laws` makes tables with an expectation `E`, as `law.py` has for Y. Like m1 there, a column for a
    variable that f or g does not see holds its conditional mean:

        of V: the values `v`, and `X` = E[X | v]. It is given f only to put its nodes at the kinks of f.
        over U: the values u and y, and S = E[S | u, y]. It gives the expectations of functions of these.
    """

    def S_g_and_g2(t: int, u: Array, y: Array, S: Array) -> tuple[Array, Array]:
        g_t = g(t, u, y)
        return S * g_t, g_t**2

    Y, G = laws.of_Y, laws.of_Y.m1
    g_t = g(0, np.full(Y.y.shape, u0), Y.y)
    mu_V = sqrt(delta) * Y.E(G * g_t)  # (57)*: u^0 is a constant, so S is G itself
    sigma_V = sqrt(Y.E(g_t**2))

    for t in count(1):
        V = laws.of_V(mu_V, sigma_V, partial(f, t))
        f_t = f(t, V.v)
        mu_U = V.E(V.X * f_t) / sqrt(delta)
        sigma_U = sqrt(abs(V.E(f_t**2) / delta - mu_U**2))
        yield State(mu_U, sigma_U, mu_V, sigma_V)

        E_S_g, E_g2 = laws.over_U(mu_U, sigma_U, partial(S_g_and_g2, t))
        mu_V = sqrt(delta) * float(E_S_g)
        sigma_V = sqrt(E_g2)
