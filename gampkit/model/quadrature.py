"""Quadrature on panels: fixed Gauss rules, and an adaptive rule that finds kinks and jumps."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.polynomial import legendre
from scipy.special import roots_jacobi

from .inputs import Array

ORDER, MAX_PANELS, MAX_DEPTH = 13, 4000, 24

# Lobatto nodes include the ends, so no jump hides between panels. They sit a hair inside, on their own
# side of a jump that falls on an end.
_NODES = np.r_[-1 + 1e-11, roots_jacobi(ORDER - 2, 1, 1)[0], 1 - 1e-11]
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_NODES, ORDER - 1))

gauss = functools.cache(legendre.leggauss)


def normal_pdf(z: Array) -> Array:
    return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)


def gauss_panels(lo: Array, hi: Array, order: int) -> tuple[Array, Array]:
    """Gauss-Legendre nodes and weights, one row for each panel."""
    nodes, weights = gauss(order)
    half = (hi - lo)[:, None] / 2
    return lo[:, None] + half * (1 + nodes), half * weights


def adapt(
    evaluate: Callable[[Array], tuple[Array, Array]], breaks: Array, tol: float, what: str
) -> tuple[Array, Array]:
    """Weights and columns at nodes, in order, that integrate some test functions to `tol` of their size.

    `evaluate(t)` gives the columns to keep and the test functions, each as rows of an array. A panel is
    cut in four while the last Legendre coefficients of a test function matter.
    """
    lo, width = breaks[:-1], np.diff(breaks)
    kept, size, panels = [], np.zeros(1), 0
    for depth in range(MAX_DEPTH + 1):
        nodes = lo[:, None] + width[:, None] * (1 + _NODES) / 2
        columns, tests = (array.reshape(-1, *nodes.shape) for array in evaluate(nodes.ravel()))
        weights = width[:, None] * _TO_LEGENDRE[0]
        size = np.maximum(size, (np.abs(tests) * weights).sum(axis=(1, 2)) + 1e-300)
        error = (np.abs(tests @ _TO_LEGENDRE[-2:].T).sum(axis=2) * width / size[:, None]).max(axis=0)
        split = error > tol
        panels += lo.size
        if depth == MAX_DEPTH or panels + 4 * split.sum() > MAX_PANELS + 25 * breaks.size:
            if error[split].sum() > max(1e-4, 100 * tol):
                raise ValueError(f"cannot integrate {what}: there is a pole, or there are too many jumps")
            split[:] = False
        kept.append((lo[~split], weights[~split], columns[:, ~split]))
        if not split.any():
            break
        lo = (lo[split, None] + width[split, None] * np.arange(4) / 4).ravel()
        width = np.repeat(width[split] / 4, 4)
    starts, all_weights, all_columns = zip(*kept, strict=True)
    order = np.argsort(np.concatenate(starts))
    columns = np.concatenate(all_columns, axis=1)[:, order]
    return np.concatenate(all_weights)[order].ravel(), columns.reshape(len(columns), -1)


def mix(log_mass: Array, mean: Array, variance: Array) -> tuple[Array, Array, Array]:
    """The log mass, mean and variance of mixtures whose components run down the columns."""
    peak = log_mass.max(axis=0)
    shares = np.exp(log_mass - peak)
    total = shares.sum(axis=0)
    shares /= total
    centre = (shares * mean).sum(axis=0)
    return peak + np.log(total), centre, (shares * (variance + (mean - centre) ** 2)).sum(axis=0)
