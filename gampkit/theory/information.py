"""s(nu): how much one y adds about a G that is already known up to variance nu.

It is E[g^2] for the Bayes-optimal g = (E[G | P, y] - P)/nu, and depends on the channel alone.
"""

import functools

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import expit

from ..model.channel import Channel
from ..model.posterior import FAST
from ..numerics.inputs import TINY
from .belief import BeliefQuadrature, Panelling
from .tabulate import REMEMBERED, tabulate

LOW_STEP, LEAST_LOGIT = 1.5, -35  # the table may run on to nu = 1e-15, below which an error counts as 0
SETTLED_SLOPE = 0.003  # this near to the power law that s has as nu -> 0
LOGITS = np.r_[
    -21:-9:LOW_STEP, -9:-5:1.0, -5:4:0.6, 4:8:1.0, 8:15:2.0
]  # of nu; closest where log s bends most
SPLINE_DEGREE = 5
TABLE_TOL = 1e-6  # with PANELLING, this matches Tree-AMP's errors to 1e-6
NEGLIGIBLE = 1e-9  # of the mass of y
PANELLING = Panelling(width=3.3, order=10)


class Information:
    """A spline of log s over logit nu. It runs straight beyond its ends, where s follows a power law."""

    def __init__(self, channel: Channel) -> None:
        beliefs = BeliefQuadrature(
            channel, tabulate(channel, tol=TABLE_TOL, graded=True), FAST, PANELLING, NEGLIGIBLE
        )

        def log_s(logit: float) -> float:
            nu = expit(logit)
            s = sum(nodes.weights @ (nodes.shift / nu) ** 2 for nodes in beliefs(nu, m=expit(-logit)))
            return float(np.log(s + TINY))

        logits, logs = list(LOGITS), [log_s(logit) for logit in LOGITS]
        final_slope = -channel.sharpness / 2
        while logits[0] > LEAST_LOGIT and abs((logs[1] - logs[0]) / LOW_STEP - final_slope) > SETTLED_SLOPE:
            logits.insert(0, logits[0] - LOW_STEP)  # the noise is so fine that nu has not come down to it yet
            logs.insert(0, log_s(logits[0]))
        self._ends = logits[0], logits[-1]
        self._spline = make_interp_spline(logits, logs, k=SPLINE_DEGREE)
        slopes = np.diff(logs) / np.diff(logits)
        self._low_slope, self._high_slope = slopes[0], slopes[-1].round()  # s is smooth at nu = 1

    def __call__(self, nu: float) -> float:
        logit = np.log(max(nu, TINY) / max(1 - nu, TINY))
        inside = min(max(logit, self._ends[0]), self._ends[1])
        slope = self._high_slope if logit > 0 else self._low_slope
        return float(np.exp(self._spline(inside) + slope * (logit - inside)))


information = functools.lru_cache(REMEMBERED)(Information)
