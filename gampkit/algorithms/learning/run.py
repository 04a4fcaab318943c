"""Message passing with a learnt channel, and a learnt prior if the columns are independent.

State evolution holds for any f and g, so each step is measured as `measure.py` does. The measurement takes
the place of the snr that a true model would predict.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from ...model.prior import GAUSSIAN
from ...model.recognised import Recognised
from ...numerics.inputs import Array
from ...theory.bayes import EXACT_RECOVERY
from ..gamp import Start
from ..measure import Measured, View, echo, view_of
from ..message_passing import Message, Problem, denoise, step
from .prior import LearntPrior, learn_prior
from .response import Response
from .score import LearntChannel
from .start import Candidate

FRACTION = 0.7  # of each update: a g that changes with its data is unsteady without damping
MAX_STEPS = 100
PATIENCE = 15  # steps in which no signal shows
SETTLED = 1e-3  # a squared turn of x below this share of its error changes nothing
LEAST_ERROR = 1e-7  # that is worth more steps


class Run(NamedTuple):
    """For the standard form of the design."""

    x: Array  # (d,)
    P: Array  # (n,): what the other rows say of each entry of A x
    view: View
    measured: Measured  # the cosine of A x with the true one
    steps: int
    converged: bool


def run(design: Recognised, y: Response, first: Candidate, max_steps: int = MAX_STEPS) -> Run:
    """A run of one step gives the start back, as a Run."""
    A, c = design.standard, design.law.c(design.given.delta)
    problem = Problem(A, LearntChannel(y), c)
    now, view, x = _unit(first.start), first.view, np.zeros(A.d)
    calm = lost = 0  # steps in a row
    for t in range(1, max_steps + 1):
        view = view_of(A, c, *now, view.K)
        view = View(view.v, max(view.tau, EXACT_RECOVERY), view.K, view.free)
        prior, mu = LearntPrior(GAUSSIAN, view.divisor) if c else learn_prior(view)
        message = Message(now.v / mu, sqrt(A.delta) * now.g / mu, snr=mu**2 / view.tau)
        belief = denoise(prior, message)
        result = step(problem, message, belief)

        slopes = belief.variances * mu / view.tau
        measured = view.overlap() if prior.is_gaussian else view.overlap_of(belief.x, slopes)
        turn = 1 - (x @ belief.x) ** 2 / ((x @ x) * (belief.x @ belief.x) or 1)
        calm = calm + 1 if turn < SETTLED * max(1 - measured.value**2, belief.m, LEAST_ERROR) else 0
        x = belief.x
        lost = 0 if view.clear else lost + 1
        if calm == 2 or lost == PATIENCE or t == max_steps:
            break

        new = _unit(Start(result.message.v, result.message.w / sqrt(A.delta)))
        now = _unit(Start(*(old + FRACTION * (each - old) for old, each in zip(now, new, strict=True))))
        feedback = np.mean((mu * slopes) ** 2) * np.mean((c - result.slopes / result.s) ** 2) / (A.delta - c)
        view = View(view.v, view.tau, echo(float(feedback)))
    if not c:
        measured = _on_these_rows(measured, mu * float(slopes.mean()) / A.delta)
    return Run(x, result.P, view, measured, t, converged=calm == 2)


def _unit(start: Start) -> Start:
    size = sqrt(np.mean(start.v**2)) or 1
    return Start(start.v / size, start.g / size)


def _on_these_rows(measured: Measured, leverage: float) -> Measured:
    """From the cosine of x to that of A x, in which each row's own y takes this share of the error away."""
    value = sqrt(1 - (1 - measured.value**2) * max(1 - leverage, 0)) if measured.value else 0.0
    return Measured(value, measured.error * (value / measured.value if value else 1))
