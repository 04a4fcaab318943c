"""Bayes-optimal GAMP as users call it: from a start, step until it settles, and judge the fit."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from ..model.channel import Channel
from ..model.prior import Prior
from ..numerics.inputs import Array, count
from ..numerics.matrix import Scaled
from ..numerics.steps import DivergenceError
from ..theory.bayes import EXACT_RECOVERY, START_FLOOR
from ..theory.prediction import SURE_SIGN, Prediction, StartLimit
from .combination import Pair
from .control import Stopping
from .convergence import warn_unless
from .estimate import read_problem, refuse_misfit
from .iteration import Progress, progress
from .judge import Candidate, can_trust_failed, candidate, cause, linear_part, symptom
from .measure import BLIND, CLEAR, Discs, Interval, Measured

MAX_STEPS = 1000  # near a threshold, a run that does settle can take several hundred
SOUND_SLACK = 1  # standard errors: a sound fixed point is never worse than its start, but may measure so
STEP_PRODUCTS = 3  # a lazy design must have room for a step, and for the residuals


class History(NamedTuple):
    """For each step: the posterior variance, the mean square of the update, and x if it was kept."""

    variance: Array
    update: Array
    x: list[Array]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BayesFit:
    """The result of Bayes-optimal GAMP.

    Attributes
    ----------
    x : array of shape (d,)
        The estimate, scaled so that A @ x estimates the standard normal input of the channel.
    variance : float
        The expected squared error of an entry of x.
    measured : (value, error)
        The cosine of the estimate with the true x, as the data show it, and its standard error. It assumes
        nothing of the channel or the prior. Where the sign is in doubt, it is for the right one. It is NaN
        if A's rows are orthogonal.
    sign_probability : float
        The chance that the sign of the estimate is right; 0.5 where nothing tells.
    converged : bool
    message : str
        Whether and why the run stopped, and what to try if the fit failed.
    noise_ratio : float
        The mean square of the residuals over what the channel expects: near 1 for a good fit.
    history : History
        `.variance` and `.update` for each step, and `.x` if the iterates were kept.
    prediction : Prediction
        The limits of the estimators that the run started from.
    up_to_sign : bool
        Whether the sign is in doubt.
    """

    x: Array
    variance: float
    measured: Measured
    sign_probability: float
    converged: bool
    message: str
    noise_ratio: float
    history: History
    prediction: Prediction
    _best: Candidate
    _scale: float  # of A

    @property
    def up_to_sign(self) -> bool:
        return self.sign_probability < SURE_SIGN

    def interval(self, level: float = 0.95) -> Interval | Discs:
        """An interval for each entry of x, from the data alone, and for the sign that was returned.

        Parameters
        ----------
        level : float, default 0.95
            The share of the entries that their intervals cover, whatever the prior.

        Returns
        -------
        low, high : arrays of shape (d,)
            In the units of `.x`. They are centred on an unbiased estimate, which `.x` shrinks. On a complex
            design they are the `centre` and `radius` of discs, at the phase that was returned.

        Examples
        --------
        >>> channel = gk.BernoulliChannel("sigmoid(3*g)")
        >>> data = gk.simulate(channel, d=1000, delta=3, rng=0)
        >>> low, high = gk.bayes_gamp(data.A, data.y, channel).interval(0.9)
        >>> print(np.mean((low < data.x) & (data.x < high)).round(1))
        0.9
        """
        return self._best.view.interval(level, self._best.mu, unit=self._scale)

    def __repr__(self) -> str:
        limit = self.prediction
        return limit.summary(
            f"BayesFit at d = {self.x.size}{limit.design.aside}: measured overlap {self.measured}, "
            f"variance {self.variance:.4g}",
            *[BLIND] * (limit.c == limit.delta),
            self.message,
            sign_probability=self.sign_probability,
        )


def bayes_gamp(
    A: Any,
    y: Any,
    channel: Channel,
    *,
    prior: Prior | str | None = None,
    start: str = "combined",
    check: bool = True,
    max_steps: int = MAX_STEPS,
    keep: bool = False,
) -> BayesFit:
    """Estimate x from measurements of A @ x by Bayes-optimal message passing, starting from `estimate`.

    Each step costs two products with A. No known algorithm of that kind does better on large problems.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator, of shape (n, d)
        One row for each measurement: with independent entries, or orthogonal, as in `estimate`.
    y : array of shape (n,)
        The measurements, in the order of A's rows.
    channel : Channel
        How each y came from its entry of A @ x, scaled to be standard normal.
    prior : Prior or str, optional
        The law of the entries of x, such as "sparse:0.1". Gaussian by default.
    start : {"combined", "linear", "spectral"}
        The estimate to start from.
    check : bool, default True
        Refuse an A or a y that does not fit the model, and report a fit that fails.
    max_steps : int, default 1000
    keep : bool, default False
        Store every iterate in `.history.x`.

    Returns
    -------
    BayesFit
        `.x`, of shape (d,); `.measured`, its cosine with the true x as the data show it; `.interval()` for
        each entry; `.variance`, the expected squared error of an entry; `.sign_probability`; `.converged`,
        `.message`, `.noise_ratio` and `.history`. If the run ends worse than it began, `.x` is its start.

    Raises
    ------
    MisfitError
        If the data fail a test. It names the likely cause.

    Examples
    --------
    >>> channel = gk.LinkChannel("abs(g)")  # phase retrieval, from two measurements for each unknown
    >>> data = gk.simulate(channel, d=500, delta=2, rng=0)
    >>> fit = gk.bayes_gamp(data.A, data.y, channel)
    >>> fit.converged, fit.up_to_sign, round(abs(gk.overlap(fit.x, data.x)), 6)
    (True, True, 1.0)
    """
    max_steps = count("max_steps", max_steps)
    pair = read_problem(A, y, channel, prior=prior, floor=START_FLOOR)
    if check:
        refuse_misfit(pair, pair.limit.start(start).weights)
    fit = refine(pair, start, max_steps=max_steps, keep=keep, check=check)
    warn_unless(fit.converged, fit.message)
    return fit


class _Run(NamedTuple):
    first: Progress
    last: Progress
    history: History
    converged: bool
    message: str


def refine(
    pair: Pair, start: str, *, max_steps: int = MAX_STEPS, keep: bool = False, check: bool = False
) -> BayesFit:
    """`bayes_gamp` on clean input."""
    A = pair.design.standard if pair.limit.channel.needs_float64 else pair.design.standard.rough
    begin = pair.limit.start(start)
    run = _run(A, pair, begin, max_steps, keep)
    converged, message = run.converged, run.message

    end = candidate(A, pair.limit.c, run.last)
    at_start = candidate(A, pair.limit.c, run.first, K=pair.view(begin.weights).K if begin.rho else 0.0)
    seen = symptom(pair, run.last, at_start, end, Stopping(A.dtype).rounding)
    is_sound = not seen or can_trust_failed(pair, run.last, at_start, end)
    if check and seen:
        why = cause(pair, run.first, run.last, at_start, end, is_sound)
        converged, message = False, f"failed fit: {seen}. {why}"

    if not end.x.any():
        message += ", at x = 0: its start knows nothing, as below the spectral threshold"

    best = end
    if begin.rho and pair.measurable(begin.weights):
        best = _fallback(at_start, trust_prior=not seen)
        if seen and pair.limit.preprocessing.even:  # only the prior gave the sign
            best = best._replace(log_odds=0.0)
        if not is_sound:
            converged, message = False, f"{message}. Its start is returned, since its end cannot be measured"
        elif _lower_by(SOUND_SLACK if converged else 0, end.measured, best.measured):
            converged = converged and not _lower_by(CLEAR, end.measured, best.measured)
            message += ". Its start is returned, since its end measures worse"
        else:
            best = end
    return BayesFit(
        x=pair.field.from_parts(best.x / A.scale),
        variance=max(best.variance, EXACT_RECOVERY) / A.scale**2,
        measured=best.measured,
        sign_probability=float(expit(best.log_odds)),
        converged=converged,
        message=message,
        noise_ratio=run.last.step.noise_ratio,
        history=run.history,
        prediction=pair.limit,
        _best=best,
        _scale=A.scale,
    )


def _run(A: Scaled, pair: Pair, start: StartLimit, max_steps: int, keep: bool) -> _Run:
    stopping = Stopping(A.dtype)
    variances: list[float] = []
    updates: list[float] = []
    kept = []
    try:
        for last in progress(A, pair, start):
            if not updates:
                first = last
            variances.append(max(last.belief.m + last.belief.doubt, EXACT_RECOVERY))
            updates.append(last.update)
            kept += [pair.field.from_parts(last.belief.x / A.scale)] if keep else []
            converged = stopping.settled(updates, variances[-1])
            if converged or len(updates) == max_steps or A.products_left < STEP_PRODUCTS:
                break
        message = f"converged in {len(updates)} steps" if converged else _stopped_short(updates, max_steps)
    except DivergenceError:
        converged = False
        message = f"GAMP diverged at step {len(updates) + 1}: the channel or the prior does not fit the data"
    history = History(np.array(variances) / A.scale**2, np.array(updates) / A.scale**2, kept)
    return _Run(first, last, history, converged, message)


def _fallback(start: Candidate, trust_prior: bool) -> Candidate:
    """The start through the prior, or as it is: whichever is surely better."""
    choices = [start, linear_part(start)] if trust_prior else [linear_part(start)]
    return max(choices, key=lambda each: each.measured.value - each.measured.error)


def _lower_by(errors: float, one: Measured, other: Measured) -> bool:
    return not one.value >= other.value - errors * np.hypot(one.error, other.error)


def _stopped_short(updates: list[float], max_steps: int) -> str:
    why = "" if len(updates) == max_steps else ", the memory limit of the lazy design"
    move = updates[-1] ** 0.5
    return f"GAMP did not converge in {len(updates)} steps{why}: an entry still moves by {move:.2g}"
