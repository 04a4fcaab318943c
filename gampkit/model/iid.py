"""Does a matrix look i.i.d.? Tests that use only products.

For an i.i.d. A, the squared entries of its Golub-Kahan bidiagonal are independent chi-squares. Each bound
is a departure that costs little overlap, plus what chance gives at that size.
"""

import numpy as np

from ..numerics.inputs import Array
from ..numerics.matrix import PROBES, Matrix, Scaled
from ..numerics.rows import Rows
from ..numerics.seeds import fixed_rng
from .fit_test import FitTest

STEPS = 6  # of Golub-Kahan: enough for one large singular value to surface
LEAST_SQUARE = 1e-30  # for a matrix whose rank runs out
HARMLESS_ENTRY, CHANCE_ENTRY, SKEW_ENTRY = 0.2, 8, 10  # the last two: 5.7 deviations of a chi-square
HARMLESS_COLUMNS, CHANCE_COLUMNS = 0.05, 4  # a variance of the columns' variances; 4.9 deviations
HARMLESS_ROWS, CHANCE_ROWS = 0.02, 2  # the same for the rows


def iid_tests(A: Scaled) -> list[FitTest]:
    degrees = np.array([A.n, A.d - 1]) - np.arange(STEPS)[:, None]
    squares = _bidiagonal(A.rough)
    return [_largest_entry(squares, degrees), _column_spread(A, squares, degrees), _row_spread(A.unscaled)]


def _largest_entry(squares: Array, degrees: Array) -> FitTest:
    entries = (squares / degrees / (squares.sum() / degrees.sum())).ravel()
    bounds = (1 + HARMLESS_ENTRY + CHANCE_ENTRY / np.sqrt(degrees) + SKEW_ENTRY / degrees).ravel()
    worst = np.argmax(entries / bounds)
    cause = "A has a mean or a common factor; centre its columns"
    return FitTest("largest bidiagonal entry", entries[worst], bounds[worst], cause)


def _column_spread(A: Matrix, squares: Array, degrees: Array) -> FitTest:
    diagonal, beside = squares.sum(axis=0) / degrees.sum(axis=0)
    bound = 1 + HARMLESS_COLUMNS * A.delta + CHANCE_COLUMNS * np.sqrt(1 / A.n + 1 / A.d)
    return FitTest(
        "column spread", beside / diagonal, bound, "A has uneven or correlated columns; whiten them"
    )


def _row_spread(A: Matrix) -> FitTest:
    """The variance of the rows' squared norms, less what the probes' own chance adds."""
    probe_variance = 2 / PROBES
    variance = A.row_powers.var() / A.row_powers.mean() ** 2
    spread = (variance - probe_variance) / (1 + probe_variance)
    bound = HARMLESS_ROWS + CHANCE_ROWS / np.sqrt(A.n)
    return FitTest("row spread", spread, bound, "A has uneven or very sparse rows")


def _bidiagonal(A: Matrix) -> Array:
    """The squared entries, shape (STEPS, 2), from Lanczos on A^T A, whose tridiagonal they factor."""
    gram = A.gram(np.ones(A.n))
    basis, squares = Rows(A.d, float), np.zeros((STEPS, 2))
    vector = fixed_rng("bidiagonal start").standard_normal(A.d)
    norm, beside = float(np.linalg.norm(vector)), 0.0
    for step in range(STEPS):
        vector = vector / (norm or 1)
        basis.append(vector)
        vector = gram(vector).astype(float)
        weights, norm = basis.project_out(vector)
        diagonal = max(weights[-1] - beside, LEAST_SQUARE)
        beside = norm**2 / diagonal
        squares[step] = diagonal, beside
    return squares
