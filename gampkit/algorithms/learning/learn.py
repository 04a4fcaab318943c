"""`learn` as users call it: choose a frame for A, search, and refuse what the theory does not cover."""

from typing import Any

import numpy as np

from ...numerics.inputs import vector
from ..convergence import warn_unless
from ..measure import View
from .clean import Table
from .prior import learn_prior
from .read import names_of, read_table
from .report import outcome, report
from .result import LearntFit
from .search import Fit, search
from .suitable import first_frame, is_iid, refuse_non_gaussian, refuse_uneven_rows

FEWEST_ROWS = 15  # three in each fold
FEWEST_FOR_A_PRIOR = 30  # columns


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

    frame = first_frame(table, check)
    if check:
        refuse_uneven_rows(table, frame)
    if not np.ptp(y[frame.rows]):
        raise ValueError("y is the same in every row that can be used, so it says nothing about x")

    fit = search(frame, table.A, y)
    if _shows_a_prior(fit) and is_iid(table.scaled):
        fit = max(fit, search(table.scaled, table.A, y), key=_merit)
    if check and fit.found:
        refuse_non_gaussian(fit.run.P)
    warn_unless(fit.run.converged, outcome(fit))
    return report(fit, table, y, names)


def _merit(fit: Fit) -> tuple[bool, bool, float]:
    return fit.found, fit.run.converged, fit.run.measured.value


def _shows_a_prior(fit: Fit) -> bool:
    """Whether the coefficients of a whitened fit look sparse or discrete, for the scaled columns."""
    frame, view = fit.frame, fit.run.view
    if frame.R is None or not fit.found or frame.columns.size < FEWEST_FOR_A_PRIOR:
        return False
    unwhitened = View(frame.coefficients(view.v) * frame.scale, view.tau / view.free)
    return not learn_prior(unwhitened).prior.is_gaussian
