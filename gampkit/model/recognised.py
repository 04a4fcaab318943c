"""A user's matrix, as the theory needs it: which design it is, at which scale, and whether it was centred."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from ..numerics.inputs import Array
from ..numerics.matrix import Matrix, PlusOuter, Scaled, as_matrix
from ..numerics.pairs import in_pairs
from ..numerics.seeds import fixed_rng
from .design import Design
from .fit_test import FitTest, first_cause
from .iid import circularity, is_centred, spectrum_tests, tests_of_entries
from .orthogonal import Spread, orthogonal_tests, spread_of

ADJOINT_ROUNDING = 1e-3  # relative; far above float32's
USUAL_SCALE = 5  # standard errors; an estimated scale this near to a usual one is taken for it


class Recognised:
    """`given` is the matrix itself, and `in_pairs` the real form on which the algorithms work.

    A matrix whose `law` is told, or a lazy one, was drawn from that law, and is taken as it is: as
    `centred`, if that is told too.
    """

    def __init__(self, A: Any, law: Design | None = None, centred: bool = False) -> None:
        self._known_to_be_centred = centred
        self.given = as_matrix(A)
        self.in_pairs = in_pairs(self.given)
        self._drawn = self.given.lazy or law is not None
        if law is None:
            orthogonal = A.orthogonal if self.given.lazy else self._spread.orthogonal
            law = Design.of(self.given.dtype, orthogonal)
        self.law = law

    @cached_property
    def scale(self) -> float:
        """A over this has entries of mean square 1/d. It is exact if A is orthogonal, or of a usual scale."""
        A = self.in_pairs
        if self._drawn:
            return 1.0
        if self.law.orthogonal:
            return float(np.sqrt(spread_of(A).mean / max(A.delta, 1)))
        power = float(A.row_powers.mean())
        error = np.sqrt(2 / (self.given.n * A.row_degrees))
        # A variance of 1/d, 1 or 1/n: in each entry, or in each of its parts.
        usual = np.outer([1, self.given.d, 1 / A.delta], [1, A.parts]).ravel()
        return float(np.sqrt(next(iter(usual[np.abs(np.log(power / usual)) < USUAL_SCALE * error]), power)))

    @property
    def standard(self) -> Scaled:
        return Scaled(self.in_pairs, self.scale)

    @cached_property
    def centred(self) -> bool:
        """A complex design has no linear estimator, and loses nothing by it."""
        if self._drawn:
            return self._known_to_be_centred
        return self.in_pairs is self.given and is_centred(self.given)

    @cached_property
    def uncentred(self) -> Matrix:
        """A, with a random mean put back if it was centred. Without one, xs can lose much of its overlap."""
        A = self.given
        if not self.centred:
            return A
        row = fixed_rng("mean row").standard_normal(A.d)
        if self.law.orthogonal:
            return PlusOuter(A, *self._turned_to_the_mean(row / np.linalg.norm(row)))
        return PlusOuter(A, np.ones(A.n), row * self.scale / np.sqrt(A.n * A.d) - A.column_sketch.sums / A.n)

    def tests(self) -> list[FitTest]:
        """Whether A could have been drawn from the law."""
        if self._drawn:
            return []
        A, parts = self.standard, self.in_pairs.parts
        own = (
            orthogonal_tests(A.rough)
            if self.law.orthogonal
            else [*self._spread.tests, *spectrum_tests(A.rough)]
        )
        suspect = not all(test.passed for test in own)
        specific, vague = tests_of_entries(self.in_pairs, suspect)
        specific[:0] = [_adjoint(self.in_pairs)] if isinstance(self.given._A, LinearOperator) else []
        specific += [circularity(self.given)] if parts > 1 else []
        return first_cause(specific, [*own, *vague])

    @cached_property
    def _spread(self) -> Spread:
        return spread_of(self.in_pairs.rough)

    def _turned_to_the_mean(self, m: Array) -> tuple[Array, Array]:
        """Turn A m, for a unit vector m, towards the constant as far as chance would. A stays orthogonal."""
        A = self.given
        return self.scale / np.sqrt(A.n) + (np.sqrt(1 - 1 / A.delta) - 1) * A.dot(m), m


def _adjoint(A: Matrix) -> FitTest:
    """<v, A^T A v> must be |A v|^2."""
    v = fixed_rng("bidiagonal start").standard_normal(A.d)
    image = A.dot(v)
    factor = float(v @ A.tdot(image) / (image @ image))
    cause = (
        f"rmatvec is not the adjoint of matvec, but gives {factor:.3g} times what it should. "
        "The adjoint of fft is ifft with norm='forward', and a mask must be conjugated"
    )
    return FitTest("adjoint", abs(factor - 1), ADJOINT_ROUNDING, cause)
