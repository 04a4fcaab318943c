"""The classical estimators, to set beside `learn`. Each takes (A, y), and gives shape (d,)."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import solve_triangular

from ..numerics.inputs import Array

SIR_SLICES, SAVE_SLICES = 10, 5  # SAVE estimates a covariance in each, and so takes fewer


def weighted_mean(A: Array, y: Array) -> Array:
    """The spike-triggered average, which ignores the covariance of the columns."""
    return (y - y.mean()) @ A


def least_squares(A: Array, y: Array) -> Array:
    """The same average, whitened."""
    return _on_whitened(A, lambda Q: y @ Q)


def sliced_inverse_regression(A: Array, y: Array) -> Array:
    """SIR (Li 1991): where the means of the rows differ most between slices of y."""

    def direction(Q: Array) -> Array:
        return _top(np.array([rows.sum(axis=0) / len(rows) ** 0.5 for rows in _slices(Q, y, SIR_SLICES)]))

    return _on_whitened(A, direction)


def sliced_average_variance(A: Array, y: Array) -> Array:
    """SAVE (Cook and Weisberg 1991): where their covariances differ most from the whole's."""

    def direction(Q: Array) -> Array:
        slices, identity = _slices(Q, y, SAVE_SLICES), np.eye(Q.shape[1])
        return _top(np.vstack([len(rows) ** 0.5 * (identity - np.cov(rows.T, ddof=0)) for rows in slices]))

    return _on_whitened(A, direction)


def principal_hessian_direction(A: Array, y: Array) -> Array:
    """pHd (Li 1992), which is the whitened spike-triggered covariance."""
    return _on_whitened(A, lambda Q: _top((Q.T * (y - y.mean())) @ Q))


def _on_whitened(A: Array, direction: Callable[[Array], Array]) -> Array:
    centred = A - A.mean(axis=0)
    L = np.linalg.cholesky(centred.T @ centred / len(A))
    return solve_triangular(L.T, direction(solve_triangular(L, centred.T, lower=True).T))


def _slices(Q: Array, y: Array, count: int) -> list[Array]:
    """Of about equal size. Equal values of y stay together."""
    edges = np.unique(y if np.unique(y).size <= count else np.quantile(y, np.arange(1, count) / count))
    which = np.searchsorted(edges, y)
    return [Q[which == each] for each in np.unique(which)]


def _top(M: Array) -> Array:
    """The top right singular vector."""
    return np.linalg.eigh(M.T @ M)[1][:, -1]
