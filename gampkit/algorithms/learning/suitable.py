"""Which frame suits a table, and whether `learn` suits it at all."""

from math import sqrt

import numpy as np
from scipy.special import ndtr

from ...model.design import Design
from ...model.iid import exact_spectrum
from ...model.recognised import Recognised
from ...numerics.inputs import Array
from ...numerics.matrix import as_matrix
from ..misfit import MisfitError
from .clean import MOST_FAR, Frame, Table
from .response import standardised

SPARE_ROWS = 10  # beyond d, for whitening to leave any that show the noise
WHITEN_FROM = 3  # rows for each column. With fewer, whitening costs independent columns much of their signal
MOST_DISPERSION = 0.3  # of the rows' sizes, beyond a Gaussian's: from here on the measurement is fooled
MOST_RARE_COLUMNS = 2  # that vary only in the rows which were set aside
HARMLESS_DISTANCE = 0.015  # of A x from a Gaussian, by Kolmogorov
CHANCE_DISTANCE = 1.2  # the same, over sqrt(n)


def first_frame(table: Table, check: bool) -> Frame:
    """Whitened, unless the rows are few and the columns independent."""
    n, d = table.distinct.size, table.A.shape[1]
    if n < WHITEN_FROM * d:
        d = table.scaled.columns.size
        if n < WHITEN_FROM * d and is_iid(table.scaled):
            return table.scaled
    if n >= d + SPARE_ROWS:
        n = table.whitened.rows.size
        if n >= table.whitened.columns.size + SPARE_ROWS // 2:
            return table.whitened
    if not check:
        return table.scaled

    even_rows = table.scaled.entries / np.sqrt(table.scaled.sizes)[:, None]
    if all(test.passed for test in exact_spectrum(as_matrix(even_rows))):
        raise _not_gaussian("their sizes vary too much, or they are too sparse")
    raise MisfitError(
        f"the columns of A are correlated, and {n} rows are too few to whiten {d} of them. Use fewer "
        "columns, such as the leading principal components; or whiten A by a covariance that is known from "
        "other data; or use ridge regression or the lasso"
    )


def is_iid(frame: Frame) -> bool:
    design = Recognised(frame.entries)
    tests = design.tests() + exact_spectrum(design.uncentred)
    return design.law == Design.GAUSSIAN and all(test.passed for test in tests)


def refuse_uneven_rows(table: Table, frame: Frame) -> None:
    rare = np.count_nonzero(np.ptp(table.A[:, frame.constant], axis=0))
    if rare > MOST_RARE_COLUMNS:
        raise _not_gaussian(f"{rare} columns are constant in all but a few rows")
    if frame.far.any():
        raise _not_gaussian(f"over {MOST_FAR:.0%} of them lie far from the rest")
    if frame.dispersion > MOST_DISPERSION:
        raise _not_gaussian("their sizes vary too much, as with heavy tails or sparse rows")


def refuse_non_gaussian(P: Array) -> None:
    shares = ndtr(np.sort(standardised(P)))
    distance = np.abs(shares - (np.arange(P.size) + 1 / 2) / P.size).max()
    if distance > HARMLESS_DISTANCE + CHANCE_DISTANCE / sqrt(P.size):
        raise _not_gaussian(
            f"A @ x is not: its Kolmogorov distance from one is {distance:.2g}, as when x rests on a few "
            "discrete columns"
        )


def _not_gaussian(symptom: str) -> MisfitError:
    return MisfitError(
        f"learn needs rows that are roughly Gaussian, but {symptom}. Take logarithms of skewed columns, and "
        "drop those that sort the rows into groups. Or use a regression that assumes nothing of A, such as a "
        "generalized linear model or gradient boosting. check=False fits all the same, but may then claim "
        "more than it has"
    )
