"""Lanczos's recurrence on a lazy Gaussian matrix, with the same law and about half of the passes over memory.

Each step meets one new direction e of R^d, and that is uniform outside the span of the earlier ones. Its
entries do not matter until the end, so the steps hold vectors of R^d by their coordinates. And the recurrence
needs D v_k only along the directions that are still *open*: those that are not yet Lanczos vectors.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, qr
from scipy.linalg.blas import get_blas_funcs

from ..numerics.inputs import Array
from ..numerics.rows import Basis, Rows

WELL_APART = 4  # Gaussian vectors with this many entries for each of them are safe for Cholesky's QR


class Side(NamedTuple):
    """Orthonormal questions put to A, or to its transpose, and the answers that they got."""

    questions: Basis
    answers: Rows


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
    ) -> None:
        self._right, self._left, self._weights = right, left, weights
        self._rng, self._normals = rng, normals
        self.size, self.dtype = right.questions.length, right.questions.dtype
        self._vectors: list[Array] = []  # Lanczos's, by their coordinates
        self._new = Rows(weights.size, self.dtype)  # A e, for each new direction
        self._drawn: Array | None = None  # the one sum of those directions that `finish` gives entries

        # The open directions, of which the first is v_k; and their products with A.
        self._open = np.eye(right.questions.count, dtype=self.dtype)
        self._images = np.vstack(right.answers.blocks)
        self._turn_to(right.questions.dot(start))

    def step(self) -> tuple[float, float]:
        self._vectors.append(self._open[0].copy())
        u = self._weights * self._images[0]
        along = (self._images @ u.conj()).conj()  # D v_k, along each open direction
        diagonal = float(along[0].real)

        projection = self._left.questions.project_out(u)
        is_new, remainder = projection.is_new, projection.remainder
        if is_new:
            u *= 1 / remainder
            self._left.questions.append(u)
        if is_new and self._open.shape[1] < self.size:
            along[0] = remainder * self._open_a_direction()  # it takes the place of v_k
        else:
            along, self._open, self._images = along[1:], self._open[1:], self._images[1:]
        return diagonal, self._turn_to(along) if along.any() else 0.0

    def _open_a_direction(self) -> float:
        """The part of A^T u that is new, for the latest left question u, defines e. Returns its norm."""
        parts = 2 if self.dtype.kind == "c" else 1
        room = self.size - self._open.shape[1]
        norm = (self._rng.chisquare(parts * room) / (parts * self.size)) ** 0.5

        # A e is known along the left questions: it is 0 along all but u.
        questions, noise = self._left.questions, self._normals(self._weights.size)
        known = np.zeros(questions.count, self.dtype)
        known[-1] = norm
        questions.set_coordinates(noise, known)
        self._images[0] = noise
        self._new.append(noise)

        earlier, self._open = self._open, np.zeros((len(self._open), self.size - room + 1), self.dtype)
        self._open[1:, :-1], self._open[0, -1] = earlier[1:], 1
        return norm

    def _turn_to(self, coefficients: Array) -> float:
        """Reflect the open directions, so that the first is this sum of them. Returns the sum's norm."""
        norm = float(np.sqrt(np.vdot(coefficients, coefficients).real))
        unit = coefficients / norm
        phase = np.sign(unit[0]) or 1
        shares = _shares(unit)
        for rows in self._open, self._images:
            first = unit @ rows
            mirror = phase * rows[0] + first
            for row, share in zip(rows[1:], shares, strict=True):
                row -= share * mirror
            rows[0] = first
        return norm

    def finish(self, coefficients: Array) -> Array:
        """The sum of Lanczos's vectors. Of the new directions, only the one that it needs is drawn."""
        questions, answers = self._right
        total = np.zeros(questions.count + self._new.count, self.dtype)
        for coefficient, vector in zip(coefficients, self._vectors, strict=True):
            total[: vector.size] += coefficient * vector
        known, new = np.split(total, [questions.count])
        self._images = np.zeros(0)  # to free them
        if norm := float(np.linalg.norm(new)):
            self._drawn = new / norm
            questions.append(_frame(questions, 1, self._normals)[0])
            answers.append(self._new.combine(self._drawn))
            known = np.r_[known, norm].astype(self.dtype)
        return questions.combine(known)

    def tell_matrix(self) -> None:
        """Draw the other new directions, and answer the new left questions. Most trials never need this."""
        right, left = self._right, self._left
        images = (row for block in self._new.blocks for row in block)
        if self._drawn is not None:  # reflect them as `_turn_to` does, to put the drawn one first
            unit = self._drawn
            mirror = (np.sign(unit[0]) or 1) * next(images) + right.answers.blocks[-1][-1]
            images = (row - share * mirror for row, share in zip(images, _shares(unit), strict=True))
        for image in images:
            right.answers.append(image)
        self._new.blocks.clear()
        if count := right.answers.count - right.questions.count:
            for row in _frame(right.questions, count, self._normals):
                right.questions.append(row)
        for _, questions in left.questions.since(left.answers.count):
            for row in right.questions.combine(right.answers.dot_each(questions)):
                left.answers.append(row)


def _shares(unit: Array) -> Array:
    """Of the mirror's normal, that each later direction loses in a reflection of the first on to this sum."""
    return unit[1:].conj() / (1 + abs(unit[0]))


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
