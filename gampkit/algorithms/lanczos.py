"""The largest eigenvalues of a symmetric operator, by Lanczos with no restarts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import eigh_tridiagonal

from ..model.inputs import Array, Function
from ..model.rows import Rows


class TopPair(NamedTuple):
    vector: Array
    eigenvalue: float
    second: float  # from below; it converges more slowly than the first
    steps: int
    error: float  # residual/gap, which bounds the angle to the eigenvector


def lanczos(
    product: Function, start: Array, dtype: DTypeLike, tol: float, steps: tuple[int, int], bulk: float
) -> TopPair:
    """Run until residual/gap is below `tol`, between the least and the most `steps`.

    `bulk` is the share of the spectrum's width that the top of it takes. Far outliers are found first and
    leave gaps that mean nothing, so no gap counts for more than that, or than thrice the eigenvalue.
    """
    min_steps, max_steps = steps
    basis = Rows(start.size, dtype)
    vector = (start / np.linalg.norm(start)).astype(dtype)
    diagonal, beside = np.zeros(max_steps), np.zeros(max_steps)
    eps, width, next_look = float(np.finfo(basis.dtype).eps), 0.0, max(5, min_steps - 1)
    last = vector
    for k in range(max_steps):
        basis.append(vector)
        new = product(vector).astype(dtype, copy=False)
        diagonal[k] = vector @ new
        new -= float(diagonal[k]) * vector + float(beside[k - 1] if k else 0) * last
        beside[k] = basis.project_out(new)[1]
        width = max(width, abs(diagonal[k]) + beside[k])
        rounding = eps * width / np.sqrt(start.size)
        exhausted = beside[k] <= 8 * eps * width or k + 1 == start.size
        if exhausted or k >= min(next_look, max_steps - 1):
            values, vectors = eigh_tridiagonal(
                diagonal[: k + 1], beside[:k], select="i", select_range=(max(k - 1, 0), k), check_finite=False
            )
            residuals = beside[k] * np.abs(vectors[-1])
            gap = max(min(values[-1] - values[0], max(3 * abs(values[-1]), bulk * width)), 1e-300)
            error = max(residuals[-1], rounding) / gap if k else 0.0
            if exhausted or error <= tol or residuals[-1] < rounding:
                break
            next_look = k + 1 + k // (4 if error > 50 * tol else 8 if error > 5 * tol else 32)
        last, vector = vector, new / float(beside[k])
    top = basis.combine(vectors[:, -1].astype(dtype)).astype(float)
    return TopPair(top / np.linalg.norm(top), float(values[-1]), float(values[0]), k + 1, float(error))
