"""`learn` as users call it: choose a frame for A, start, run, and refuse what the theory does not cover."""

from math import sqrt
from typing import Any

import numpy as np
from scipy.special import ndtr

from ...model.design import Design
from ...model.iid import exact_spectrum
from ...model.recognised import Recognised
from ...numerics.inputs import Array, vector
from ...numerics.matrix import as_matrix
from ..convergence import warn_unless
from ..measure import View
from ..misfit import MisfitError
from .clean import MOST_DISPERSION, MOST_FAR, Frame, Table
from .link import LearntLink
from .prior import learn_prior
from .read import name_of, names_of, read_table
from .response import Response, standardised
from .result import LearntFit
from .search import Fit, search

FEWEST_ROWS = 15  # three in each fold
SPARE_ROWS = 10  # beyond d, for whitening to leave any that show the noise
WHITEN_FROM = 3  # rows for each column. With fewer, whitening costs independent columns much of their signal
FEWEST_FOR_A_PRIOR = 30  # columns
HARMLESS_DISTANCE, CHANCE_DISTANCE = (
    0.015,
    1.2,
)  # of A x from a Gaussian, by Kolmogorov; the second over sqrt(n)
MOST_RARE_COLUMNS = 2  # that vary only in the rows which were set aside
MOST_NAMED = 5

_NOT_GAUSSIAN = (
    "learn needs rows that are roughly Gaussian, but {}. Take logarithms of skewed columns, and drop "
    "those that "
    "sort the rows into groups. Or use a regression that assumes nothing of A, such as a generalized linear "
    "model or gradient boosting. check=False fits all the same, but may then claim more than it has"
)


def learn(A: Any, y: Any, *, check: bool = True) -> LearntFit:
    """Find the one direction x on which y depends, when nobody knows the link, the noise or the prior.

    The model is that each y depends on its row of A only through A @ x. The rows must be roughly Gaussian,
    with any means, units and covariance. This starts from the linear and the spectral estimator, and goes on
    by message passing, which learns the channel as it goes. It does nearly as well as `bayes_gamp` with the
    true one.

    Parameters
    ----------
    A : array or DataFrame, of shape (n, d)
        One row for each measurement. If the columns are correlated, there must be more rows than columns, and
        four times as many is good. If they are independent, any n will do, and a sparse or discrete x is
        learnt too. Constant and repeated columns, repeated rows and a few far rows are left out, and named.
    y : array of shape (n,)
        Real numbers in any units, labels or counts.
    check : bool, default True
        Refuse an A for which the result's measurements would not hold.

    Returns
    -------
    LearntFit
        `.x`, in the units of A's columns; `.measured`, its overlap as the data show it; `.found`, whether
        that beats chance; `.interval()` and `.table()` for the entries of x; `.predict(A)` for the mean of y;
        and `.converged`, `.message` and `.set_aside`.

    Raises
    ------
    MisfitError
        If the rows are far from Gaussian, or the columns are correlated and the rows too few.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> A = 20 + rng.standard_normal((1000, 100)).cumsum(axis=1)  # correlated columns, with means
    >>> signal = A @ rng.standard_normal(100)
    >>> y = 7 * abs(signal - signal.mean()) / signal.std() + rng.standard_normal(1000)
    >>> fit = gk.learn(A, y)
    >>> print(f"{fit.measured.value:.2f} {abs(np.corrcoef(A @ fit.x, signal)[0, 1]):.2f}")
    1.00 1.00
    """
    names, table = names_of(A), Table(read_table(A))
    y = vector("y", y, len(table.A))
    if table.distinct.size < FEWEST_ROWS:
        raise ValueError(f"learn needs {FEWEST_ROWS} different rows or more, but A has {table.distinct.size}")

    frame = _first_frame(table, check)
    if check:
        _refuse_uneven_rows(table, frame)
    if not np.ptp(y[frame.rows]):
        raise ValueError(
            f"y is {y[frame.rows[0]]:g} in every row that can be used, so it says nothing about x"
        )
    fit = search(frame, table.A, y)
    if _shows_a_prior(fit) and _is_iid(table.scaled):
        fit = max(
            fit,
            search(table.scaled, table.A, y),
            key=lambda each: (each.found, each.run.converged, each.run.measured.value),
        )
    if check and fit.found:
        _refuse_non_gaussian(fit.run.P)
    warn_unless(fit.run.converged, _outcome(fit))
    return _result(fit, table, y, names)


def _first_frame(table: Table, check: bool) -> Frame:
    n, d = table.distinct.size, table.A.shape[1]
    if n < WHITEN_FROM * d:
        d = table.scaled.columns.size
        if n < WHITEN_FROM * d and _is_iid(table.scaled):
            return table.scaled
    if n >= d + SPARE_ROWS:
        if table.whitened.rows.size >= table.whitened.columns.size + SPARE_ROWS // 2:
            return table.whitened
        n = table.whitened.rows.size
    if not check:
        return table.scaled
    entries = table.scaled.design.given._A
    if all(test.passed for test in exact_spectrum(as_matrix(entries / np.sqrt(table.scaled.sizes)[:, None]))):
        raise MisfitError(_NOT_GAUSSIAN.format("their sizes vary too much, or they are too sparse"))
    raise MisfitError(
        f"the columns of A are correlated, and {n} rows are too few to whiten {d} of them. Use fewer "
        "columns, such as the leading principal components; or whiten A by a covariance that is known from "
        "other data; or use ridge regression or the lasso"
    )


