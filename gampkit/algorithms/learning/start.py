"""The paper's two estimators with weights that need no channel, and whether either beats chance."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, orth
from scipy.special import fdtri, ndtri

from ...model.recognised import Recognised
from ...numerics.inputs import Array
from ...numerics.lanczos import Stop
from ...theory.law import optimal_t_spectral
from ..combination import MEASURABLE, TOL
from ..gamp import Start
from ..measure import View, echo, view_of
from ..spectral import spectral_estimate
from ..start import spectral_memory
from .response import Response, rank_of, standardised

BY_CHANCE = 1e-3  # that pure noise passes for a signal, for each linear start
TOP_ROOT = {1: 0.0, 2: 0.63, 3: 1.06}  # the mean top singular value of a d x k Gaussian matrix, less sqrt(d)
EDGE, FEW_UNKNOWNS = 12, 150  # pure noise gives a spectral start less snr than these, over d^(1/3) and over d
SMALL = 200_000  # entries of A. A small problem has more false fixed points, and every start is cheap
STRONG = 1.0  # a start with this snr needs no rival
LEAST_M2 = 0.15  # as if y were noisy: it bounds T_s below
MOST_STEPS = 80  # an eigenvalue that takes longer is too near the bulk to be of use


class Candidate(NamedTuple):
    start: Start
    view: View
    found: bool  # whether it surely beats chance

    @property
    def snr(self) -> float:
        return _snr(self.view)


def starts(design: Recognised, y: Response) -> list[Candidate]:
    """The first is the plain linear estimator. On a large problem the list ends with the first strong one."""
    found = []
    for each in _candidates(design, y):
        found.append(each)
        if each.found and each.snr > STRONG and design.given.n * design.given.d > SMALL:
            break
    return found


def _candidates(design: Recognised, y: Response) -> Iterator[Candidate]:
    yield _linear(design, y.t[:, None])
    if y.values > 2:
        yield _linear(design, y.t[:, None] ** [1, 2, 3])
    from_middle = rank_of(np.rint(np.abs(2 * y.rank - 1) * y.rank.size).astype(int))
    for rank in [y.rank, 1 - y.rank] + [from_middle, 1 - from_middle] * (y.values > 2):
        if np.ptp(rank):
            yield _spectral(design, rank)


def _linear(design: Recognised, functions: Array) -> Candidate:
    """T_L is the sum of these functions of y, shape (n, k), that A's columns explain best."""
    A, c = design.standard, design.law.c(design.given.delta)
    basis = orth(functions - functions.mean(axis=0))
    sums = A.tdot(basis)
    g = standardised(basis @ eigh(sums.T @ sums)[1][:, -1])
    start = Start(A.tdot(g) / sqrt(A.delta), g)
    view = view_of(A, c, *start)

    # On pure noise, 1 + snr is a ratio of two chi-squares. Choosing among k functions adds to their degrees.
    spare = A.n - A.d - 1 if c else A.n * A.d
    shift = TOP_ROOT[basis.shape[1]]
    above, below = (sqrt(A.d) + shift) ** 2, max(sqrt(spare) - shift, 1) ** 2
    chance = fdtri(above, below, 1 - BY_CHANCE) * (above / A.d) / (below / spare)
    return Candidate(start, view, found=1 + _snr(view) > chance)


def _spectral(design: Recognised, rank: Array) -> Candidate:
    """T_s is the optimal one, if |G| rises with this rank."""
    A, c = design.uncentred, design.law.c(design.given.delta)
    z_s = optimal_t_spectral(LEAST_M2 + (1 - LEAST_M2) * ndtri((1 + rank) / 2) ** 2)
    top = spectral_estimate(A, z_s, Stop(TOL, max_steps=MOST_STEPS))
    g, eta = spectral_memory(z_s, A.rough.dot(top.vector), top.eigenvalue, A.delta, c)
    view = view_of(A, c, top.vector, g, echo(eta))

    d = view.free * A.d
    found = top.error <= MEASURABLE and _snr(view) > EDGE / d ** (1 / 3) + FEW_UNKNOWNS / d
    return Candidate(Start(top.vector, g - g.mean()), view, found)


def _snr(view: View) -> float:
    return view.mu**2 / view.tau if view.tau else np.inf
