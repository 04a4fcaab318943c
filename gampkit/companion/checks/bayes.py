"""Bayes-optimal GAMP from each start, and the jointly tuned combination."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...algorithms.bayes_gamp import refine
from ...algorithms.combination import combine, plan
from ...algorithms.estimators import linear, rescaled
from ...algorithms.start import starting_point
from ...model.design import Design
from ...model.simulate import overlap
from ...theory.bayes import STARTS, bayes_state_evolution
from .models import LINKS, Model
from .rule import Ladder, Measure

# A binary signal is recovered exactly at this delta, which leaves no error to measure.
BAYES_MODELS = [(LINKS[0], "gaussian"), (LINKS[1], "sparse:0.5")]
FIRST_STEPS = 3


def bayes_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The error of the first steps from each start, and of the last from the combination."""
    cases = []
    for model in models:
        setting = model.channel, model.delta
        errors = {name: bayes_state_evolution(*setting, prior=model.prior, start=name).mse for name in STARTS}
        limits = (plan(*setting, prior=model.prior, t_linear=choice) for choice in ("optimal", "joint"))
        cases.append((model, (*limits, errors)))
    return ladder.climb(_bayes_trial, cases, 110)


def _bayes_trial(model: Model, theory: tuple, d: int, rng: np.random.Generator) -> Iterator[Measure]:
    limit, joint, errors = theory
    data = model.simulate(d, rng)
    design, x, y = Design(data.A), data.x, data.y
    first = combine(design, y, limit)

    tuned = rescaled(
        joint.weights[0] * linear(design, joint.t_linear(y)).vector + joint.weights[1] * first.spectral
    )
    yield Measure("jointly tuned combination", "joint tuning", joint.combined, overlap(tuned, x), True)
    gain = overlap(tuned, x) - overlap(first.combined, x)
    yield Measure("gain from joint tuning", "joint tuning", joint.combined - limit.combined, gain)

    for name in STARTS:
        start = starting_point(design, first, name)
        fit = refine(design, y, limit, start, 200 if name == "combined" else FIRST_STEPS, keep=True)
        for t in range(1, FIRST_STEPS):
            error = np.mean((fit.history.x[t] - x) ** 2)
            yield Measure(f"error of step {t + 1}, {name} start", "Bayes GAMP", errors[name][t], error)
        if name == "combined":
            yield Measure(
                "error at the fixed point", "Bayes GAMP", errors[name][-1], np.mean((fit.x - x) ** 2)
            )
            yield Measure("variance at the fixed point", "Bayes GAMP", errors[name][-1], fit.variance)
