"""Theorem 1, on the estimators as `estimate` computes them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ...algorithms.combination import TOL, Pair
from ...algorithms.spectral import spectral_estimate
from ...model.recognised import Recognised
from ...model.simulate import Data, overlap
from ...numerics.lanczos import Stop
from ...numerics.matrix import as_matrix
from ...theory.combination import noise_covariance
from ...theory.public import spectral_threshold
from .joint_law import JointLaw, Triple
from .ladder import Case, Ladder
from .models import Model
from .verdict import Measure

THEOREM = "Theorem 1"
ABOVE_STEPS = 50  # of the eigen-solver, on the high side
BELOW_STEPS = 30  # with no gap it cannot finish at large d, but by then any outlier would have surfaced
BELOW_SHARE = 0.1  # of the threshold; nearer to it, chance leaves more overlap than 0.005 at d = 10^6
BELOW_TOP_TRIALS = 16  # chance leaves about 2/sqrt(d) even there, so two trials would not do


def theorem_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The overlaps, q, the joint law and theta*; and rho_s = 0 at a tenth of the spectral threshold."""
    above = ladder.climb(_theorem_trial, [Case(model, model.limit()) for model in models], ABOVE_STEPS)
    cases = []
    for model in models:
        delta = round(BELOW_SHARE * spectral_threshold(model.channel, t_spectral=model.t_spectral), 3)
        cases.append(Case(model, model.limit(delta), delta))
    below = replace(ladder, top_trials=BELOW_TOP_TRIALS).climb(_below_trial, cases, BELOW_STEPS)
    return pd.concat([above, below], ignore_index=True)


def _theorem_trial(case: Case, data: Data) -> Iterator[Measure]:
    limit, x = case.theory, data.x
    pair = Pair(Recognised(data.A), data.y, limit)
    overlaps = {
        "rho_L": (limit.linear, overlap(pair.linear, x)),
        "rho_s": (limit.spectral, overlap(pair.spectral, x)),
        "best linear combination": (limit.combined, overlap(pair.combined, x)),
        "Bayes-optimal combination": (limit.bayes, overlap(pair.bayes, x)),
        "q": (limit.q, overlap(pair.linear, pair.spectral)),
    }
    for claim, (predicted, measured) in overlaps.items():
        yield Measure(claim, THEOREM, predicted, measured, is_overlap=True)

    # The overlap is flat near theta*, so compare angles: the weights used, and the best in hindsight.
    both = np.array([pair.linear, pair.spectral])
    best = np.linalg.solve(both @ both.T, both @ x)
    yield Measure("theta*, as an angle", THEOREM, np.arctan2(*limit.weights), np.arctan2(*best))

    covariance = noise_covariance(limit.linear, limit.spectral, limit.q)
    law = JointLaw(limit.prior, limit.linear, limit.spectral, covariance)
    yield from law.measures(Triple(x, pair.linear, pair.spectral), "x, xL, xs", THEOREM)


def _below_trial(case: Case, data: Data) -> Iterator[Measure]:
    limit = case.theory
    top = spectral_estimate(as_matrix(data.A), limit.t_spectral(data.y), Stop(TOL, max_steps=BELOW_STEPS))
    measured = abs(overlap(top.vector, data.x))
    yield Measure("rho_s below the threshold", THEOREM, limit.spectral, measured, is_overlap=True)
