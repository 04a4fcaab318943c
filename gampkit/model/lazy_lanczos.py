"""Lanczos's recurrence on a lazy Gaussian matrix, with the same law and about half of the passes over memory.

Each step meets one new direction e of R^d, and that is uniform outside the span of the earlier ones. Its
entries do not matter until the end, so the steps hold vectors of R^d by their coordinates. And the recurrence
needs D v_k only along the directions that are still *open*: those that are not yet Lanczos vectors.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cholesky, qr
from scipy.linalg.blas import get_blas_funcs

from ..numerics.inputs import Array
from ..numerics.lazy import Side
from ..numerics.rows import Rows

WELL_APART = 4  # Gaussian vectors with this many entries for each of them are safe for Cholesky's QR


class LazyRecurrence:
    """For D = A^T diag(weights) A. A's `right` questions must span the start and all its `left` answers."""

    def __init__(
        self,
        right: Side,
        left: Side,
        weights: Array,
        start: Array,
        rng: np.random.Generator,
        normals: Callable,
        rounding: float,
    ) -> None:
        self._right, self._left, self._weights = right, left, weights
        self._rng, self._normals, self._rounding = rng, normals, rounding
        self.size, self.dtype = right.questions.length, right.questions.dtype
        self._vectors: list[Array] = []  # Lanczos's, by their coordinates

        # The open directions, of which the first is v_k; and their products with A.
        known = right.questions.count
        self._open = np.eye(known + 1, known, -1, self.dtype)
        self._images = np.vstack([np.zeros(weights.size, self.dtype), *right.answers.blocks])
        self._turn_to(np.r_[0, right.questions.dot(start)].astype(self.dtype))

    def step(self) -> tuple[float, float]:
        self._vectors.append(self._open[0].copy())
        u = self._weights * self._images[0]
        along = (self._images @ u.conj()).conj()  # D v_k, along each open direction
        diagonal = float(along[0].real)

        along[0] = self._open[0] = self._images[0] = 0  # v_k is closed, and e takes its place
        parts, remainder = self._left.questions.project_out(u)
        if remainder**2 > self._rounding**2 * np.vdot(parts, parts).real:
            u *= 1 / remainder
            self._left.questions.append(u)
            along[0] = remainder * self._new_direction(u)
        return diagonal, self._turn_to(along)

    def _new_direction(self, u: Array) -> float:
        """The norm of the part of A^T u that is new, for the latest left question u. That part defines e."""
        room = self.size - self._right.answers.count
        if room == 0:
            return 0.0
        parts = 2 if self.dtype.kind == "c" else 1
        norm = (self._rng.chisquare(parts * room) / (parts * self.size)) ** 0.5

        # A e is known along the left questions: it is 0 along all but u.
        questions, noise = self._left.questions, self._normals(u.size)
        along = questions.dot(noise)
        along[-1] -= norm
        np.subtract(noise, questions.combine(along), out=self._images[0])
        self._right.answers.append(self._images[0])
        self._open = np.concatenate([self._open, np.eye(len(self._open), 1, dtype=self.dtype)], axis=1)
        return norm

    def _turn_to(self, coefficients: Array) -> float:
        """Reflect the open directions, so that the first is this sum of them. Returns the sum's norm."""
        norm = float(np.sqrt(np.vdot(coefficients, coefficients).real))
        unit = coefficients / (norm or 1)
        shares = unit[1:, None].conj() / (1 + unit[0])
        for rows in self._open, self._images:
            first = unit @ rows
            rows[1:] -= shares * (rows[0] + first)
            rows[0] = first
        return norm

    def finish(self, coefficients: Array) -> Array:
        """Draw the new directions, and give the sum of Lanczos's vectors."""
        self._draw_directions()
        total = np.zeros(self._right.questions.count, self.dtype)
        for coefficient, vector in zip(coefficients, self._vectors, strict=True):
            total[: vector.size] += coefficient * vector
        self._images = np.zeros(0)  # to free them
        return self._right.questions.combine(total)

    def tell_matrix(self) -> None:
        """Give the new left questions their answers, which only a new direction needs."""
        self._draw_directions()
        right, left = self._right, self._left
        for questions in left.questions.since(left.answers.count):
            for row in right.questions.combine(right.answers.dot_each(questions)):
                left.answers.append(row)

    def _draw_directions(self) -> None:
        questions, answers = self._right
        if answers.count > questions.count:
            for row in _frame(questions, answers.count - questions.count, self._normals):
                questions.append(row)


def _frame(earlier: Rows, count: int, normals: Callable) -> Array:
    """Shape (count, length): uniformly random orthonormal rows, which are orthogonal to the earlier ones."""
    rows = np.empty((count, earlier.length), earlier.dtype)
    for row in rows:
        row[:] = normals(earlier.length)
    if WELL_APART * (earlier.count + count) > earlier.length:
        Q, R = qr(np.vstack([*earlier.blocks, rows]).T, mode="economic")
        return (Q * np.sign(R.diagonal())).T[earlier.count :]
    rows -= earlier.combine(earlier.dot_each(rows))
    R = cholesky(rows.conj() @ rows.T, check_finite=False)
    return get_blas_funcs("trsm", [rows])(1, R, rows.T, side=1, overwrite_b=True).T
