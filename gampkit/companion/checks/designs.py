"""Theorem 1 and the first steps of GAMP on orthogonal and complex designs. This goes beyond the paper."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ...algorithms.bayes_gamp import refine
from ...algorithms.combination import Pair
from ...model.recognised import Recognised
from ...model.simulate import Data, overlap
from ...theory.bayes import bayes_limit
from ...theory.prediction import Prediction
from ..scoring import score, squared_error
from .ladder import Case, Ladder
from .models import LEANING, Model
from .verdict import Measure

DESIGN_MODELS = [
    {"link": LEANING, "prior": "gaussian", "design": "orthogonal"},
    {"link": "abs(g)", "prior": "sparse:0.5", "design": "complex", "delta": 4.0},
    {"link": "abs(g)", "prior": "gaussian", "design": "unitary", "delta": 4.0},
]
GAMP_STEPS = 3
USUAL_STEPS = 40  # of both solvers, on the high side


def design_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The column `if_gaussian` has what the formulas would give with c = 0."""
    table = ladder.climb(
        _design_trial, [Case(model, _with_limits(model.limit())) for model in models], USUAL_STEPS
    )
    wrong = {str(model): _limits(model.limit(design=model.design.iid)) for model in models}
    return table.assign(if_gaussian=[wrong[row.model][row.claim] for row in table.itertuples()])


def _with_limits(limit: Prediction) -> tuple[Prediction, dict[str, float]]:
    return limit, _limits(limit)


def _limits(limit: Prediction) -> dict[str, float]:
    """By claim. An even link has only the spectral estimator."""
    of_both = {"rho_L": limit.linear, "q": limit.q, "best linear combination": limit.combined}
    errors = bayes_limit(limit, "combined").mse
    return {
        "rho_s": limit.spectral,
        **(of_both if limit.exists.linear else {}),
        "top eigenvalue of D": limit.top_eigenvalue,
        "overlap as the data show it": limit.combined,
        **{f"error of GAMP's step {t + 1}": errors[t] for t in range(1, GAMP_STEPS)},
    }


def _design_trial(case: Case, data: Data) -> Iterator[Measure]:
    limit, limits = case.theory
    pair = Pair(Recognised(data.A), data.y, limit)
    xl, xs, xc = map(pair.field.from_parts, (pair.linear, pair.spectral, pair.combined))
    path = refine(pair, "combined", max_steps=GAMP_STEPS, keep=True).history.x
    found = {
        "rho_L": score(xl, data.x, limit),
        "rho_s": score(xs, data.x, limit),
        "q": overlap(xl, xs),
        "best linear combination": score(xc, data.x, limit),
        "top eigenvalue of D": pair.solved.top.eigenvalue,
        "overlap as the data show it": pair.measured(limit.weights).value,
        **{f"error of GAMP's step {t + 1}": squared_error(x, data.x, limit) for t, x in enumerate(path)},
    }
    for claim, predicted in limits.items():
        yield Measure(claim, f"{case.model.design} design", predicted, found[claim])
