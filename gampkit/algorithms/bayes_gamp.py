"""Bayes-optimal GAMP as users call it: from a start, step until it settles, and judge the fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count as count_from
from typing import Any, NamedTuple

import numpy as np

from ..model.channel import Channel
from ..model.design import DESIGN
from ..model.posterior import FAST
from ..model.prior import Prior
from ..numerics.inputs import Array, count
from ..numerics.matrix import Scaled, as_matrix
from ..numerics.steps import DivergenceError, bounded
from ..theory.bayes import EXACT_RECOVERY
from ..theory.prediction import Prediction
from ..theory.public import predict
from .combination import Pair
from .control import Damping, Stopping, Stretched
from .convergence import warn_unless
from .estimate import refuse_misfit
from .message_passing import first_message, step
from .start import starting_point

MAX_STEPS = 1000  # near a threshold, a run that does settle can take several hundred
STEP_PRODUCTS = 3  # a lazy design must have room for a step, and for the residuals
FAILED_RATIO = 2  # residuals with this many times their expected mean square are a failed fit
VISIBLE_ERROR, VISIBLE_ROUNDINGS = 1e-10, 100  # unless the error that they show is below both of these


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
        Whether x and -x give the same data, so that the sign of the estimate means nothing.
    """

    x: Array
    variance: float
    converged: bool
    message: str
    noise_ratio: float
    history: History
    prediction: Prediction

    @property
    def up_to_sign(self) -> bool:
        return self.prediction.up_to_sign

    def __repr__(self) -> str:
        return self.prediction.summary(
            f"BayesFit at d = {self.x.size}: variance {self.variance:.4g}", self.message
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
        One row for each measurement. Its entries should be independent, with mean 0 and one variance.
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
        `.x`, of shape (d,); `.variance`, the expected squared error of an entry; `.converged`, `.message`,
        `.noise_ratio`, `.history` and `.up_to_sign`.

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
    A, max_steps = as_matrix(A), count("max_steps", max_steps)
    limit = predict(channel, A.delta, prior=prior, floor="auto")
    pair = Pair(A, channel.read(y, A.n), limit)
    if check:
        refuse_misfit(pair, start)
    fit = refine(pair, start, max_steps=max_steps, keep=keep, check=check)
    warn_unless(fit.converged, fit.message)
    return fit


class Progress(NamedTuple):
    """Where a run stands after a step, for an A with entries of variance 1/d."""

    x: Array
    variance: float
    update: float  # the mean square of x's change, as it would be with no damping
    noise_ratio: float


def progress(A: Scaled, pair: Pair, start: str) -> Iterator[Progress]:
    """The steps of message passing, without end."""
    limit = pair.limit
    posterior, c = limit.channel.posterior(pair.y, FAST), DESIGN.c(A.delta)
    proposal = message = first_message(
        starting_point(pair, limit.start(start)), limit.start(start).rho, A.delta
    )
    prior, damping, x = Stretched(limit.prior), Damping(), np.zeros(A.d)
    for t in count_from(1):
        prior = prior.refitted(proposal)
        belief = prior.denoise(proposal)
        update = bounded(belief.x, "x", t) - x
        damping = damping.after(t, update)
        message = damping.blend(message, proposal)
        if message is not proposal:
            belief = prior.denoise(message)
        x = belief.x
        proposal, noise_ratio = step(A, posterior, c, message, belief)
        variance = max(belief.m + belief.doubt, EXACT_RECOVERY)
        yield Progress(x, variance, float(update @ update) / A.d, noise_ratio)


def refine(
    pair: Pair, start: str, *, max_steps: int = MAX_STEPS, keep: bool = False, check: bool = False
) -> BayesFit:
    """`bayes_gamp` on clean input."""
    channel = pair.limit.channel
    A = pair.standard
    A = A if channel.needs_float64 else A.rough
    stopping = Stopping(A.dtype)

    variances, updates, kept = [], [], []
    now = Progress(np.zeros(A.d), variance=1.0, update=np.inf, noise_ratio=1.0)
    try:
        for now in progress(A, pair, start):
            variances.append(now.variance)
            updates.append(now.update)
            kept += [now.x / A.scale] * keep
            converged = stopping.settled(updates, now.variance)
            if converged or len(updates) == max_steps or A.products_left < STEP_PRODUCTS:
                break
        message = f"converged in {len(updates)} steps" if converged else _stopped_short(updates, max_steps)
    except DivergenceError:
        converged = False
        message = f"GAMP diverged at step {len(updates) + 1}: the channel or the prior does not fit the data"

    visible = now.noise_ratio * now.variance > max(VISIBLE_ERROR, VISIBLE_ROUNDINGS * stopping.rounding)
    if check and now.noise_ratio > FAILED_RATIO and visible:
        converged, message = False, _failed_fit(A, pair, now)
    return BayesFit(
        x=now.x / A.scale,
        variance=now.variance / A.scale**2,
        converged=converged,
        message=message,
        noise_ratio=now.noise_ratio,
        history=History(np.array(variances) / A.scale**2, np.array(updates) / A.scale**2, kept),
        prediction=pair.limit,
    )


def _stopped_short(updates: list[float], max_steps: int) -> str:
    why = "" if len(updates) == max_steps else ", the memory limit of the lazy design"
    move = updates[-1] ** 0.5
    return f"GAMP did not converge in {len(updates)} steps{why}: an entry still moves by {move:.2g}"


def _failed_fit(A: Scaled, pair: Pair, end: Progress) -> str:
    channel = pair.limit.channel
    excess = end.noise_ratio**0.5
    found = f"failed fit: the residuals are {excess:.3g} times too large for {channel} and this prior"
    advice = channel.advise(pair.y, A.dot(end.x), end.noise_ratio, A.delta)
    return f"{found}. {advice}" if advice else found
