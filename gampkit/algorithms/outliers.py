"""Single rows that a channel cannot explain, and how a user is told of them."""

import numpy as np

from ..numerics.inputs import FLOAT32_SLACK, Array
from ..theory.law import Law
from .message_passing import Step

FAR_TAIL = 1e-13  # a y that the channel exceeds less often than this is an outlier
FEW_ROWS = 0.02  # more outliers than this share, and than MOST_NAMED, point to the channel itself
MOST_NAMED = 5
SURPRISING = 6  # deviations of a row's G from where all the other rows put it
BULK = 0.9  # the quantile of the rows' pulls that a few outliers leave alone


def far_rows(y: Array, law: Law) -> Array:
    """The rows, shape (k,), whose y lies beyond all that the channel gives."""
    order = np.argsort(law.y)
    p = law.p[order]
    inside = np.minimum(p.cumsum(), p[::-1].cumsum()[::-1]) > FAR_TAIL
    first, last = np.flatnonzero(inside)[[0, -1]]
    ends = [max(first - 1, 0), min(last + 1, order.size - 1)]  # mass lies between nodes too
    low, high = law.y[order[ends]]
    slack = FLOAT32_SLACK * (np.abs(y) + high - low)
    return np.flatnonzero((y < low - slack) | (y > high + slack))


def surprising_rows(step: Step, parts: int) -> Array:
    """Those whose y pulls G far harder than the model expects, and than the others do; worst first."""
    pulls = np.mean(step.g.reshape(-1, parts) ** 2, axis=1)
    usual = max(step.s, float(step.slopes.max()), float(np.quantile(pulls, BULK)))
    rows = np.flatnonzero(pulls > SURPRISING**2 * usual)
    return rows[np.argsort(-pulls[rows])]


def blame_far_rows(y: Array, law: Law) -> str:
    return blame_rows(y, far_rows(y, law))


def blame_rows(y: Array, rows: Array) -> str:
    """The cause and its remedy, if these rows are few enough to be outliers; else nothing."""
    if not 0 < rows.size <= max(MOST_NAMED, FEW_ROWS * y.size):
        return ""
    named = ", ".join(f"row {row} (y = {y[row]:g})" for row in rows[:MOST_NAMED])
    more = f" and {rows.size - MOST_NAMED} more" if rows.size > MOST_NAMED else ""
    return (
        f"the channel cannot explain {named}{more}, counted from 0. Drop what is wrong from A and y, "
        "or allow for outliers with a MixtureChannel"
    )
