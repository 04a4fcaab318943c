"""One step of Bayes-optimal message passing, for any design. This goes beyond the paper's sections.

It is (48) with posterior means for f and g, rescaled so that v = x + noise. The design enters through one
constant c. For the paper's Gaussian design c = 0, and the step is Bayes-optimal GAMP. For an orthogonal one
it is VAMP (Rangan, Schniter and Fletcher 2019). `theory/bayes.py` has the limit of the same lines.
"""

from collections.abc import Callable
from math import sqrt
from typing import NamedTuple

import numpy as np

from ..model.prior import Prior
from ..numerics.inputs import Array
from ..numerics.matrix import Matrix
from ..numerics.quadrature import Moments
from ..theory.bayes import EXACT_RECOVERY
from ..theory.combination import snr as snr_of
from .gamp import Start

LEAST_GAIN = 1e-6  # a smaller share of nu that y seems to remove is rounding, or chance
VISIBLE_GAIN = 1e-4  # nu is kept large enough for y to remove this share, so that s can be seen
FEWEST_ROWS = 3  # rows' worth of that share, below which it is no measure of s
ROUNDING = 1e-12  # of a posterior mean of G
MOST_BETA = 0.999  # at 1 the prior adds nothing to v, and chance can take beta beyond it
LEAST_S = 1e-100  # for a y that says nothing: v is divided by s


class Message(NamedTuple):
    """The state between steps: v = x + N(0, 1/snr), and the memory w of how v was made."""

    v: Array  # (d,)
    w: Array  # (n,)
    snr: float

    def mirrored(self) -> "Message":
        return Message(-self.v, -self.w, self.snr)


class Belief(NamedTuple):
    """The posterior of x, given a message."""

    x: Array  # (d,): its mean
    variances: Array  # (d,)
    m: float  # their mean
    doubt: float = 0.0  # any further error of x that is not the noise of v


class Step(NamedTuple):
    """The next message, and what the channel said on the way. The arrays have shape (n,)."""

    message: Message
    P: Array
    nu: float
    given_y: Moments
    s: float

    @property
    def g(self) -> Array:
        return self.given_y.mean / self.nu

    @property
    def slopes(self) -> Array:
        """-dg/dP, whose mean is s."""
        return (1 - self.given_y.variance / self.nu) / self.nu

    @property
    def noise_ratio(self) -> float:
        """mean(g^2)/s: 1 for a good fit, and near (true noise/stated noise)^2."""
        return float(np.mean(self.g**2)) * max(1 / self.s, self.nu)


def first_message(start: Start, rho: float, delta: float) -> Message:
    """From an estimate with a positive overlap rho."""
    return Message(v=start.v / rho, w=sqrt(delta) * start.g / rho, snr=snr_of(rho))


def denoise(prior: Prior, message: Message) -> Belief:
    """f: the prior's posterior, entry by entry."""
    mu = sqrt(message.snr)
    given_v = prior.posterior(mu * message.v, mu, sigma2=1)
    return Belief(given_v.mean, given_v.variance, float(given_v.variance.mean()))


class Problem(NamedTuple):
    """What stays the same from step to step."""

    A: Matrix  # with entries of variance 1/d
    posterior: Callable[[Array, float], Moments]  # of G = A x given y, as a function of P and nu
    c: float  # the design's constant
    edges: bool = False  # whether y tells only on which side of an edge G is, once x is nearly known


def step(problem: Problem, message: Message, belief: Belief) -> Step:
    A, posterior, c, edges = problem
    v, w, snr = message
    x, m, delta = belief.x, belief.m, A.delta

    slope = min(snr * m, MOST_BETA * delta / c) if c else snr * m  # the mean slope of f
    beta = c / delta * slope
    if c == delta:  # orthogonal rows: A v is w/delta. Rounding would part the two, and the gap could grow
        x = (x - beta * v) / (1 - beta)
        P = A_x = A.dot(x)
    else:
        A_x = A.dot(x)
        P = (A_x - slope * w / delta) / (1 - beta)  # what the other rows say of each G
    nu = m / (1 - beta) + belief.doubt  # and how far off that is
    nu = max(nu, VISIBLE_GAIN * delta / (delta + snr), EXACT_RECOVERY)

    given_y = posterior(P, nu)
    if not P.any() and np.abs(given_y.mean).max() < ROUNDING:  # symmetry makes it 0: it shows no direction
        given_y = given_y._replace(mean=np.zeros_like(given_y.mean))
    g = given_y.mean / nu  # (E[G | P, y] - P)/nu
    gain = 1 - float(given_y.variance.mean()) / nu  # the share of nu that y removes
    s = gain / nu if gain > LEAST_GAIN else float(g @ g) / A.n  # both tend to s(nu); the first is steadier
    if edges and nu * A.d < 1 and gain * A.n < FEWEST_ROWS:  # no G is near an edge, but s never falls with nu
        s = max(s, snr / (delta + c * nu * snr))
    s = max(s, LEAST_S)

    w = c * P + g / s
    following = Message(
        v=x + A.tdot(w - c * A_x) / delta,
        w=w,
        snr=delta * s / max(1 - c * nu * s, c * EXACT_RECOVERY * delta * s),
    )
    return Step(following, P, nu, given_y, s)
