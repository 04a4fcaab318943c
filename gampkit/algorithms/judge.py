"""How good the end of a run of Bayes-optimal GAMP is, whether its fit failed, and why."""

from math import log, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from ..model.fit_test import FitTest
from ..model.posterior import FAST
from ..model.prior import Prior
from ..numerics.inputs import TINY, Array
from ..numerics.matrix import Scaled
from ..numerics.seeds import fixed_rng
from ..theory.bayes import EXACT_RECOVERY
from .combination import Pair
from .iteration import Progress
from .measure import CLEAR, Measured, View, echo, view_of
from .misfit import CHANCE, HARMLESS, TRY_LEARN, prior_tests
from .outliers import blame_far_rows, blame_rows, surprising_rows

FAILED_RATIO = 2  # residuals with this many times their expected mean square are a failed fit
CHANCE_RATIO = 15  # over the root of the rows that count: chance has a long tail in a ratio of so few squares
VISIBLE_ERROR, VISIBLE_ROUNDINGS = 1e-10, 100  # unless the error that they show is below both of these
CONTRADICTED = 2  # standard errors by which the data must show more error than the model, to overrule it
TWIN_ROWS = 2000  # enough to see one wrong entry
TWIN_NU = 1e-8  # a variance far above float32's rounding
HARMLESS_POWER = 0.5  # in the logarithm of mean(x^2) + variance, which the prior puts at 1
FEW_UNKNOWNS = 100  # below this, about one run in a hundred on clean data ends at a false fixed point
ROUNDING_SLOPE = 1e-3  # relative: a more negative slope of g shows a likelihood that is not log-concave
NEARLY_EXACT = 0.98  # false fixed points overfit, but not as far as this overlap


class Candidate(NamedTuple):
    """An estimate of shape (d,), for an A with entries of variance 1/d, and what the data say of it."""

    x: Array
    variance: float
    measured: Measured
    view: View
    mu: float  # the multiple of x in the view
    log_odds: float  # that x has the right sign


def candidate(A: Scaled, c: float, now: Progress, K: float | None = None) -> Candidate:
    """x after a step, measured from the message that gave it. K is the echo, if it is not GAMP's own."""
    sign = -1 if now.log_odds < 0 else 1  # a run may have stopped just as its mirror image became likelier
    v, w, snr = now.message.mirrored() if sign < 0 else now.message
    x, slopes = sign * now.belief.x, snr * now.belief.variances
    widening = 1.0
    if K is None:
        squares = float(np.mean(slopes**2) * np.mean(now.step.slopes**2))
        K = echo(squares / (A.delta * now.step.s**2))
        linear_share = float(slopes.mean() * now.step.slopes.mean()) ** 2 / (squares + TINY)
        widening = _for_false_fixed_points(K * max(1 - linear_share, 0), x.size)
    view = view_of(A, c, v, w / sqrt(A.delta), K)
    value, error = view.overlap_of(x, slopes)
    measured, mu = Measured(value, min(error * widening, 1)), _multiple(view, now)
    variance = now.belief.m + now.belief.doubt
    contradicted = 1 - min(value + CONTRADICTED * measured.error, 1) ** 2 > variance
    if contradicted or now.step.noise_ratio > FAILED_RATIO:
        variance = max(variance, 1 - value**2)  # the least squared error of an estimate with this overlap
    if view.clear and abs(mu**2 - 1) > CLEAR * view.mu2_error:
        variance += float(np.mean(x**2)) * (1 - 1 / mu) ** 2
    return Candidate(x, variance, measured, view, mu, abs(now.log_odds))


def linear_part(start: Candidate) -> Candidate:
    """The best multiple of a start's own v, which owes nothing to the prior."""
    view, measured = start.view, start.view.overlap()
    x = view.v * view.mu / (view.power or 1)
    return start._replace(x=x, variance=1 - measured.value**2, measured=measured, mu=view.divisor)


def _for_false_fixed_points(K: float, d: int) -> float:
    """A nonlinear run with a strong echo can settle where it looks better than it is.

    Its error is then off by a factor, not by a term. This turns CLEAR relative errors into that factor.
    """
    return float(exprel(CLEAR * min(sqrt(2 * K / d), 1)))


def _multiple(view: View, now: Progress) -> float:
    """mu. It is 1 if y fixes the scale of x and the model fits. Otherwise |x|^2 = d sets it, as measured."""
    if not view.clear:
        return view.divisor
    x, d = now.belief.x, view.v.size
    # The variances with which y, and the convention |x|^2 = d, each give the scale.
    from_y = 1 / (float(np.sum((now.step.P * now.step.g) ** 2)) + TINY)
    from_norm = (float(np.var(x**2)) + view.mu2_error**2 * d) / (4 * d)
    if (view.mu - 1) ** 2 > CHANCE**2 * (from_y + from_norm) and now.step.noise_ratio > 1:
        return view.mu
    return 1 + (view.mu - 1) * from_y / (from_y + from_norm)


