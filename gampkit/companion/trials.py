"""The one trial loop: simulate a setting, measure something on it, and gather the rows in a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..model.channel import Channel
from ..model.design import read_design, read_size
from ..model.prior import Prior
from ..model.simulate import Data, simulate
from ..numerics.lanczos import MAX_STEPS
from ..theory.prediction import Prediction
from .parallel import Job, run_jobs

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]

MOST_TRIALS = 1_000_000  # hours of work even at a small d, and a gigabyte of rows: more is a slip
WORKING_BYTES = 150  # for each row and column: about twenty vectors in float64
GAMP_STEPS = 250  # on the high side, for a run of Bayes-optimal GAMP or of an unknown solver
LEAST_LANCZOS_STEPS, LANCZOS_DIGITS = 20, 4  # it takes about sqrt(width/gap) steps for each digit


@dataclass(frozen=True)
class Setting:
    """What one trial draws."""

    channel: Channel
    delta: float
    d: int
    prior: Prior | str | None = None
    lazy: bool = True
    dtype: DTypeLike | None = None
    design: str = "gaussian"

    def simulate(self, rng: Any) -> Data:
        return simulate(
            self.channel,
            d=self.d,
            delta=self.delta,
            prior=self.prior,
            rng=rng,
            lazy=self.lazy,
            dtype=self.dtype,
            design=self.design,
        )

    def memory(self, steps: float) -> float:
        """The bytes of a trial whose solvers take this many steps, of two products and one basis vector."""
        size = read_size(self.d, self.delta, self.lazy, self.dtype, read_design(self.design))
        basis = steps * size.d * size.dtype.itemsize
        return size.memory(products=2 * steps) + basis + WORKING_BYTES * (size.n + size.d)


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """`measure` gives some rows from the data of one trial, in about this many `steps` of its solvers."""

    setting: Setting
    measure: Callable[[Data], Iterable[Row]]
    steps: float
    trials: int


def repeat(experiments: Sequence[Experiment], seed: Any, n_jobs: int | None = None) -> "pd.DataFrame":
    """Every row of every trial, after the columns `delta`, `d` and `trial`."""
    import pandas as pd

    total = sum(experiment.trials for experiment in experiments)
    if total > MOST_TRIALS:
        raise ValueError(f"that is {total:,} trials, and one call runs at most {MOST_TRIALS:,}")
    jobs = []
    for experiment in experiments:
        memory = experiment.setting.memory(experiment.steps)
        jobs += [Job(partial(_one_trial, experiment, trial), memory) for trial in range(experiment.trials)]
    sizes = sorted({experiment.setting.d for experiment in experiments})
    label = f"trials at d = {sizes[0]:,}" + (f" to {sizes[-1]:,}" if sizes[1:] else "")
    return pd.DataFrame([row for rows in run_jobs(jobs, seed, n_jobs, label) for row in rows])


def _one_trial(experiment: Experiment, trial: int, seed: np.random.SeedSequence) -> list[Row]:
    setting = experiment.setting
    labels = {"delta": setting.delta, "d": setting.d, "trial": trial}
    return [labels | row for row in experiment.measure(setting.simulate(seed))]


def eigen_steps(limit: Prediction, d: int) -> float:
    """The steps of an eigen-solve, on the high side. With no outlier, the gap is that of the bulk's edge."""
    z_s = limit.preprocessing.law.z_s
    width = np.abs(z_s).max() * (1 + limit.delta**0.5) ** 2
    gap = limit.top_eigenvalue - limit.bulk_edge + z_s.max() * d ** (-2 / 3)
    return min(LEAST_LANCZOS_STEPS + LANCZOS_DIGITS * np.sqrt(width / gap), MAX_STEPS) if gap > 0 else 0
