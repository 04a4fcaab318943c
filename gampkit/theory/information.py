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

LOGITS = np.r_[-21:-9:1.5, -9:-5:1.0, -5:4:0.6, 4:8:1.0, 8:15:2.0]  # of nu; closest where log s bends most
SPLINE_DEGREE = 5
TABLE_TOL = 1e-5  # with PANELLING, this matches Tree-AMP's errors to 1e-6
PANELLING = Panelling(width=3.3, order=10)


class Information:
    """A spline of log s over logit nu. It runs straight beyond its ends, where s follows a power law."""

    def __init__(self, channel: Channel) -> None:
        beliefs = BeliefQuadrature(channel, tabulate(channel, tol=TABLE_TOL, graded=True), FAST, PANELLING)
        logs = []
        for logit in LOGITS:
            nu = expit(logit)
            nodes = beliefs(nu, m=expit(-logit))
            logs.append(np.log(nodes.weights @ (nodes.shift / nu) ** 2 + TINY))
        self._spline = make_interp_spline(LOGITS, logs, k=SPLINE_DEGREE)
        self._low_slope, self._high_slope = (np.diff(logs) / np.diff(LOGITS))[[0, -1]]

    def __call__(self, nu: float) -> float:
        logit = np.log(max(nu, TINY) / max(1 - nu, TINY))
        inside = min(max(logit, LOGITS[0]), LOGITS[-1])
        slope = self._high_slope if logit > 0 else self._low_slope
        return float(np.exp(self._spline(inside) + slope * (logit - inside)))


information = functools.lru_cache(REMEMBERED)(Information)
