"""A channel that takes each y from one of several others, at random."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from ..numerics.inputs import Array, number, vector
from ..numerics.quadrature import Moments, mix, stacked
from .channel import BuiltInChannel, Channel, require_channel
from .field import Real
from .posterior import EXACT, Accuracy, Posterior
from .support import Sharpness, Stretch

SUM_SLACK = 0.011  # shares may be rounded, as in three of 0.33
ATOM = np.log(1e30)  # a y with a probability of its own outweighs any density that float64 can resolve
UNABLE = -1e200  # the logarithm of the share of a part that cannot give a y, if another can


class Part(NamedTuple):
    share: float
    channel: Channel


class MixtureChannel(BuiltInChannel):
    """Each y comes from one of several channels, and nobody is told which. Use it for outliers.

    Parameters
    ----------
    parts : list of (share, channel)
        The probability of each channel. The shares add up to 1. Channels of any kinds and links mix. A part
        with a constant link, such as `LinkChannel("0", noise_std=100)`, has nothing to do with the signal.

    Examples
    --------
    >>> clean = gk.LinkChannel("abs(g)", noise_std=0.1)
    >>> outliers = gk.LinkChannel("abs(g)", noise_std=3)
    >>> channel = gk.MixtureChannel([(0.9, clean), (0.1, outliers)])
    >>> round(gk.predict(channel, delta=2).spectral, 3)
    0.725
    """

    def __init__(self, parts: Iterable[tuple[float, Channel]]) -> None:
        self._parts = tuple(_read_parts(parts))
        super().__init__("g")  # each part applies its own link

    @property
    def parts(self) -> tuple[Part, ...]:
        """Each channel with its share. A mixture among them is replaced by its own parts."""
        return self._parts

    def __repr__(self) -> str:
        return f"MixtureChannel([{', '.join(f'({share:g}, {channel})' for share, channel in self.parts)}])"

    def _copy_over(self, field: Real) -> Channel:
        twin = MixtureChannel((share, channel.over(field)) for share, channel in self.parts)
        twin._field = field
        return twin

    def draw(self, values: Array, rng: np.random.Generator) -> Array:
        chosen = rng.choice(len(self.parts), values.shape, p=[part.share for part in self.parts])
        y = np.empty(values.shape)
        for index, channel in enumerate(self._channels):
            if (chosen == index).any():
                y[chosen == index] = channel.sample(values[chosen == index], rng)
        return y

    def log_likelihood(self, y: Array, values: Array) -> Array:
        logs = [
            np.log(share) + channel.log_likelihood(y, channel.link(values)) for share, channel in self.parts
        ]
        return logsumexp(logs, axis=0)

    def posterior(self, y: Array, accuracy: Accuracy = EXACT) -> Posterior:
        able = np.array([channel.can_give(y) for channel in self._channels])
        claims = np.where(able, ATOM * np.array([channel.is_atom(y) for channel in self._channels]), UNABLE)
        log_shares = claims - claims.max(axis=0) + np.log([[part.share] for part in self.parts])
        posteriors = [channel.posterior(channel.nearest_kind(y), accuracy) for channel in self._channels]
        return _MixedPosterior(posteriors, log_shares)

    def read(self, y: Any, rows: int | None = None) -> Array:
        y = vector("y", y, rows)
        foreign = ~np.any([channel.nearest_kind(y) == y for channel in self._channels], axis=0)
        if foreign.any():
            self._channels[0].read(y[foreign])
        return y

    def can_give(self, y: Array) -> Array:
        return np.any([channel.can_give(y) for channel in self._channels], axis=0)

    def is_atom(self, y: Array) -> Array:
        return np.any([channel.is_atom(y) for channel in self._channels], axis=0)

    def stretches(self, landmarks: Array, graded: bool = False) -> list[Stretch]:
        """One stretch if all parts share a variable. Else each keeps its own, with the others' marks."""
        own = [stretch for channel in self._channels for stretch in channel.stretches(landmarks)]
        marks = np.unique(np.concatenate([stretch.y(stretch.breaks) for stretch in own]))
        tol = max(stretch.tol for stretch in own)
        if all(stretch.density is None and stretch.whole == own[0].whole for stretch in own):
            return [Stretch(marks, own[0].whole, tol=tol)]
        return [
            stretch._replace(density=partial(_weighted_density, part, stretch), tol=tol)
            for part in self.parts
            for stretch in part.channel.stretches(marks, graded)
        ]

    def tails(self, y: Array) -> Array:
        return np.hstack([channel.tails(y) for channel in self._channels])

    @property
    def even(self) -> bool:
        return all(channel.even for channel in self._channels)

    @property
    def informative(self) -> bool:
        return any(channel.informative for channel in self._channels)

    @property
    def sharpness(self) -> Sharpness:
        return max(channel.sharpness for channel in self._channels if channel.informative)

    @property
    def needs_float64(self) -> bool:
        return any(channel.needs_float64 for channel in self._channels)

    def verify(self) -> None:
        for channel in self._channels:
            channel.verify()

    @property
    def _channels(self) -> list[Channel]:
        return [part.channel for part in self.parts]


@dataclass(frozen=True)
class _MixedPosterior:
    posteriors: list[Posterior]
    log_shares: Array  # (parts, n)

    @property
    def lo(self) -> Array:
        return np.vstack([posterior.lo for posterior in self.posteriors])

    @property
    def hi(self) -> Array:
        return np.vstack([posterior.hi for posterior in self.posteriors])

    def __call__(self, p: Array, nu: float, rows: Array | None = None) -> Moments:
        parts = stacked([posterior(p, nu, rows) for posterior in self.posteriors])
        log_shares = self.log_shares if rows is None else self.log_shares[:, rows]
        return mix(parts._replace(log_mass=parts.log_mass + log_shares))


def _weighted_density(part: Part, stretch: Stretch, t: Array) -> Array:
    """The density of a stretch's variable t, shape (k,), times the share of its channel."""
    if stretch.density:
        return part.share * stretch.density(t)
    channel = part.channel
    return part.share * channel.condition(channel.nearest_kind(t)).density * channel.can_give(t)


def _read_parts(given: Any) -> list[Part]:
    try:
        parts = [Part(*pair) for pair in given]
    except TypeError:
        parts = []
    if not parts or any(isinstance(part.share, Channel) for part in parts):
        raise ValueError("a mixture is a list of (share, channel), as in [(0.9, clean), (0.1, outliers)]")
    shares = np.array([number("a share", part.share) for part in parts])
    if shares.min() < 0 or abs(shares.sum() - 1) > SUM_SLACK:
        raise ValueError(f"the shares of a mixture are probabilities that add up to 1, not {shares.tolist()}")
    flat = []
    for share, (_, channel) in zip(shares / shares.sum(), parts, strict=True):
        require_channel(channel, alone=False)
        inner = channel.parts if isinstance(channel, MixtureChannel) else [Part(1, channel)]
        flat += [Part(float(share * part.share), part.channel) for part in inner if share]
    return flat
