"""State evolution of Bayes-optimal GAMP, and its recovery threshold. This goes beyond the paper's sections.

With posterior means for f and g, the state is one number: the signal-to-noise ratio of v.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from ..model.channel import Channel, require_channel
from ..model.design import DESIGN
from ..model.prior import Prior, read_prior
from ..model.support import Sharpness
from ..numerics.inputs import Array
from .combination import snr as snr_of
from .information import information
from .prediction import Prediction
from .public import predict

EXACT_RECOVERY = 1e-14  # an error below this is zero, for a solver in float64
NOTHING_KNOWN = 1 - 1e-12  # an error above this is the prior's own
SETTLED = 1e-10  # relative change of the error in one step
MAX_STEPS = 10_000  # near a threshold the recursion creeps
LOG_SNRS = np.linspace(-11, 25, 145)  # from knowing nothing to exact recovery, in quarters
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
    channel: Channel, delta: float, *, prior: Prior | str | None = None, start: str = "combined"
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
    return bayes_limit(predict(channel, delta, prior=prior, floor="auto"), start)


def bayes_limit(limit: Prediction, start: str) -> BayesLimit:
    """The step of `algorithms/message_passing.py`, with each mean over entries replaced by its limit."""
    delta, c = limit.delta, DESIGN.c(limit.delta)
    snr = snr_of(limit.start(start).rho)
    mse = [limit.prior.mmse(snr)]
    if mse[0] > NOTHING_KNOWN and limit.preprocessing.even:  # nothing breaks the symmetry, so it never moves
        return BayesLimit(np.ones(1), converged=True)

    s = information(limit.channel)
    while not _settled(mse) and len(mse) <= MAX_STEPS:
        nu = mse[-1] / (1 - c / delta * snr * mse[-1])
        s_nu = s(nu)
        snr = delta * s_nu / (1 - c * nu * s_nu)
        mse.append(limit.prior.mmse(snr))
    return BayesLimit(np.array(mse), _settled(mse))


def _settled(mse: list[float]) -> bool:
    return mse[-1] < EXACT_RECOVERY or (len(mse) > 1 and abs(mse[-2] - mse[-1]) < SETTLED * mse[-1])


def recovery_threshold(channel: Channel, *, prior: Prior | str | None = None) -> float:
    """The number of measurements for each unknown above which `bayes_gamp` finds x exactly.

    Parameters
    ----------
    channel : Channel
        How each measurement comes from its entry of A @ x.
    prior : Prior or str, optional
        The law of the entries of x. Gaussian by default.

    Returns
    -------
    float
        The least delta = n/d at which the error tends to 0; inf if there is none, as with most noise.

    Examples
    --------
    >>> round(gk.recovery_threshold(gk.LinkChannel("abs(g)")), 3)  # real phase retrieval
    1.128
    """
    require_channel(channel)
    prior = read_prior(prior)
    # Edges can tell the point masses of a prior apart, but only an exact y pins down a continuous part.
    if channel.sharpness < (Sharpness.EDGES if prior.discrete else Sharpness.EXACT):
        return np.inf
    s = information(channel)

    def needed(log_snr: float) -> float:
        """The delta at which this snr is a fixed point. Above the largest, every snr grows."""
        snr = np.exp(log_snr)
        return snr / s(prior.mmse(snr))

    needs = np.array([needed(log_snr) for log_snr in LOG_SNRS])
    worst = int(np.argmax(needs))
    if worst == 0 and needs[0] > UNBOUNDED * needed(LOG_SNRS[0] + 1):
        return np.inf
    around = LOG_SNRS[max(worst - 1, 0)], LOG_SNRS[min(worst + 1, LOG_SNRS.size - 1)]
    return float(max(needs[worst], -minimize_scalar(lambda at: -needed(at), bounds=around).fun))
