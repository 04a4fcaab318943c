"""The largest eigenvalue of a Hermitian operator, and its eigenvector, by Lanczos with no restarts.

scipy's `eigsh` restarts, which costs products, and stops on the residual alone. This keeps its whole basis,
and stops on residual/gap, which is what sets the angle to the eigenvector.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import eigh_tridiagonal

from .inputs import TINY, Array, Function, widest
from .rows import Rows

MAX_STEPS = 2000  # the basis is kept whole, so time grows with the square of the steps
FIRST_LOOK = 5  # with fewer steps, the gap between the top two Ritz values means nothing
EXHAUSTED = 8  # a new direction of this many roundings is none: the basis spans an invariant subspace
GAP_CAP = 3  # no gap counts for more than this many times the eigenvalue, or than the bulk's width


class Stop(NamedTuple):
    """Stop once residual/gap is below `tol`, between the least and the most steps."""

    tol: float
    min_steps: int = 1
    max_steps: int = MAX_STEPS


class Ritz(NamedTuple):
    """The best estimates from the basis."""

    vector: Array  # (d,), of norm 1
    eigenvalue: float
    second: float  # from below; it converges more slowly than the first
    steps: int
    error: float  # residual/gap


def lanczos(product: Function, start: Array, dtype: DTypeLike, stop: Stop, bulk: float) -> Ritz:
    """The top of the spectrum of `product`, which maps shape (d,) to (d,), from a start of shape (d,).

    `bulk` is the share of the spectrum's width that all but far negative outliers take. Those are found
    first, and leave gaps that mean nothing.
    """
    basis = Rows(start.size, dtype)
    eps = float(np.finfo(basis.dtype).eps)
    diagonal, beside = np.zeros((2, stop.max_steps))
    vector = last = (start / np.linalg.norm(start)).astype(dtype)
    width = 0.0  # of the spectrum, as seen so far
    next_look = max(FIRST_LOOK, stop.min_steps - 1)
    for k in range(stop.max_steps):
        basis.append(vector)
        new = product(vector).astype(dtype, copy=False)
        diagonal[k] = np.vdot(vector, new).real
        new -= float(diagonal[k]) * vector + float(beside[k - 1] if k else 0) * last
        beside[k] = basis.project_out(new).remainder
        width = max(width, abs(diagonal[k]) + beside[k])

        exhausted = beside[k] <= EXHAUSTED * eps * width or k + 1 == start.size
        if exhausted or k >= min(next_look, stop.max_steps - 1):
            values, vectors = eigh_tridiagonal(
                diagonal[: k + 1], beside[:k], select="i", select_range=(max(k - 1, 0), k), check_finite=False
            )
            second, top = values[0], values[-1]
            residual = beside[k] * abs(vectors[-1, -1])
            rounding = eps * width / np.sqrt(start.size)
            gap = min(top - second, max(GAP_CAP * abs(top), bulk * width))
            error = max(residual, rounding) / max(gap, TINY) if k else 0.0
            if exhausted or error <= stop.tol or residual < rounding:
                break
            next_look = k + 1 + _steps_to_skip(k, error / stop.tol)
        last, vector = vector, new / float(beside[k])

    best: Array = basis.combine(vectors[:, -1].astype(dtype)).astype(widest(basis.dtype))
    return Ritz(best / np.linalg.norm(best), float(top), float(second), k + 1, float(error))


def _steps_to_skip(steps: int, excess: float) -> int:
    """A look costs as much as a small product, so look less often while the error is far from its goal."""
    far, near = 50, 5  # times the tolerance
    return steps // (4 if excess > far else 8 if excess > near else 32)
