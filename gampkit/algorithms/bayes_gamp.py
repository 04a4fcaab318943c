"""Bayes-optimal GAMP: the loop (48) with posterior means for f and g, from the combined start."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..model.channels import Channel, LinkChannel
from ..model.design import Design
from ..model.inputs import Array, count
from ..model.posterior import FAST
from ..model.prior import Prior
from ..theory.bayes import MIN_VARIANCE, start_overlap
from ..theory.limits import UP_TO_SIGN, Prediction
from ..theory.state_evolution import DivergenceError
from .combination import combine, plan
from .estimators import ConvergenceWarning
from .gamp import iterate
from .start import Start, starting_point

MAX_STEPS = 1000


class History(NamedTuple):
    """For each step: the posterior variance, the mean square of the update, and x if it was kept."""

    variance: Array
    update: Array
    x: list[Array]


@dataclass(frozen=True, repr=False, eq=False)
class BayesFit:
    """x, scaled so that A x estimates G, and `variance`, the expected squared error of an entry."""

    x: Array
    variance: float
    converged: bool
    message: str
    history: History
    noise_ratio: float  # R = mean(g^2)/s: 1 for a good fit, and near (true noise/stated noise)^2
    up_to_sign: bool

    def __repr__(self) -> str:
        lines = [f"BayesFit at d = {self.x.size}: variance {self.variance:.4g}", self.message]
        return "\n  ".join(lines + [UP_TO_SIGN] * self.up_to_sign)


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
    """The posterior mean of x, by GAMP from the "combined", "linear" or "spectral" estimate.

    `check` refuses an A or a y to which the theory does not apply, and reports a fit that fails.
    `keep` stores every iterate in `.history.x`.
    """
    design, max_steps = Design(A), count("max_steps", max_steps)
    limit = plan(channel, design.delta, prior=prior)
    y, rho = channel.read(y, design.n), start_overlap(limit, start)
    first = combine(design, y, limit, check=check, solve=bool(rho and limit.spectral and start != "linear"))
    fit = refine(design, y, limit, starting_point(design, first, start), max_steps, keep, check)
    if not fit.converged:
        warnings.warn(fit.message, ConvergenceWarning, stacklevel=2)
    return fit


class _PosteriorMeans:
    """f_t and g_t, with the law V = mu X + N(0, sigma2) and the variance nu that they pass to each other."""

    def __init__(self, channel: Channel, y: Array, prior: Prior, delta: float, rho: float, d: int) -> None:
        self.posterior, self.prior, self.root = channel.posterior(y, FAST), prior, np.sqrt(delta)
        self.mu, self.sigma2, self.nu, self.ratio = rho, 1 - rho**2, 1.0, 1.0
        self.x, self.update, self.fraction = np.zeros(d), np.zeros(d), 1.0
        self.gain, self.record, self.record_step = 1.0, np.inf, 0
        self.has_atoms = any(m and not v for m, v in zip(prior.means, prior.variances, strict=True))

    def f(self, t: int, v: Array) -> tuple[Array, float, float]:
        _, mean, variances = self.prior.posterior(v, self.mu * self.gain, self.sigma2)
        mean, variance = self.gain * mean, self.gain**2 * variances.mean()
        stretch = self._stretch(v, mean, variance)
        self.gain, mean = self.gain * (1 + stretch), mean * (1 + stretch)
        update = mean - self.x
        self._damp(t, update)
        self.x, self.update = self.x + self.fraction * update, update
        self.nu = (1 - self.fraction) * self.nu + self.fraction * max(variance + stretch**2, MIN_VARIANCE)
        return mean, variance * self.mu / self.sigma2 / self.root**2, self.fraction

    def _damp(self, t: int, update: Array) -> None:
        """Take less of each update once x swings back and forth, or has circled for 30 steps."""
        if update @ update < 0.8 * self.record:
            self.record, self.record_step = float(update @ update), t
        swings = t > 2 and update @ self.update < -(self.update @ self.update) / 2
        if swings or (t > self.record_step + 30 and self.fraction > 0.4):
            self.fraction, self.record_step = 0.7 * self.fraction, t

    def _stretch(self, v: Array, mean: Array, variance: float) -> float:
        """How far v says to move the point masses: they must sit exactly, but A's scale may be estimated."""
        if not self.has_atoms or self.mu**2 < 10 * self.sigma2:
            return 0.0
        power = mean @ mean + v.size * variance
        stretch = (v @ mean) / (self.mu * power) - 1
        return stretch if self.gain != 1 or stretch**2 * power * self.mu**2 > 25 * self.sigma2 else 0.0

    def g(self, t: int, u: Array) -> tuple[Array, float]:
        _, shift, variances = self.posterior(self.root * u, self.nu)
        g = shift / self.nu
        s, power = (1 - variances.mean() / self.nu) / self.nu, g @ g / g.size
        self.sigma2 = max(float(s if s * self.nu > 1e-6 else power), 1e-100)
        self.mu, self.ratio = self.root * self.sigma2, float(power) * max(1 / self.sigma2, self.nu)
        return g, -self.mu


