"""What keeps message passing on course at finite d: damping, a lost scale or offset, and stopping."""

from dataclasses import dataclass

import numpy as np

from ..model.field import EntryPosterior
from ..model.prior import Prior
from ..numerics.inputs import Array
from ..numerics.quadrature import Moments
from ..theory.bayes import EXACT_RECOVERY
from .message_passing import Belief, Message, denoise

SHRINK = 0.7  # of the fraction, at each sign of trouble
SWING = 0.5  # an update that undoes this share of the last one is an oscillation
PROGRESS = 0.8  # a squared update below this share of the smallest so far is progress
PATIENCE = 30  # steps with no progress, after which the run is circling
LEAST_FOR_CIRCLING = 0.4  # a smaller fraction slows a run more than it steadies it
WARM_UP = 2  # steps whose updates are large whatever happens

LOCKED_SNR = 10  # from here on, v shows where the point masses sit
CLEAR_STRETCH = 5  # standard errors: a smaller misplacement is chance

SETTLED = 1e-6  # a squared update below this share of the variance changes nothing
ROUNDINGS = 100  # of the products, which an entry may move by at the fixed point


@dataclass(frozen=True, eq=False)
class Damping:
    """The `fraction` of each update to take. It shrinks while x swings back and forth, or circles."""

    fraction: float = 1.0
    last_update: Array | None = None
    record: float = np.inf  # the smallest squared update so far
    record_step: int = 0

    def after(self, t: int, update: Array) -> "Damping":
        """The damping after x's update at step t, shape (d,)."""
        fraction, record, record_step = self.fraction, self.record, self.record_step
        if update @ update < PROGRESS * record:
            recovers = t == record_step + 1 and self._echo(update) > SWING  # it creeps on in one direction
            return Damping(
                min(fraction / SHRINK, 1) if recovers else fraction, update, float(update @ update), t
            )
        circles = t > record_step + PATIENCE and fraction > LEAST_FOR_CIRCLING
        if circles or (t > WARM_UP and self._echo(update) < -SWING):
            fraction, record_step = SHRINK * fraction, t
        return Damping(fraction, update, record, record_step)

    def blend(self, old: Message, new: Message) -> Message:
        """Move v, w and the variance 1/snr together."""
        if self.fraction == 1:
            return new
        return Message(
            v=old.v + self.fraction * (new.v - old.v),
            w=old.w + self.fraction * (new.w - old.w),
            snr=1 / ((1 - self.fraction) / old.snr + self.fraction / new.snr),
        )

    def _echo(self, update: Array) -> float:
        """The share of the last update that this one repeats."""
        last = self.last_update
        return 0.0 if last is None else float(update @ last) / (float(last @ last) or 1)


@dataclass(frozen=True)
class Stretched:
    """A prior times `gain`. Its point masses must sit exactly, but the scale of A may be only an estimate."""

    prior: Prior
    gain: float = 1.0
    doubt: float = 0.0  # the square of the gain's last change

    def denoise(self, message: Message) -> Belief:
        if self.gain == 1:
            return denoise(self.prior, message)
        unscaled = denoise(
            self.prior, message._replace(v=message.v / self.gain, snr=message.snr * self.gain**2)
        )
        return Belief(
            self.gain * unscaled.x, self.gain**2 * unscaled.variances, self.gain**2 * unscaled.m, self.doubt
        )

    def refitted(self, message: Message, fraction: float) -> "Stretched":
        """Some way to the gain that v suggests, if the prior has a point mass away from 0 and v is clear."""
        _, means, variances = self.prior.components
        if message.snr < LOCKED_SNR or not means[variances == 0].any():
            return self
        x, _, m, _ = self.denoise(message)
        power = x @ x + x.size * m
        if message.v @ x <= 0:  # x has collapsed, and shows no scale
            return self
        stretch = float(message.v @ x / power - 1)
        if self.gain == 1 and stretch**2 * power * message.snr < CLEAR_STRETCH**2:
            return self
        return Stretched(self.prior, self.gain * (1 + fraction * stretch), doubt=stretch**2)


@dataclass(frozen=True)
class Shifted:
    """The posterior of G = A x + offset. Centring A takes the mean out of A x, but not out of y."""

    posterior: EntryPosterior
    offset: float = 0.0

    def __call__(self, P: Array, nu: float) -> Moments:
        return self.posterior(P + self.offset, nu)

    def refitted(self, w: Array, fraction: float) -> "Shifted":
        """After some of Newton's step on the likelihood, which is the mean of w = g/s, shape (n,)."""
        return Shifted(self.posterior, self.offset + fraction * float(w.mean()))


@dataclass(frozen=True)
class Stopping:
    """Stop on the size of the update, not on the variance, which can settle while x still moves."""

    dtype: np.dtype  # of the products

    @property
    def rounding(self) -> float:
        """The mean square that rounding alone gives an update."""
        return max(float(ROUNDINGS * np.finfo(self.dtype).eps) ** 2, EXACT_RECOVERY)

    def settled(self, updates: list[float], variance: float) -> bool:
        """Whether the last two mean squared updates were both negligible."""
        return len(updates) > WARM_UP and max(updates[-2:]) < SETTLED * variance + self.rounding
