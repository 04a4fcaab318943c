"""Theorem 1, on the estimators as `estimate` computes them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...algorithms.combination import combine
from ...algorithms.estimators import spectral
from ...model.design import Design
from ...model.simulate import overlap
from ...theory.limits import Prediction, spectral_threshold
from .models import Model, joint_law
from .rule import Ladder, Measure

BELOW_STEPS = 30


def theorem_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The overlaps, q, the joint law and theta*; and rho_s = 0 at a tenth of the spectral threshold."""
    above = ladder.climb(_theorem_trial, [(model, model.limit()) for model in models], 50)
    cases = []
    for model in models:
        threshold = spectral_threshold(model.channel, t_spectral=model.t_spectral)
        cases.append((model, model.limit(round(threshold / 10, 3))))
    # Chance alone leaves an overlap of about 2/sqrt(d), so holding it to 0.005 takes more than two trials.
    below = replace(ladder, top_trials=16).climb(_below_trial, cases, BELOW_STEPS // 2)
    return pd.concat([above, below], ignore_index=True)


def _below_trial(model: Model, limit: Prediction, d: int, rng: np.random.Generator) -> Iterator[Measure]:
    # With no gap the solver cannot finish at large d. It stops on a vector from the very top of the
    # spectrum, from a random start; an outlier, if there were one, would be that vector.
    data = model.simulate(d, rng, delta=limit.delta)
    top = spectral(Design(data.A), limit.t_spectral(data.y), 1e-2, max_steps=BELOW_STEPS)
    yield Measure(
        "rho_s below the threshold", "Theorem 1", limit.spectral, abs(overlap(top.vector, data.x)), True
    )


def _theorem_trial(model: Model, limit: Prediction, d: int, rng: np.random.Generator) -> Iterator[Measure]:
    data = model.simulate(d, rng)
    fit, x = combine(Design(data.A), data.y, limit), data.x
    names = {"linear": "rho_L", "spectral": "rho_s", "combined": "best linear combination"}
    for name, claim in (names | {"bayes": "Bayes-optimal combination"}).items():
        yield Measure(claim, "Theorem 1", getattr(limit, name), overlap(getattr(fit, name), x), True)
    yield Measure("q", "Theorem 1", limit.q, overlap(fit.linear, fit.spectral), True)

    # The overlap is flat near theta*, so compare angles: the weights used, and the best in hindsight.
    pair = np.array([fit.linear, fit.spectral])
    best = np.linalg.solve(pair @ pair.T, pair @ x)
    yield Measure("theta*, as an angle", "Theorem 1", np.arctan2(*limit.weights), np.arctan2(*best))

    rho = limit.linear, limit.spectral
    covariance = np.array([[1, limit.q], [limit.q, 1]]) - np.outer(rho, rho)
    yield from joint_law(
        "Theorem 1", "x, xL, xs", (x, fit.linear, fit.spectral), model.mixture, rho, covariance
    )
