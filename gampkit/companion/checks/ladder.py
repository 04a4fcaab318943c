"""The one rule that sets tolerances, and the ladder of dimensions on which it is applied."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...model.simulate import Data
from ...numerics.inputs import Array
from ..trials import Experiment, Row, repeat
from .models import Model
from .verdict import Measure, row_of, verdict

TOP = 1_000_000  # from here on a trial takes seconds and gigabytes,
MODELS_AT_TOP = 2  # so only the first models go, with few trials
USUAL_TRIALS = 8
FEWEST_CALIBRATION_TRIALS = 16  # fewer give too rough a deviation
DEVIATIONS = 5  # so that hundreds of checks raise no false alarm
CEILING = 16  # times 1/sqrt(d): a fault can inflate the spread, and must not buy a pass with it
TOP_OVERLAP_CEILING = 0.005


class Case(NamedTuple):
    """A model, and whatever its trials need of the theory."""

    model: Model
    theory: Any
    delta: float | None = None  # if it is not the model's own


class Tolerance(NamedTuple):
    value: float
    ceiling: float


Trial = Callable[[Case, Data], Iterable[Measure]]


@dataclass(frozen=True)
class Ladder:
    """The dimensions at which limits are measured.

    Parameters
    ----------
    dimensions : list of int
        Those above `calibration` are judged. The others are only reported.
    calibration, trials : int
        The dimension d0 whose errors set the tolerances, and the number of trials there.
    seed : int
    top_trials : int
        The number of trials from d = 1,000,000 on. Below, there are 8.
    """

    dimensions: Sequence[int] = (1000, 10_000, 100_000)
    calibration: int = 10_000
    trials: int = 64
    seed: int = 0
    top_trials: int = 2

    def __post_init__(self) -> None:
        if max(self.dimensions) <= self.calibration or self.trials < FEWEST_CALIBRATION_TRIALS:
            raise ValueError(
                f"a check needs a dimension above the calibration's, "
                f"and {FEWEST_CALIBRATION_TRIALS} trials or more there"
            )

    def trials_at(self, d: int) -> int:
        if d == self.calibration:
            return self.trials
        return self.top_trials if d >= TOP else USUAL_TRIALS

    def tolerance(self, errors: Array, d: int, is_overlap: bool) -> Tolerance:
        """At d, from the calibration's errors, shape (trials,): bias and scatter, times sqrt(d0/d)."""
        scatter = DEVIATIONS * errors.std(ddof=1) * np.sqrt(1 / self.trials_at(d) + 1 / self.trials)
        value = np.sqrt(self.calibration / d) * (abs(errors.mean()) + scatter)
        return Tolerance(value, TOP_OVERLAP_CEILING if is_overlap and d >= TOP else CEILING / np.sqrt(d))

    def climb(
        self, trial: Trial, cases: Sequence[Case], steps: int, at_top: int = MODELS_AT_TOP
    ) -> pd.DataFrame:
        """A row for each measure that the trial yields, for each case and d.

        A trial takes about `steps`. Only the first `at_top` cases go to d = 1,000,000.
        """
        experiments = [
            Experiment(
                setting=case.model.setting(d, case.delta),
                measure=partial(_measures, trial, case, index),
                steps=steps,
                trials=self.trials_at(d),
            )
            for index, case in enumerate(cases)
            for d in sorted({self.calibration, *self.dimensions})
            if d < TOP or index < at_top
        ]
        own_seed = [self.seed, *trial.__name__.encode()]  # each check has its own draws
        found = repeat(experiments, own_seed)
        groups = dict(list(found.groupby(["case", "d", "claim"], sort=False)))
        rows = [
            self._row(cases[index].model, trials, groups[index, self.calibration, claim])
            for (index, _, claim), trials in groups.items()
        ]
        return pd.DataFrame(rows).astype({"passed": "boolean"})

    def _row(self, model: Model, trials: pd.DataFrame, calibration: pd.DataFrame) -> Row:
        """The means are numpy's, since pandas would drop a trial that gave NaN."""
        first, measured = trials.iloc[0], trials.measured.to_numpy(float)
        mean = Measure(first.claim, first.equation, first.predicted, measured.mean(), first.is_overlap)
        row = row_of(mean, model, first.d, measured.size)
        row["stderr"] = measured.std(ddof=1) / np.sqrt(measured.size)
        row["rms_error"] = np.sqrt(np.mean((measured - mean.predicted) ** 2))
        if first.d > self.calibration:
            errors = calibration.measured.to_numpy(float) - mean.predicted
            row |= verdict(mean, *self.tolerance(errors, first.d, mean.is_overlap))
        return row


def _measures(trial: Trial, case: Case, index: int, data: Data) -> Iterator[Row]:
    return ({"case": index} | measure._asdict() for measure in trial(case, data))
