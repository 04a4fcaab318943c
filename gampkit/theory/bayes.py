"""State evolution of Bayes-optimal GAMP, and its recovery threshold. This goes beyond the paper's sections.

With posterior means for f and g, the state is one number: the signal-to-noise ratio of v.
"""

from dataclasses import dataclass
from math import atan, exp

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from ..model.channel import Channel
from ..model.design import read_design
from ..model.prior import Prior
from ..model.support import Sharpness
from ..numerics.inputs import TINY, Array
from .combination import snr as snr_of
from .information import Information, information
from .prediction import Prediction
from .public import predict

START_FLOOR = -10.0  # of T_s. It halves the eigen-solve, and moves the spectral threshold by about 1%
EXACT_RECOVERY = 1e-14  # an error below this is zero, for a solver in float64
NOTHING_KNOWN = 1 - 1e-12  # an error above this is the prior's own
SETTLED = 1e-10  # relative change of the error in one step
MAX_STEPS = 10_000  # near a threshold the recursion creeps
LOG_SNRS = np.linspace(-11, 25, 145)  # from knowing nothing to exact recovery, in quarters
LOG_DELTAS = -40, 700  # every need lies between these
UNBOUNDED = 2  # a need that doubles over the lowest unit of log snr grows without bound


@dataclass(frozen=True, repr=False, eq=False)
class BayesLimit:
    """The path of Bayes-optimal GAMP as the dimension grows.

    Attributes
    ----------
    mse : array of shape (steps,)
        The mean squared error of each iterate, from the start's own to the fixed point.
    overlap : array of shape (steps,)
        The cosine of each iterate with x.
    converged : bool
        Whether the last step is at the fixed point.
    """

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
    channel: Channel,
    delta: float,
    *,
    prior: Prior | str | None = None,
    start: str = "combined",
    design: str = "gaussian",
) -> BayesLimit:
    """The error that `bayes_gamp` makes at each step, as the dimension grows.

    Parameters
    ----------
    channel : Channel
        How each measurement comes from its entry of A @ x.
    delta : float
        Measurements for each unknown, n/d.
    prior : Prior or str, optional
        The law of the entries of x. Gaussian by default.
    start : {"combined", "linear", "spectral"}
        The estimate that GAMP starts from.
    design : {"gaussian", "orthogonal", "complex", "unitary"}
        The law of A, as in `predict`.

    Returns
    -------
    BayesLimit
        `.mse` and `.overlap`, one for each step up to the fixed point; and `.converged`.

    Examples
    --------
    >>> limit = gk.bayes_state_evolution(gk.LinkChannel("sign(g)"), delta=1)
    >>> print(limit.mse[[0, -1]].round(3))
    [0.611 0.514]
    """
    return bayes_limit(predict(channel, delta, prior=prior, floor=START_FLOOR, design=design), start)


def bayes_limit(limit: Prediction, start: str) -> BayesLimit:
    """The step of `algorithms/message_passing.py`, with each mean over entries replaced by its limit."""
    snr = snr_of(limit.start(start).rho)
    mse = [limit.prior.mmse(snr)]
    if mse[0] > NOTHING_KNOWN and limit.preprocessing.even:  # nothing breaks the symmetry, so it never moves
        return BayesLimit(np.ones(1), converged=True)

    s = information(limit.channel)
    while not _settled(mse) and len(mse) <= MAX_STEPS:
        snr = _next_snr(s, snr, mse[-1], limit.delta, limit.c)
        mse.append(limit.prior.mmse(snr))
    return BayesLimit(np.array(mse), _settled(mse))


def _next_snr(s: Information, snr: float, m: float, delta: float, c: float) -> float:
    nu = m / max(1 - c / delta * snr * m, m, TINY)
    s_nu = s(nu)
    return delta * s_nu / max(1 - c * nu * s_nu, EXACT_RECOVERY / 10)  # at 0, y and A give x exactly


def _settled(mse: list[float]) -> bool:
    return mse[-1] < EXACT_RECOVERY or (len(mse) > 1 and abs(mse[-2] - mse[-1]) < SETTLED * mse[-1])


def recovery_threshold(
    channel: Channel, *, prior: Prior | str | None = None, design: str = "gaussian"
) -> float:
    """The number of measurements for each unknown above which `bayes_gamp` finds x exactly.

    Parameters
    ----------
    channel : Channel
        How each measurement comes from its entry of A @ x.
    prior : Prior or str, optional
        The law of the entries of x. Gaussian by default.
    design : {"gaussian", "orthogonal", "complex", "unitary"}
        The law of A, as in `predict`.

    Returns
    -------
    float
        The least delta = n/d at which the error tends to 0; inf if there is none, as with most noise.

    Examples
    --------
    >>> round(gk.recovery_threshold(gk.LinkChannel("abs(g)")), 3)  # real phase retrieval
    1.128
    """
    law = read_design(design)
    channel, prior = law.channel(channel), law.prior(prior)
    # Edges can tell the point masses of a prior apart, but only an exact y pins down a continuous part.
    if channel.sharpness < (Sharpness.EDGES if prior.discrete else Sharpness.EXACT):
        return np.inf
    s = information(channel)

    def needed(log_snr: float) -> float:
        """The delta at which this snr is a fixed point. Above the largest, every snr grows."""
        snr = exp(log_snr)
        m = prior.mmse(snr)

        def growth(log_delta: float) -> float:
            delta = exp(log_delta)
            return atan(_next_snr(s, snr, m, delta, law.c(delta)) / snr - 1)  # bounded, for the root finder

        return exp(brentq(growth, *LOG_DELTAS)) if law.c(1) else snr / s(m)

    needs = np.array([needed(log_snr) for log_snr in LOG_SNRS])
    worst = int(np.argmax(needs))
    if worst == 0 and needs[0] > UNBOUNDED * needed(LOG_SNRS[0] + 1):
        return np.inf
    around = LOG_SNRS[max(worst - 1, 0)], LOG_SNRS[min(worst + 1, LOG_SNRS.size - 1)]
    return float(max(needs[worst], -minimize_scalar(lambda at: -needed(at), bounds=around).fun))
