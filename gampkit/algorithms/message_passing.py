"""One step of Bayes-optimal message passing, for any design. This goes beyond the paper's sections.

It is (48) with posterior means for f and g, rescaled so that v = x + noise. The design enters through one
constant c. For the paper's Gaussian design c = 0, and the step is Bayes-optimal GAMP. For an orthogonal one
it is VAMP (Rangan, Schniter and Fletcher 2019). `theory/bayes.py` has the limit of the same lines.
"""

from math import sqrt
from typing import NamedTuple

from ..model.posterior import Posterior
from ..model.prior import Prior
from ..numerics.inputs import Array
from ..numerics.matrix import Matrix
from ..theory.bayes import EXACT_RECOVERY
from ..theory.combination import snr as snr_of
from .gamp import Start

LEAST_GAIN = 1e-6  # a smaller share of nu that y seems to remove is rounding, or chance
FEWEST_ROWS = 3  # rows' worth of that share, below which it is no measure of s
LEAST_S = 1e-100  # for a y that says nothing: v is divided by s


class Message(NamedTuple):
    """The state between steps: v = x + N(0, 1/snr), and the memory w of how v was made."""

    v: Array  # (d,)
    w: Array  # (n,)
    snr: float


class Belief(NamedTuple):
    """The posterior of x, given a message."""

    x: Array  # (d,): its mean
    m: float  # its variance, as a mean over the entries
    doubt: float = 0.0  # any further error of x that is not the noise of v


class Step(NamedTuple):
    message: Message
    noise_ratio: float  # mean(g^2)/s: 1 for a good fit, and near (true noise/stated noise)^2


def first_message(start: Start, rho: float, delta: float) -> Message:
    """From an estimate with overlap rho. If that is 0, nothing is known but the prior."""
    if rho == 0:
        return Message(start.v, start.g, snr=0.0)
    return Message(v=start.v / rho, w=sqrt(delta) * start.g / rho, snr=snr_of(rho))


def denoise(prior: Prior, message: Message) -> Belief:
    """f: the prior's posterior, entry by entry."""
    mu = sqrt(message.snr)
    given_v = prior.posterior(mu * message.v, mu, sigma2=1)
    return Belief(given_v.mean, float(given_v.variance.mean()))


def step(A: Matrix, posterior: Posterior, c: float, message: Message, belief: Belief) -> Step:
    """The next message. `posterior` is that of G = A x given y, and A has entries of variance 1/d."""
    v, w, snr = message
    x, m, doubt = belief
    delta = A.delta

    beta = c / delta * snr * m
    P = (A.dot(x) - snr * m * w / delta) / (1 - beta)  # what the other rows say of each G
    nu = max(m / (1 - beta) + doubt, EXACT_RECOVERY)  # and how far off that is

    given_y = posterior(P, nu)
    g = given_y.mean / nu  # (E[G | P, y] - P)/nu
    g2 = float(g @ g) / A.n
    gain = 1 - float(given_y.variance.mean()) / nu  # the share of nu that y removes
    s = max(
        gain / nu if gain > LEAST_GAIN else g2, LEAST_S
    )  # both have the limit s(nu); the first is steadier
    if gain * A.n < FEWEST_ROWS and nu * A.d < 1:  # x has locked on, and s cannot fall as nu does
        s = max(s, snr / (delta + c * nu * snr))

    following = Message(
        v=(x - beta * v) / (1 - beta) + A.tdot(g) / (delta * s),
        w=c * P + g / s,
        snr=delta * s / (1 - c * nu * s),
    )
    return Step(following, noise_ratio=g2 * max(1 / s, nu))
