"""Does a matrix look i.i.d.? Tests that use only products, from the most telling cause to the vaguest.

Each bound is a departure that costs little overlap, plus what chance gives at that size.
"""

import numpy as np
from scipy.special import chdtri, fdtri

from ..numerics.inputs import TINY, Array
from ..numerics.matrix import PROBES, Matrix
from ..numerics.rows import Basis
from ..numerics.seeds import fixed_rng
from .fit_test import RARE, FitTest

SAME = 1e-5  # columns whose directions differ by less are one, to the rounding of float32
FEWEST_ROWS = 4  # with fewer, columns point the same way by chance
HARMLESS_MEAN = 0.25  # of the sum of the rows' own squared norm
HARMLESS_COLUMNS, CHANCE_COLUMNS = 0.05, 3.5  # the variance of a covariance's eigenvalues; 4.9 deviations
HARMLESS_ROWS, CHANCE_ROWS = 0.02, 11  # the same for the rows' squared norms; deviations, of a skewed law
HARMLESS_ENTRY, CHANCE_ENTRY, SKEW_ENTRY = 0.2, 8, 10  # the last two: 5.7 deviations of a chi-square

FEW = 20  # with fewer rows or columns, the singular values themselves are cheap
SPREAD_SEES_REPEATS = 300  # from this d on, repeated rows show clearly in the spread of the singular values
HARMLESS_REPEATS = 0.2  # of the rows; the noise is then understated by a third at most
STEPS = 4  # of Golub-Kahan: enough for one large singular value to surface
LEAST_SQUARE = 1e-30  # for a matrix whose rank runs out

_REPEATED = "A has repeated rows; keep one of each"
CORRELATED = (
    "A has uneven or correlated columns. Divide each column by its standard deviation, "
    "or multiply A by the inverse square root of the columns' true covariance. If nobody knows it, "
    "use gk.learn"
)


def tests_of_entries(A: Matrix, suspect: bool) -> tuple[list[FitTest], list[FitTest]]:
    """For any design: the tests that name a fault, and the vaguer ones. A `suspect` A gets a closer look."""
    mean = _mean(A)
    look_for_repeats = suspect or A.d < SPREAD_SEES_REPEATS or not mean.passed
    repeats = [_repeated_rows(A)] if look_for_repeats else []
    return [_idle_columns(A), *repeats, mean], [_row_spread(A)]


def spectrum_tests(A: Matrix) -> list[FitTest]:
    """Whether the singular values spread no more than those of an i.i.d. matrix."""
    return exact_spectrum(A) if min(A.n, A.d) < FEW * A.parts else _sketched_spectrum(A)


def circularity(A: Matrix) -> FitTest:
    """For a complex A. Without the conjugate, A^T A v is only as large as A^T of any vector of that norm."""
    image = A.rough.dot(fixed_rng("row probes").standard_normal(A.d))
    turned = image * np.exp(2j * np.pi * fixed_rng("row signs").random(A.n))
    plain, any_other = (np.linalg.norm(A.rough.tdot(u)) ** 2 for u in (image.conj(), turned))
    cause = "A is real but for a phase in each column, so x and its conjugate give the same y: use the real A"
    bound = HARMLESS_COLUMNS * A.delta + fdtri(A.d, A.d, 1 - RARE)
    return FitTest("circularity", plain / max(any_other, TINY), bound, cause)


def mean_power(A: Matrix) -> float:
    """|A^T 1|^2/n over the rows' mean squared norm: a chi-square with d degrees, over d, if A is i.i.d."""
    return float(A.column_sketch.sums @ A.column_sketch.sums) / A.n / float(A.row_powers.mean())


def is_centred(A: Matrix) -> bool:
    """Whether the columns' means are smaller than independent entries leave them."""
    return A.n > 1 and mean_power(A) < min(chdtri(A.d, 1 - RARE) / A.d, 1 - HARMLESS_MEAN)


def _mean(A: Matrix) -> FitTest:
    squares = A.column_sketch.sums**2
    cause = "A has a mean; subtract from each column its own"
    power, column = mean_power(A), squares.argmax() // A.parts
    if A.parts > 1:  # a Fourier transform has one constant column, which does no harm where the link is even
        power *= 1 - squares.reshape(-1, A.parts)[column].sum() / (squares.sum() + TINY)
    elif A.d > 2 and squares.max() > squares.sum() / 2:
        cause = f"column {column} of A, counted from 0, has a mean; centre it, or drop it if it is constant"
    return FitTest("mean of the columns", power, HARMLESS_MEAN + chdtri(A.d, RARE) / A.d, cause)


