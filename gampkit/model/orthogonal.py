"""Is a matrix orthogonal, and does it mix as a random orthogonal one does? Tests that use only products."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from ..numerics.inputs import TINY, Array, Function
from ..numerics.lanczos import Products, Stop, lanczos
from ..numerics.matrix import Matrix, nonzero
from ..numerics.seeds import fixed_rng
from .fit_test import RARE, FitTest
from .iid import CORRELATED

HARMLESS_SPREAD = 0.05  # times delta: to misjudge the constant c by this much costs about 0.01 of overlap
HALF_WAY = 0.5
STEPS = 4  # of Lanczos: enough for one large singular value to surface
LARGEST = 1.6  # times the mean: a harmless spread reaches 1.5
SAMPLED_ROWS = 4
CHANCE_KURTOSIS = 15  # two masks leave half of the inner products at 0, which alone gives 6
HARMLESS_KURTOSIS = 0.02  # times the shorter side: an oversampled Fourier transform has ten times this

_BETWEEN = (
    "A is neither i.i.d. nor orthogonal: its singular values are too even for the one, and too uneven for "
    "the other. If it was whitened in part, whiten it fully"
)
_STRUCTURED = (
    "A is orthogonal, but too structured: some of its rows, or columns, are nearly alike, as in an "
    "oversampled Fourier transform. Use several random masks, as CodedDiffraction does, or a random subset "
    "of the frequencies"
)


class Spread(NamedTuple):
    """The squared singular values of A, as one random vector shows them."""

    mean: float
    share: float  # their variance, as a share of an i.i.d. matrix's
    least: float  # the share that chance can leave an i.i.d. matrix
    most: float  # and the share that it can give one
    harmless: float

    @property
    def orthogonal(self) -> bool:
        return self.share < min(self.least, self.harmless, HALF_WAY)

    @property
    def tests(self) -> list[FitTest]:
        """For a matrix that is not orthogonal."""
        return [
            FitTest("orthogonality", max(1 - self.share, 0), 1 - self.least + self.harmless, _BETWEEN),
            FitTest("spread of the singular values", self.share, self.most + self.harmless, CORRELATED),
        ]


def spread_of(A: Matrix) -> Spread:
    """For an i.i.d. A, `share` has Fisher's F law."""
    short, long = min(A.n, A.d) - A.parts, max(A.n, A.d)
    probe = _probe(A)
    image = nonzero(_gram(A)(probe))
    mean = float(probe @ image)
    if short == 0:  # one row or one column is no evidence
        return Spread(mean, share=1, least=0, most=1, harmless=0)
    rest = np.linalg.norm(image / mean - probe)
    least, most = fdtri(short, long, [RARE, 1 - RARE])
    return Spread(mean, rest**2 * long / short, least, most, HARMLESS_SPREAD * max(A.delta, 1))


def orthogonal_tests(A: Matrix) -> list[FitTest]:
    """For an A that looks orthogonal, with entries of mean square 1/d."""
    top = lanczos(Products(_gram(A), _probe(A), float), Stop(1, STEPS, STEPS), bulk=1).eigenvalue
    largest = FitTest("largest singular value", top / max(A.delta, 1), LARGEST, _BETWEEN)
    return [largest] if A.n == A.d else [largest, _coherence(A)]


def _coherence(A: Matrix) -> FitTest:
    """The kurtosis of a row's inner products with the other rows; or of a column's, if n < d.

    In a random A they are Gaussian, and it is 3. If a few neighbours take most, it grows with the size of A.
    """
    short, long = min(A.n, A.d), max(A.n, A.d)
    chosen = fixed_rng("row signs").integers(long, size=SAMPLED_ROWS)
    units = np.equal.outer(np.arange(long), chosen).astype(float)
    squares = (A.dot(A.tdot(units)) if A.n > A.d else A.tdot(A.dot(units))) ** 2
    squares[np.equal.outer(np.arange(long) // A.parts, chosen // A.parts)] = 0
    kurtosis = np.mean(np.mean(squares**2, axis=0) / (np.mean(squares, axis=0) ** 2 + TINY))
    return FitTest("coherence", kurtosis, CHANCE_KURTOSIS + HARMLESS_KURTOSIS * short / A.parts, _STRUCTURED)


def _gram(A: Matrix) -> Function:
    """On the shorter side."""
    return A.gram(np.ones(A.n)) if A.n >= A.d else lambda u: A.dot(A.tdot(u))


def _probe(A: Matrix) -> Array:
    probe = fixed_rng("bidiagonal start").standard_normal(min(A.n, A.d))
    return probe / np.linalg.norm(probe)
