"""From a frame and y to a fit: run from the best starts, and ask whether what was found beats chance."""

from typing import Any, NamedTuple

import numpy as np

from ...numerics.inputs import Array
from ...numerics.seeds import fixed_rng
from ..measure import UNSEEN, Measured
from .clean import Frame
from .link import LearntLink
from .response import Response, standardised
from .run import Run, run
from .start import SMALL, Candidate, starts

MOST_RUNS = 3
HELD_OUT, MOST_HELD_OUT = 0.2, 2000  # the share of the rows, and the most that a test needs
SHUFFLES, LUCKY_SHUFFLES = 1999, 7  # so pure noise passes 8 times in 2,000
AGREEMENT = 0.5  # the correlation of A x between two fits that have found the same direction


class Fit(NamedTuple):
    frame: Frame
    run: Run
    found: bool


def search(frame: Frame, A: Array, y: Array) -> Fit:
    """For all the rows of A and y, of which the frame uses some."""
    response = Response(y[frame.rows])
    candidates = starts(frame.design, response)
    best = _best_run(frame, response, candidates)
    if best.view.clear and (any(each.found for each in candidates) or _predicts_new_rows(frame, A, y, best)):
        return Fit(frame, best, found=True)
    plain = run(frame.design, response, candidates[0], max_steps=1)  # no choice has biased its measurement
    if candidates[0].found or not (best.converged and best.view.clear):
        return Fit(frame, plain._replace(converged=True), found=candidates[0].found)

    # A run that settled is the best guess, but chance can do as much, so its own measurement is void.
    sign = np.copysign(1, best.x @ plain.x)
    guess = plain._replace(x=sign * best.x, P=sign * best.P, measured=Measured(0.0, UNSEEN), converged=True)
    return Fit(frame, guess, found=False)


def _best_run(frame: Frame, y: Response, candidates: list[Candidate]) -> Run:
    runs: list[Run] = []
    for each in sorted(candidates, key=lambda each: (each.found, each.snr), reverse=True)[:MOST_RUNS]:
        runs.append(run(frame.design, y, each))
        if runs[-1].converged and frame.rows.size * frame.columns.size > SMALL:
            break
    return max(runs, key=lambda each: (each.converged and each.view.clear, each.measured.value))


def _predicts_new_rows(frame: Frame, A: Array, y: Array, whole: Run) -> bool:
    """Fit again without some rows. Their y must follow that fit more closely than shuffled copies of it do.

    A run on pure noise can settle, and measure high. This test is exact, whatever the run does.
    """
    rng = fixed_rng("held-out rows")
    held = rng.permutation(frame.rows.size)[: min(round(HELD_OUT * frame.rows.size), MOST_HELD_OUT)]
    kept = np.delete(np.arange(frame.rows.size), held)
    t = Response(y[frame.rows]).t
    if not np.ptp(t[kept]):
        return False
    part, response = frame.remake(A, frame.rows[kept]), Response(y[frame.rows[kept]])
    fit = _best_run(part, response, starts(part.design, response))
    index = (A[np.ix_(frame.rows[held], part.columns)] - part.centre) @ part.coefficients(fit.x)

    shuffles = rng.permuted(np.tile(np.arange(held.size), (SHUFFLES, 1)), axis=1)
    orders = np.vstack([np.arange(held.size), shuffles])
    closeness: Any = sum(
        standardised(each[held])[orders] @ standardised(LearntLink(fit.P, each[kept])(index))
        for each in (t, t**2)
    )
    agreement = abs(np.mean(standardised(index) * standardised(whole.P[held])))
    return bool(np.sum(closeness[1:] >= closeness[0]) <= LUCKY_SHUFFLES and agreement > AGREEMENT)