def symptom(pair: Pair, now: Progress, start: Candidate, end: Candidate, rounding: float) -> str:
    """What shows that the fit failed; nothing if it did not."""
    prior = pair.limit.prior
    if blame_far_rows(pair.y, pair.limit.preprocessing.law):
        return "y has outliers"
    if test := _failed_prior_test(pair, start):
        return f"the prior overstates the start's overlap by {test.value:.2f}"

    slopes, ratio = now.step.slopes, now.step.noise_ratio
    rows_that_count = float(slopes.sum()) ** 2 / (float(slopes @ slopes) + TINY)
    visible = ratio / now.step.s > max(VISIBLE_ERROR, VISIBLE_ROUNDINGS * rounding)
    if visible and ratio > FAILED_RATIO + CHANCE_RATIO / sqrt(max(rows_that_count, 1)):
        return f"the residuals are {sqrt(ratio):.3g} times too large"
    if not prior.is_gaussian and now.belief.m * end.x.size < 1 and _misses_y(pair, now):
        return "x has locked on to the prior's point masses, and does not explain y"

    F = float(np.mean(end.x**2))
    power = F + now.belief.m
    if _has_wrong_norm(now, prior):
        return f"x has {sqrt(power):.2g} times the norm that it should"
    claimed = sqrt(F / power)
    if claimed - end.measured.value > np.hypot(HARMLESS, CHANCE * end.measured.error):
        return f"the model claims an overlap of {claimed:.2f}, and the data show {end.measured.value:.2f}"
    return ""


def _misses_y(pair: Pair, now: Progress) -> bool:
    """Whether y is far less likely than a twin drawn at the same P. Locked on, g may be blind to that."""
    channel, rng = pair.limit.channel, fixed_rng("reference sample")
    y, P = pair.y[:TWIN_ROWS], now.step.P[: TWIN_ROWS * pair.A.parts] + now.offset
    nu, seen = max(now.step.nu, TWIN_NU), pair.field.seen
    twin = channel.sample(seen(P + sqrt(nu) * rng.standard_normal(P.size)), rng)
    of_y, of_twin = (channel.posterior(each, FAST)(seen(P), nu).log_mass for each in (y, twin))
    chance = CHANCE * max(float(of_twin.std()), 1) * sqrt(2 / y.size)
    return float(np.mean(of_twin - of_y)) > (FAILED_RATIO - 1) / 2 + chance


def _has_wrong_norm(now: Progress, prior: Prior) -> bool:
    x = now.belief.x
    chance = CHANCE * sqrt(max(prior.fourth_moment - 1, 2) / x.size)
    return abs(log(float(np.mean(x**2)) + now.belief.m + TINY)) > HARMLESS_POWER + chance


def can_trust_failed(pair: Pair, now: Progress, start: Candidate, end: Candidate) -> bool:
    """Whether the end of a failed fit is measured truly.

    A wrong model can lock on to a wrong x, or follow one wild row, and then look precise. It cannot if the
    problem is convex. Nor does it come near to an exact fit, unless a wrong or discrete prior drives it.
    """
    prior, slopes = pair.limit.prior, now.step.slopes
    if _has_wrong_norm(now, prior) or _blame_outliers(pair, now):
        return False
    nearly_exact = end.measured.value - CLEAR * end.measured.error > NEARLY_EXACT
    if prior.is_gaussian:
        return bool(nearly_exact or slopes.min() > -ROUNDING_SLOPE * slopes.max())
    prior_holds = not _failed_prior_test(pair, start)
    return nearly_exact and prior_holds and not prior.discrete and end.x.size >= FEW_UNKNOWNS


def _failed_prior_test(pair: Pair, start: Candidate) -> FitTest | None:
    return next((test for test in prior_tests(pair, start.view) if not test.passed), None)


def _blame_outliers(pair: Pair, now: Progress) -> str:
    far = blame_far_rows(pair.y, pair.limit.preprocessing.law)
    return far or blame_rows(pair.y, surprising_rows(now.step, pair.A.parts))


def cause(
    pair: Pair, first: Progress, last: Progress, start: Candidate, end: Candidate, is_sound: bool
) -> str:
    """Why a fit failed. Outliers and a wrong prior show at the start, before they have bent the run.

    A noise level is advised only from an end that `is_sound`, as `can_trust_failed` says.
    """
    channel, prior, y = pair.limit.channel, pair.limit.prior, pair.y
    if blame := _blame_outliers(pair, first):
        return f"Likely cause: {blame}"
    if test := _failed_prior_test(pair, start):
        return f"Likely cause: {test.cause}"
    if blame := _blame_outliers(pair, last):
        return f"Likely cause: {blame}"
    suspects = "its link or its noise" if prior.is_gaussian else f"its link, its noise or the prior {prior}"
    error = 1 - end.measured.value**2  # that of P, as the data show it
    nu = min(max(error / end.view.free, EXACT_RECOVERY), 1) if np.isfinite(error) else last.step.nu
    advice = channel.advise(y, pair.field.seen(last.step.P + last.offset), nu) if is_sound else ""
    stuck = ", or the run got stuck, as it can with so few unknowns" if pair.A.d < FEW_UNKNOWNS else ""
    return f"For {channel}, {suspects} is wrong{stuck}. {TRY_LEARN}. {advice}".rstrip(". ")
