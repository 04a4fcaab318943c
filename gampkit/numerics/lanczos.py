"""The largest eigenvalue of a Hermitian operator, and its eigenvector, by Lanczos with no restarts.

scipy's `eigsh` restarts, which costs products, and stops on the residual alone. This keeps its whole basis,
and stops on residual/gap, which is what sets the angle to the eigenvector.
"""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import eigh_tridiagonal

from .inputs import TINY, Array, Function, widest
from .rows import Basis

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


class Recurrence(Protocol):
    """D v_k = beside_(k-1) v_(k-1) + diagonal_k v_k + beside_k v_(k+1), for orthonormal v of this `size`."""

    size: int
    dtype: np.dtype

    def step(self) -> tuple[float, float]:
        """The next diagonal and beside."""

    def finish(self, coefficients: Array) -> Array:
        """A sum of the v so far, shape (size,). No step may follow."""


class Products:
    """The Recurrence of any `product`, which maps shape (d,) to (d,), from a start of shape (d,)."""

    def __init__(self, product: Function, start: Array, dtype: DTypeLike) -> None:
        self._product, self._basis = product, Basis(start.size, dtype)
        self.size, self.dtype = start.size, self._basis.dtype
        self._new = start.astype(dtype)
        self._beside = float(np.linalg.norm(self._new))

    def step(self) -> tuple[float, float]:
        vector = self._new / self._beside
        self._basis.append(vector)
        self._new = self._product(vector).astype(self.dtype, copy=False)
        along, self._beside = self._basis.project_out(self._new)
        return float(along[-1].real), self._beside

    def finish(self, coefficients: Array) -> Array:
        return self._basis.combine(coefficients.astype(self.dtype))


def lanczos(recurrence: Recurrence, stop: Stop, bulk: float) -> Ritz:
    """The top of the spectrum.

    `bulk` is the share of the spectrum's width that all but far negative outliers take. Those are found
    first, and leave gaps that mean nothing.
    """
    d, eps = recurrence.size, float(np.finfo(recurrence.dtype).eps)
    diagonal, beside = np.zeros((2, stop.max_steps))
    width = 0.0  # of the spectrum, as seen so far
    next_look = max(FIRST_LOOK, stop.min_steps - 1)
    for k in range(stop.max_steps):
        diagonal[k], beside[k] = recurrence.step()
        width = max(width, abs(diagonal[k]) + beside[k])

        exhausted = beside[k] <= EXHAUSTED * eps * width or k + 1 == d
        if exhausted or k >= min(next_look, stop.max_steps - 1):
            values, vectors = eigh_tridiagonal(
                diagonal[: k + 1], beside[:k], select="i", select_range=(max(k - 1, 0), k), check_finite=False
            )
            second, top = values[0], values[-1]
            residual = beside[k] * abs(vectors[-1, -1])
            rounding = eps * width / np.sqrt(d)
            gap = min(top - second, max(GAP_CAP * abs(top), bulk * width))
            error = max(residual, rounding) / max(gap, TINY) if k else 0.0
            if exhausted or error <= stop.tol or residual < rounding:
                break
            next_look = k + 1 + _steps_to_skip(k, error / stop.tol)

    best: Array = recurrence.finish(vectors[:, -1]).astype(widest(recurrence.dtype))
    return Ritz(best / np.linalg.norm(best), float(top), float(second), k + 1, float(error))


def _steps_to_skip(steps: int, excess: float) -> int:
    """A look costs as much as a small product, so look less often while the error is far from its goal."""
    far, near = 50, 5  # times the tolerance
    return steps // (4 if excess > far else 8 if excess > near else 32)
