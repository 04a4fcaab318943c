"""Fixed quadrature rules on panels, and the moments of a mixture."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.special import roots_jacobi

from .inputs import Array

HAIR = 1e-11  # end nodes sit this far inside, on their own side of a jump that falls on an end


class Nodes(NamedTuple):
    """An integral is the sum of weights * integrand(points). Both have one shape."""

    points: Array
    weights: Array


class Moments(NamedTuple):
    """Some distributions that need not add up to 1, one for each entry of three arrays of one shape."""

    log_mass: Array
    mean: Array
    variance: Array


@functools.cache
def gauss(order: int) -> Nodes:
    """The Gauss-Legendre rule on [-1, 1], shape (order,)."""
    return Nodes(*legendre.leggauss(order))


@functools.cache
def lobatto(order: int) -> Nodes:
    """The Lobatto rule on [-1, 1], shape (order,). It has the ends, so nothing hides between panels."""
    points = np.r_[-1 + HAIR, roots_jacobi(order - 2, 1, 1)[0], 1 - HAIR]
    return Nodes(points, 2 * np.linalg.inv(legendre.legvander(points, order - 1))[0])


def on_panels(rule: Nodes, lo: Array, hi: Array) -> Nodes:
    """A rule moved to each panel [lo, hi]: from shape (panels,) to shape (panels, order)."""
    half = (hi - lo)[:, None] / 2
    return Nodes(lo[:, None] + half * (1 + rule.points), half * rule.weights)


def normal_pdf(z: Array) -> Array:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def mix(parts: Moments) -> Moments:
    """The moments of the sum of the parts: from shape (parts, k) to shape (k,)."""
    if len(parts.log_mass) == 1:
        return Moments(*(each[0] for each in np.broadcast_arrays(*parts)))
    peak = parts.log_mass.max(axis=0)
    shares = np.exp(parts.log_mass - peak)
    total = shares.sum(axis=0)
    shares /= total
    mean = (shares * parts.mean).sum(axis=0)
    variance = (shares * (parts.variance + (parts.mean - mean) ** 2)).sum(axis=0)
    return Moments(peak + np.log(total), mean, variance)


def stacked(parts: list[Moments]) -> Moments:
    """From parts of shape (k,) to one of shape (parts, k)."""
    return Moments(*np.stack(parts, axis=1))
