"""Bayes-optimal GAMP from each start, and the jointly tuned combination."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ...algorithms.bayes_gamp import refine
from ...model.simulate import Data
from ...numerics.inputs import Array
from ...theory.bayes import START_FLOOR, bayes_limit
from ..estimators import Theory, Trial
from ..scoring import score, squared_error
from .ladder import Case, Ladder
from .models import FOLDED, LEANING, Model, Recipe
from .verdict import Measure

# A binary signal is recovered exactly at this delta, which leaves no error to measure.
BAYES_MODELS = [Recipe(LEANING, "gaussian"), Recipe(FOLDED, "sparse:0.5")]
FIRST_STEPS = 3
STEPS = {"combined": 200, "linear": FIRST_STEPS, "spectral": FIRST_STEPS}  # only one runs to its end
USUAL_STEPS = 110  # of all the solvers in one trial, on the high side
JOINT, GAMP = "joint tuning", "Bayes GAMP"


class Expected(NamedTuple):
    theory: Theory
    joint: float  # the overlap of the jointly tuned combination
    errors: dict[str, Array]  # at each step, from each start


def bayes_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The error of the first steps from each start, and of the last from the combination."""
    cases = []
    for model in models:
        theory = Theory(model.channel, model.delta, model.prior, {"floor": START_FLOOR})
        errors = {start: bayes_limit(theory.asked, start).mse for start in STEPS}
        cases.append(Case(model, Expected(theory, theory.joint.combined, errors)))
    return ladder.climb(_bayes_trial, cases, USUAL_STEPS, at_top=1)


def _bayes_trial(case: Case, data: Data) -> Iterator[Measure]:
    theory, joint, errors = case.theory
    limit, x = theory.asked, data.x
    trial = Trial(data.A, data.y, theory)

    plain = score(trial.asked.combined, x, limit)
    tuned = score(trial.joint.combined, x, limit)
    yield Measure("jointly tuned combination", JOINT, joint, tuned, is_overlap=True)
    yield Measure("gain from joint tuning", JOINT, joint - limit.combined, tuned - plain)

    for start, steps in STEPS.items():
        history = refine(trial.asked, start, max_steps=steps, keep=True).history
        found = [squared_error(iterate, x, limit) for iterate in history.x]
        for t in range(1, FIRST_STEPS):
            yield Measure(f"error of step {t + 1}, {start} start", GAMP, errors[start][t], found[t])
        if steps > FIRST_STEPS:
            yield Measure("error at the fixed point", GAMP, errors[start][-1], found[-1])
            yield Measure("variance at the fixed point", GAMP, errors[start][-1], history.variance[-1])
