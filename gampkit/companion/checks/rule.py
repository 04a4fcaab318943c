"""The one rule that sets tolerances, and the ladder of dimensions on which it is applied."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..parallel import run_trials

ROUNDING = 1e-11  # for identities in float64
QUADRATURE = 1e-8  # for identities between integrals
TOP = 1_000_000


class Measure(NamedTuple):
    claim: str
    equation: str
    predicted: float
    measured: float
    is_overlap: bool = False


class CheckFailure(AssertionError):
    """A limit was missed."""


@dataclass(frozen=True)
class Ladder:
    """Dimensions to climb. `trials` at d0 = `calibration` set the tolerances; larger d are judged."""

    dimensions: Sequence[int] = (1000, 10_000, 100_000)
    calibration: int = 10_000
    trials: int = 64
    seed: int = 0
    top_trials: int = 2

    def __post_init__(self) -> None:
        if max(self.dimensions) <= self.calibration or self.trials < 16:
            raise ValueError("a check needs a dimension above the calibration's, and 16 trials or more there")

    def trials_at(self, d: int) -> int:
        return self.trials if d == self.calibration else self.top_trials if d >= TOP else 8

    def tolerance(self, errors: np.ndarray, d: int, is_overlap: bool) -> tuple[float, float]:
        """The tolerance at d from the calibration's errors, and the most that it may be."""
        spread = 5 * errors.std(ddof=1) * np.sqrt(1 / self.trials_at(d) + 1 / self.trials)
        ceiling = 0.005 if is_overlap and d >= TOP else 16 / np.sqrt(d)
        return np.sqrt(self.calibration / d) * (abs(errors.mean()) + spread), ceiling

    def climb(self, trial: Callable, cases: Sequence[tuple], steps: int) -> pd.DataFrame:
        """Rows for the measures that `trial(model, theory, d, rng)` yields, for each (model, theory).

        Only the first two models go to d = 10^6 and beyond. A trial takes about `steps` pairs of products.
        """
        rungs = sorted({self.calibration, *self.dimensions})
        cells = [(index, d) for index in range(len(cases)) for d in rungs if d < TOP or index < 2]
        runs = [cell for cell in cells for _ in range(self.trials_at(cell[1]))]
        memory = [(cases[index][0].delta + 1) * d * (8 * steps + 150) for index, d in runs]
        stream = [self.seed, *trial.__name__.encode()]
        results = run_trials(_listed, [(trial, *cases[index], d) for index, d in runs], stream, memory)
        found = {cell: [r for run, r in zip(runs, results, strict=True) if run == cell] for cell in cells}
        rows = []
        for index, d in cells:
            for k, first in enumerate(found[index, d][0]):
                measured, base = (
                    np.array([result[k].measured for result in found[index, rung]], float)
                    for rung in (d, self.calibration)
                )
                row = _row(first._replace(measured=measured.mean()), cases[index][0], d, measured.size)
                row["stderr"] = measured.std(ddof=1) / np.sqrt(measured.size)
                row["rms_error"] = np.sqrt(np.mean((measured - first.predicted) ** 2))
                if d > self.calibration:
                    tolerance, ceiling = self.tolerance(base - first.predicted, d, first.is_overlap)
                    row |= _verdict(row, tolerance, ceiling)
                rows.append(row)
        return pd.DataFrame(rows).astype({"passed": "boolean"})


def exact_rows(measures: Iterable[Measure], model: Any, d: float, tolerance: float) -> pd.DataFrame:
    """Rows for claims that involve no chance."""
    rows = [_row(measure, model, d, 1) for measure in measures]
    return pd.DataFrame([row | _verdict(row, tolerance, tolerance) for row in rows])


def require(table: pd.DataFrame) -> None:
    """Raise, naming the claims and why, if any judged row failed."""
    failed = table[table.passed.notna() & ~table.passed.astype("boolean").fillna(True)]
    if len(failed):
        lines = [
            f"{row.equation} {row.claim} [{row.model}] at d = {row.d:g}: {row.why}"
            for row in failed.itertuples()
        ]
        raise CheckFailure("\n  ".join([f"{len(lines)} limit check(s) failed:", *lines[:12]]))


def _listed(trial: Callable, *arguments: Any) -> list[Measure]:
    return list(trial(*arguments))


def _row(measure: Measure, model: Any, d: float, trials: int) -> dict[str, Any]:
    claim, equation, predicted, measured, _ = measure
    row = {"claim": claim, "equation": equation, "model": str(model), "d": float(d), "trials": trials}
    return row | {"predicted": float(predicted), "measured": float(measured)}


def _verdict(row: dict[str, Any], tolerance: float, ceiling: float) -> dict[str, Any]:
    error, why = abs(row["measured"] - row["predicted"]), ""
    if not tolerance <= ceiling:
        why = (
            f"the trials scatter or miss so widely that the tolerance, {tolerance:.2g}, passes {ceiling:.2g}"
        )
    elif not error <= tolerance:
        why = f"measured {row['measured']:.6g}, predicted {row['predicted']:.6g}, tolerance {tolerance:.2g}"
    return {"tolerance": tolerance, "passed": not why, "why": why}