def _idle_columns(A: Matrix) -> FitTest:
    """Columns that are zero, or multiples of another. No data can show their entry of x."""
    name, probed = "zero or repeated columns", A.column_sketch.probed
    norms = np.linalg.norm(probed, axis=1)
    zero = np.flatnonzero(norms == 0)
    if zero.size:
        return FitTest(
            name,
            zero.size,
            0,
            f"column {zero[0] // A.parts} of A, counted from 0, is zero{_others(zero[:: A.parts])}; drop it",
        )
    directions = probed * (np.sign(probed[:, :1]) / norms[:, None])
    order = np.argsort(directions[:, 0])
    twins = np.flatnonzero(np.abs(np.diff(directions[order], axis=0)).max(axis=1) < SAME)
    if not twins.size or A.n < FEWEST_ROWS:
        return FitTest(name, 0, 0, "a column of A is zero, or repeats another")
    first, second = sorted(order[twins[0] : twins[0] + 2] // A.parts)
    cause = (
        f"column {second} of A, counted from 0, repeats column {first}{_others(twins[:: A.parts])}; drop it"
    )
    return FitTest(name, twins.size, 0, cause)


def _others(found: Array) -> str:
    return f", and {found.size - 1} more are like it" if found.size > 1 else ""


def exact_spectrum(A: Matrix) -> list[FitTest]:
    """John's test of sphericity, on the shorter side."""
    k, m = min(A.n, A.d), max(A.n, A.d)
    if k == A.parts:
        return []
    thin = A.dot(np.eye(k)) if A.d == k else A.tdot(np.eye(k))
    gram = thin.T @ thin
    variance = float(k * np.sum((gram / gram.trace()) ** 2) - 1)  # of its eigenvalues, at a mean of 1
    degrees = k * (k + 2 - A.parts) / (2 * A.parts) - 1  # of the chi-square that m k variance/(2 parts) is
    long_tail = 1 + 1 / m**0.5  # at small m
    most = HARMLESS_COLUMNS + 2 * A.parts * chdtri(degrees, RARE) / (m * k) * long_tail
    return [FitTest("column spread", variance, most, CORRELATED)]


def _sketched_spectrum(A: Matrix) -> list[FitTest]:
    """For an i.i.d. A, the squared entries of its Golub-Kahan bidiagonal are independent chi-squares."""
    degrees = np.array([A.n, A.d - 1]) - np.arange(STEPS)[:, None]
    squares = _bidiagonal(A)
    diagonal, beside = squares.sum(axis=0) / degrees.sum(axis=0)
    bound = 1 + HARMLESS_COLUMNS * A.delta + np.expm1(CHANCE_COLUMNS * np.sqrt(1 / A.n + 1 / A.d))
    spread = FitTest("column spread", beside / diagonal, bound, CORRELATED)

    entries = (squares / degrees / (squares.sum() / degrees.sum())).ravel()
    bounds = (1 + HARMLESS_ENTRY + CHANCE_ENTRY / np.sqrt(degrees) + SKEW_ENTRY / degrees).ravel()
    worst = np.argmax(entries / bounds)
    return [
        spread,
        FitTest("largest bidiagonal entry", entries[worst], bounds[worst], CORRELATED),
    ]


def _row_spread(A: Matrix) -> FitTest:
    """The variance of the rows' squared norms, less what independent entries give it."""
    own = 2 / A.row_degrees
    spread = (A.row_powers.var() / A.row_powers.mean() ** 2 - own) / (1 + own)
    most = 2 / min(PROBES, A.d)  # so that an array and an operator have one bound
    deviation = most / (1 + most) * np.sqrt((2 + 6 * most) / A.n)
    return FitTest(
        "row spread", spread, HARMLESS_ROWS + CHANCE_ROWS * deviation, "A has uneven or very sparse rows"
    )


def _repeated_rows(A: Matrix) -> FitTest:
    """The share of rows that repeat an earlier one, beyond what entries of +-1 would give by chance."""
    products = A.rough.dot(fixed_rng("row probes").standard_normal((A.d, 2)))
    repeats = 1 - np.unique(products @ [1, 1j]).size / A.n
    by_chance = min(A.n / 2**A.d, 1) if np.ptp(A.row_powers) < SAME * A.row_powers.max() else 0
    return FitTest("repeated rows", repeats, HARMLESS_REPEATS + by_chance, _REPEATED)


def _bidiagonal(A: Matrix) -> Array:
    """The squared entries, shape (STEPS, 2), from Lanczos on A^T A, whose tridiagonal they factor."""
    gram = A.gram(np.ones(A.n))
    basis, squares = Basis(A.d, float), np.zeros((STEPS, 2))
    vector = fixed_rng("bidiagonal start").standard_normal(A.d)
    norm, beside = float(np.linalg.norm(vector)), 0.0
    for step in range(STEPS):
        vector = vector / max(norm, TINY)
        basis.append(vector)
        vector = gram(vector).astype(float)
        weights, norm = basis.project_out(vector)
        diagonal = max(weights[-1] - beside, LEAST_SQUARE)
        beside = norm**2 / diagonal
        squares[step] = diagonal, beside
    return squares
