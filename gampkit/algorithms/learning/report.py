"""A fit in its frame, turned into a result in the rows, columns and units of the user's table."""

from math import sqrt
from typing import Any

import numpy as np

from ...numerics.inputs import Array
from ..measure import View
from .clean import Frame, Table
from .link import LearntLink
from .read import name_of
from .response import Response
from .result import LearntFit
from .search import Fit

MOST_NAMED = 5


def outcome(fit: Fit) -> str:
    if not fit.found:
        return "nothing found: y depends on A no more than chance allows, so x is a guess. More rows may help"
    if fit.run.steps == 1:
        return "no step improved on the linear estimator, which is returned"
    if fit.run.converged:
        return f"converged in {fit.run.steps} steps"
    return f"learn did not settle in {fit.run.steps} steps, so it may be worse than it measures"


def report(fit: Fit, table: Table, y: Array, names: list | None) -> LearntFit:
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
        message=". ".join([outcome(fit), *_left_out(table, frame, names)]),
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
