"""s(nu): how much one y adds about a G that is already known up to variance nu.

It is E[g^2] for the Bayes-optimal g = (E[G | P, y] - P)/nu, and depends on the channel alone.
"""

import functools
from math import exp, log

import numpy as np
from scipy.special import expit

from ..model.channel import Channel
from ..model.posterior import FAST
from ..numerics.inputs import TINY, Array
from .belief import BeliefQuadrature, Panelling
from .tabulate import REMEMBERED, tabulate

# Of nu. They are closest where log s bends most, and reach down to where an error counts as 0.
LOGITS = np.r_[-36:-12:1.0, -12:-5:0.7, -5:4:0.45, 4:8:0.8, 8:15:1.2]
USUAL_FIRST = 15  # the node at nu = 1e-9. The table starts earlier only if the noise is finer than that
SETTLED_SLOPE = 0.003  # this near to the power law that s has as nu -> 0
NEIGHBOURS = 8  # nodes, through which a polynomial gives log s between the middle two
TABLE_TOL = 1e-6  # with PANELLING, this matches Tree-AMP's errors to 1e-6
NEGLIGIBLE = 1e-9  # of the mass of y
PANELLING = Panelling(width=3.3, order=10)


class Information:
    """log s is interpolated over logit nu. It runs straight beyond the ends, where s follows a power law.

    Each node is a double integral, so only those are computed that a run of state evolution comes near to.
    """

    def __init__(self, channel: Channel) -> None:
        law = tabulate(channel, tol=TABLE_TOL, graded=True)
        self._beliefs = BeliefQuadrature(channel, law, FAST, PANELLING, NEGLIGIBLE)
        self._final_slope = -channel.sharpness / 2
        self._log_s, self._polynomial = functools.cache(self._integrate), functools.cache(self._fit)

    def __call__(self, nu: float) -> float:
        logit = log(max(nu, TINY) / max(1 - nu, TINY))
        if logit > LOGITS[-1]:
            slope = round(self._slope(LOGITS.size - 2))  # s is smooth at nu = 1
            return exp(self._log_s(LOGITS.size - 1) + slope * (logit - LOGITS[-1]))
        if logit < LOGITS[USUAL_FIRST] and logit < LOGITS[first := self._first]:
            return exp(self._log_s(first) + self._final_slope * (logit - LOGITS[first]))
        start = int(np.clip(np.searchsorted(LOGITS, logit) - NEIGHBOURS // 2, 0, LOGITS.size - NEIGHBOURS))
        return exp(np.polyval(self._polynomial(start), logit - LOGITS[start]))

    @functools.cached_property
    def _first(self) -> int:
        """The node at which nu has come down to the noise."""
        node = USUAL_FIRST
        while node and abs(self._slope(node) - self._final_slope) > SETTLED_SLOPE:
            node -= 1
        return node

    def _slope(self, node: int) -> float:
        return (self._log_s(node + 1) - self._log_s(node)) / (LOGITS[node + 1] - LOGITS[node])

    def _fit(self, start: int) -> Array:
        nodes = range(start, start + NEIGHBOURS)
        return np.polyfit(LOGITS[nodes] - LOGITS[start], list(map(self._log_s, nodes)), NEIGHBOURS - 1)

    def _integrate(self, node: int) -> float:
        nu, m = expit(LOGITS[node]), expit(-LOGITS[node])
        return log(sum(nodes.weights @ (nodes.shift / nu) ** 2 for nodes in self._beliefs(nu, m)) + TINY)


information = functools.lru_cache(REMEMBERED)(Information)
