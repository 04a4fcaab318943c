"""State evolution of Bayes-optimal GAMP, where the recursion is one number, and its recovery threshold."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.optimize import minimize_scalar
from scipy.special import expit

from ..model.channels import Channel, require_channel
from ..model.inputs import Array
from ..model.posterior import FAST
from ..model.prior import Prior, read_prior
from .joint import JointRule
from .law import tabulate
from .limits import Prediction, predict
from .preprocessing import DEFAULT_FLOOR

STARTS = ("combined", "linear", "spectral")
MIN_VARIANCE = 1e-14
MAX_STEPS = 10_000
_LOGITS = np.r_[-21:-9:1.5, -9:-5:1.0, -5:4:0.6, 4:8:1.0, 8:15:2.0]


@dataclass(frozen=True, repr=False, eq=False)
class BayesLimit:
    """The mean squared error of each iterate, from the start's own to the fixed point."""

    mse: Array
    converged: bool

    @property
    def overlap(self) -> Array:
        return np.sqrt(1 - self.mse)

    def __repr__(self) -> str:
        end = "at the fixed point" if self.converged else "and still falling"
        return (
            f"BayesLimit(mse {self.mse[0]:.4g} at the start, {self.mse[-1]:.4g} {end}, {self.mse.size} steps)"
        )


def bayes_state_evolution(
    channel: Channel, delta: float, *, prior: Prior | str | None = None, start: str = "combined"
) -> BayesLimit:
    """The limit of `bayes_gamp` from the same start: nu <- mmse(delta s(nu))."""
    limit = predict(channel, delta, prior=prior, floor=DEFAULT_FLOOR)
    rho, information = start_overlap(limit, start), _information(channel)
    mse = [limit.prior.mmse(rho**2 / (1 - rho**2))]
    if mse[0] > 1 - 1e-12 and limit.rule.even:  # nothing breaks the symmetry, so it never moves
        return BayesLimit(np.ones(1), True)
    for _ in range(MAX_STEPS):
        if mse[-1] < MIN_VARIANCE or (len(mse) > 1 and abs(mse[-2] - mse[-1]) < 1e-10 * mse[-1]):
            return BayesLimit(np.array(mse), True)
        mse.append(limit.prior.mmse(delta * information(mse[-1])))
    return BayesLimit(np.array(mse), False)


def start_overlap(limit: Prediction, start: str) -> float:
    if start not in STARTS:
        raise ValueError(f"start must be one of {', '.join(STARTS)}, not {start!r}")
    return getattr(limit, start)


def recovery_threshold(channel: Channel, *, prior: Prior | str | None = None) -> float:
    """The least delta at which the error of Bayes-optimal GAMP tends to 0; inf if there is none.

    It is the supremum over snr of snr/s(mmse(snr)).
    """
    require_channel(channel)
    mixture = read_prior(prior)
    # A flat link gives s ~ nu^-1/2, which cannot pin down a continuous part of the prior.
    if not channel.deterministic or (channel.link.flat.all() and any(mixture.variances)):
        return np.inf
    information = _information(channel)

    def needed(log_snr: float) -> float:
        snr = np.exp(log_snr)
        return snr / information(max(mixture.mmse(snr), 1e-300))

    grid = np.linspace(-11, 25, 145)
    values = [needed(log_snr) for log_snr in grid]
    best = int(np.argmax(values))
    if values[0] > 2 * values[4] and values[0] == values[best]:  # it grows without bound as snr -> 0
        return np.inf
    bounds = grid[max(best - 1, 0)], grid[min(best + 1, grid.size - 1)]
    return float(max(values[best], -minimize_scalar(lambda at: -needed(at), bounds=bounds).fun))


@functools.lru_cache(maxsize=64)
def _information(channel: Channel) -> Callable[[float], float]:
    """s(nu) = E[g^2] for the Bayes-optimal g: a spline of log s over logit nu, straight beyond its ends."""
    joint = JointRule(channel, tabulate(channel, tol=1e-5, graded=True), FAST, width=3.3, order=10)
    logs = []
    for logit in _LOGITS:
        weights, _, _, shift = joint(expit(logit), expit(-logit))
        logs.append(np.log(weights @ shift**2 / expit(logit) ** 2 + 1e-300))
    spline = make_interp_spline(_LOGITS, logs, k=5)
    slopes = np.diff(logs)[[0, -1]] / np.diff(_LOGITS)[[0, -1]]

    def information(nu: float) -> float:
        logit = np.log(nu / max(1 - nu, 1e-300))
        inside = min(max(logit, _LOGITS[0]), _LOGITS[-1])
        return float(np.exp(spline(inside) + slopes[int(logit > 0)] * (logit - inside)))

    return information