def _is_iid(frame: Frame) -> bool:
    design = Recognised(frame.design.given._A)
    tests = design.tests() + exact_spectrum(design.uncentred)
    return design.law == Design.GAUSSIAN and all(test.passed for test in tests)


def _shows_a_prior(fit: Fit) -> bool:
    """Whether the coefficients of a whitened fit look sparse or discrete, for the scaled columns."""
    frame, view = fit.frame, fit.run.view
    if frame.R is None or not fit.found or frame.columns.size < FEWEST_FOR_A_PRIOR:
        return False
    unwhitened = View(frame.coefficients(view.v) * frame.scale, view.tau / view.free)
    return not learn_prior(unwhitened).prior.is_gaussian


def _refuse_uneven_rows(table: Table, frame: Frame) -> None:
    rare = np.count_nonzero(np.ptp(table.A[:, frame.constant], axis=0))
    if rare > MOST_RARE_COLUMNS:
        raise MisfitError(_NOT_GAUSSIAN.format(f"{rare} columns are constant in all but a few rows"))
    if frame.far.any():
        raise MisfitError(_NOT_GAUSSIAN.format(f"over {MOST_FAR:.0%} of them lie far from the rest"))
    if frame.dispersion > MOST_DISPERSION:
        raise MisfitError(
            _NOT_GAUSSIAN.format("their sizes vary too much, as with heavy tails or sparse rows")
        )


def _refuse_non_gaussian(P: Array) -> None:
    shares = ndtr(np.sort(standardised(P)))
    distance = np.abs(shares - (np.arange(P.size) + 1 / 2) / P.size).max()
    if distance > HARMLESS_DISTANCE + CHANCE_DISTANCE / sqrt(P.size):
        raise MisfitError(
            _NOT_GAUSSIAN.format(
                f"A @ x is not: its Kolmogorov distance from one is {distance:.2g}, as when x rests "
                "on a few discrete columns"
            )
        )


def _outcome(fit: Fit) -> str:
    if not fit.found:
        return "nothing found: y depends on A no more than chance allows, so x is a guess. More rows may help"
    if fit.run.steps == 1:
        return "no step improved on the linear estimator, which is returned"
    if fit.run.converged:
        return f"converged in {fit.run.steps} steps"
    return (
        f"learn did not settle in {fit.run.steps} steps, so it may be worse than it measures. More rows "
        "may help"
    )


def _result(fit: Fit, table: Table, y: Array, names: list | None) -> LearntFit:
    frame, end, (n, d) = fit.frame, fit.run, table.A.shape
    view, fitted = end.view, frame.design.standard.dot(end.x)
    sign = -1 if end.P @ Response(y[frame.rows]).t < 0 else 1
    unit = sign / (fitted.std() or 1)

    def spread(values: Array, at: Array, size: int, elsewhere: float) -> Array:
        whole = np.full(size, elsewhere)
        whole[at] = values
        return whole

    x = frame.coefficients(unit * end.x)
    return LearntFit(
        x=spread(x, frame.columns, d, 0.0),
        measured=end.measured,
        found=bool(fit.found),
        converged=end.converged,
        message=". ".join([_outcome(fit), *_left_out(table, frame, names)]),
        set_aside=np.setdiff1d(np.arange(n), frame.rows),
        index=spread(unit * end.P, frame.rows, n, np.nan),
        link=LearntLink(unit * end.P * fit.found, y[frame.rows]),
        _names=names,
        _offset=float(frame.centre @ x),
        _unbiased=spread(frame.coefficients(sign * view.v / view.divisor), frame.columns, d, 0.0),
        _errors=spread(_errors(frame, view), frame.columns, d, np.inf),
        _degrees=max(view.free * frame.rows.size, 1),
    )


def _errors(frame: Frame, view: View) -> Array:
    """Of the coefficients. The scale of x is a convention, so a sure x has no error along itself."""
    if frame.R is None:
        return sqrt(view.tau) / view.divisor / frame.scale
    inverse = frame.coefficients(np.eye(frame.columns.size))
    along = inverse @ view.v / np.linalg.norm(view.v) * view.overlap().value
    return sqrt(view.tau) / view.divisor * np.sqrt(np.einsum("ij,ij->i", inverse, inverse) - along**2)


def _left_out(table: Table, frame: Frame, names: list | None) -> list[str]:
    n, d = table.A.shape
    repeated = np.setdiff1d(np.arange(d), np.r_[frame.columns, frame.constant])
    kinds: dict[str, Any] = {
        "Constant columns": [name_of(column, names) for column in frame.constant],
        "Columns that repeat earlier ones, or a sum of them": [name_of(column, names) for column in repeated],
        "Rows that repeat earlier ones": np.setdiff1d(np.arange(n), table.distinct),
        "Rows that nearly repeat earlier ones": frame.copies,
        "Rows that lie far from the rest": np.setdiff1d(table.distinct, np.r_[frame.rows, frame.copies]),
    }
    return [
        f"{kind}, left out: {', '.join(map(str, found[:MOST_NAMED]))}"
        + f" and {len(found) - MOST_NAMED} more" * (len(found) > MOST_NAMED)
        for kind, found in kinds.items()
        if len(found)
    ]
