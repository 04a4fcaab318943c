"""A claim's measurement, and its row in the table of checks."""

from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ..trials import Row
from .models import Model

MOST_LISTED = 12  # failures in one message; the table has them all


class Measure(NamedTuple):
    claim: str
    equation: str
    predicted: float
    measured: float
    is_overlap: bool = False


class CheckFailure(AssertionError):
    """A limit was missed."""


def row_of(measure: Measure, model: Model | str, d: float, trials: int) -> Row:
    return {
        "claim": measure.claim,
        "equation": measure.equation,
        "model": str(model),
        "d": float(d),
        "trials": trials,
        "predicted": float(measure.predicted),
        "measured": float(measure.measured),
    }


def verdict(measure: Measure, tolerance: float, ceiling: float) -> Row:
    """A tolerance above its ceiling is a failure too. So is NaN."""
    why = ""
    if not tolerance <= ceiling:
        why = (
            f"the trials scatter or miss so widely that the tolerance, {tolerance:.2g}, passes {ceiling:.2g}"
        )
    elif not abs(measure.measured - measure.predicted) <= tolerance:
        why = f"measured {measure.measured:.6g}, predicted {measure.predicted:.6g}, tolerance {tolerance:.2g}"
    return {"tolerance": tolerance, "passed": not why, "why": why}


def exact_rows(measures: Iterable[Measure], model: Model, d: float, tolerance: float) -> pd.DataFrame:
    """Rows for claims that involve no chance."""
    return pd.DataFrame(
        [row_of(each, model, d, 1) | verdict(each, tolerance, tolerance) for each in measures]
    )


def require(table: pd.DataFrame) -> None:
    """Raise CheckFailure, naming the claims and why, if any judged row of a table of checks failed."""
    failed = table[~table.passed.astype("boolean").fillna(True)]
    lines = [
        f"{row.equation} {row.claim} [{row.model}] at d = {row.d:g}: {row.why}" for row in failed.itertuples()
    ]
    if lines:
        raise CheckFailure("\n  ".join([f"{len(lines)} limit check(s) failed:", *lines[:MOST_LISTED]]))