def refine(
    design: Design,
    y: Array,
    limit: Prediction,
    start: Start,
    max_steps: int = MAX_STEPS,
    keep: bool = False,
    check: bool = False,
) -> BayesFit:
    """`bayes_gamp` on clean input, from a starting point."""
    channel, scale = limit.rule.channel, design.scale
    if not channel.deterministic and not 0 < channel.noise_std < 0.01 * channel.link.spread:
        design = design.rough  # the noise is far above float32's rounding
    means = _PosteriorMeans(channel, y, limit.prior, design.delta, start.rho, design.d)
    rounding = max(float(100 * np.finfo(design.dtype).eps) ** 2, MIN_VARIANCE)
    variances, updates, kept = [], [], []
    x, converged, message = np.zeros(design.d), False, ""
    try:
        for t, x, _, _ in iterate(design, start.v, start.g, means.f, means.g, scale):
            variances.append(means.nu)
            updates.append(np.mean(means.update**2))
            kept += [x / scale] * keep
            converged = bool(t > 2 and max(updates[-2:]) < 1e-6 * means.nu + rounding)
            if converged or t == max_steps or design.products_left < 3:
                break
        message = f"converged in {t} steps"
        if not converged:
            stop = "" if t == max_steps else ", the memory limit of the lazy design"
            message = (
                f"GAMP did not converge in {t} steps{stop}: an entry still moves by {updates[-1] ** 0.5:.2g}"
            )
    except DivergenceError:
        message = f"GAMP diverged at step {len(updates) + 1}: the channel or the prior does not fit the data"
    if check and means.ratio > 2 and means.ratio * means.nu > max(1e-10, 100 * rounding):
        converged, message = False, _failed_fit(design, y, channel, x / scale, means.ratio)
    history = History(np.array(variances) / scale**2, np.array(updates) / scale**2, kept)
    return BayesFit(
        x / scale, means.nu / scale**2, converged, message, history, means.ratio, limit.up_to_sign
    )


def _failed_fit(design: Design, y: Array, channel: Channel, x: Array, ratio: float) -> str:
    message = f"failed fit: the residuals are {ratio**0.5:.3g} times too large for {channel} and this prior"
    if not isinstance(channel, LinkChannel):
        return message
    typical = 1.48 * np.median(np.abs(y - channel.link(design.dot(x))))
    seen = typical / np.sqrt(max(1 - 1 / design.delta, 0.1))
    if channel.noise_std and ratio < 9:  # beyond that, R falls short of the squared ratio of the levels
        seen = channel.noise_std * np.sqrt(ratio)
    return (
        f"{message}. If link and prior are right, the data suggest noise_std near {seen:.2g}"
        if seen
        else message
    )
