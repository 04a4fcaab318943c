"""Channels p(y | G): a link followed by Gaussian noise, a coin or a count."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import special

from .inputs import Array, number, vector
from .link import Link
from .posterior import EXACT, Posterior, Rule, Windows


class Channel(ABC):
    """The law of y given G. A subclass says how y is drawn around link(G), and how likely it is."""

    noise_std = 0.0
    deterministic = False  # whether G fixes y

    def __init__(self, link: str | Callable) -> None:
        self.link = Link(link)

    def __repr__(self) -> str:
        noise = f", noise_std={self.noise_std:g}" if self.noise_std else ""
        return f"{type(self).__name__}({self.link.f}{noise})"

    def __setattr__(self, name: str, value: Any) -> None:
        if "link" in vars(self):  # limits are remembered for each channel
            raise AttributeError("a channel cannot be changed: make a new one")
        super().__setattr__(name, value)

    def sample(self, g: Array, rng: np.random.Generator) -> Array:
        """One y for each g."""
        self.link.verify()
        return self._draw(self.link(g), rng)

    def read(self, y: Any, rows: int | None = None) -> Array:
        """y as a clean vector; refused if this kind of channel cannot give it."""
        return vector("y", y, rows)

    def posterior(self, y: Array, rule: Rule = EXACT) -> Posterior:
        """The posterior of G for each y, as a function of a Gaussian belief about it."""
        windows = self._windows(*self._likely(y, self.link.nearest(y), rule.reach))
        return Posterior.collect(y, windows, self._log_likelihood, rule)

    def _windows(self, low: Array, high: Array) -> Iterator[Windows]:
        """Where low <= link(g) <= high."""
        link = self.link
        for piece in range(link.a.size):
            rows = np.flatnonzero((low <= link.high[piece]) & (high >= link.low[piece]))
            if link.flat[piece]:
                yield Windows(rows, link.a[piece], link.b[piece])
            elif rows.size:
                ends = link.invert(piece, np.concatenate([low[rows], high[rows]])).reshape(2, -1)
                yield Windows(rows, ends.min(axis=0), ends.max(axis=0))

    @abstractmethod
    def _draw(self, values: Array, rng: np.random.Generator) -> Array:
        """One y for each value of the link."""

    @abstractmethod
    def _log_likelihood(self, y: Array, g: Array) -> Array:
        """log p(y | g)."""

    @abstractmethod
    def _likely(self, y: Array, nearest: Array, reach: float) -> tuple[Array, Array]:
        """The range of the link in which y is within `reach` deviations of its likeliest."""


def require_channel(channel: Any) -> None:
    if not isinstance(channel, Channel):
        raise ValueError(f"channel must be a channel, such as LinkChannel('abs(g)'), not {channel!r:.60}")
    channel.link.verify()


class LinkChannel(Channel):
    """y = link(G) + Gaussian noise. The link is text in g, or a callable; `noise_std` may be 0."""

    def __init__(self, link: str | Callable, noise_std: float = 0.0) -> None:
        self.noise_std = number("noise_std", noise_std)
        if self.noise_std < 0:
            raise ValueError(f"noise_std must not be negative, but is {noise_std}")
        super().__init__(link)
        vars(self)["deterministic"] = self.noise_std < 1e-9 * self.link.spread

    def posterior(self, y: Array, rule: Rule = EXACT) -> Posterior:
        if self.deterministic:
            return Posterior.collect(y, self._preimages(y), None, rule)
        return super().posterior(y, rule)

    def _preimages(self, y: Array) -> Iterator[Windows]:
        """Whole flat pieces where y is an atom; elsewhere single points, with weight 1/|f'|."""
        link = self.link
        y, free = y.copy(), np.ones(y.size, bool)
        for level in np.unique(link.low[link.flat]):
            y[(y == np.float32(level.clip(-1e38, 1e38))) | (np.abs(y - level) <= 9 * self.noise_std)] = level
        y = link.nearest(y)
        for piece in np.flatnonzero(link.flat).tolist():
            rows = np.flatnonzero(y == link.low[piece])
            free[rows] = False
            yield Windows(rows, link.a[piece], link.b[piece])
        for piece in np.flatnonzero(~link.flat).tolist():
            rows = np.flatnonzero(free & (y >= link.low[piece]) & (y <= link.high[piece]))
            if rows.size:
                lo = link.invert(piece, y[rows])
                hi, slope = lo.copy(), link.slope(piece, lo)
                rounding = 2e-16 * (np.abs(y[rows]) + link.spread)
                log_weight = np.log(rounding) - np.log(slope)
                flat = np.flatnonzero(rounding > 1e-5 * slope)
                if flat.size:  # a saturating link is a staircase in float64, and a wide stair is no point
                    a, b = link.stair(piece, y[rows[flat]])
                    wide = b - a > 1e-6
                    lo[flat[wide]], hi[flat[wide]], log_weight[flat[wide]] = a[wide], b[wide], -np.inf
                yield Windows(rows, lo, hi, log_weight)

    def _draw(self, values: Array, rng: np.random.Generator) -> Array:
        return values + self.noise_std * rng.standard_normal(values.shape) if self.noise_std else values

    def _std(self, y: Array) -> Array:
        return np.maximum(self.noise_std, 1e-12 * np.abs(y))  # noise cannot be finer than rounding

    def _log_likelihood(self, y: Array, g: Array) -> Array:
        std = self._std(y)
        logs = self.link(g) - y
        logs *= logs
        logs *= -0.5 / std**2
        logs -= np.log(np.sqrt(2 * np.pi) * std)
        return logs

    def _likely(self, y: Array, nearest: Array, reach: float) -> tuple[Array, Array]:
        width = np.hypot(reach * self._std(y), y - nearest)
        return np.minimum(y - width, nearest), np.maximum(y + width, nearest)


class BernoulliChannel(Channel):
    """y is 1 with probability link(G), and 0 otherwise."""

    def __init__(self, link: str | Callable) -> None:
        super().__init__(link)
        low, high = self.link.low.min(), self.link.high.max()
        if low < -1e-12 or high > 1 + 1e-12:
            raise ValueError(f"the link must be a probability, in [0, 1], but spans [{low:.3g}, {high:.3g}]")
        vars(self)["deterministic"] = bool(self.link.flat.all() and np.isin(self.link.low, (0, 1)).all())

    def read(self, y: Any, rows: int | None = None) -> Array:
        y = super().read(y, rows)
        other = y[(y != 0) & (y != 1)]
        if other.size:
            raise ValueError(f"y must have the labels 0 and 1, not {other[0]:g}; for -1/+1 labels pass y > 0")
        return y

    def _draw(self, values: Array, rng: np.random.Generator) -> Array:
        return 1.0 * (rng.random(values.shape) < values)

    def _log_likelihood(self, y: Array, g: Array) -> Array:
        return np.log(np.maximum((2 * y - 1) * self.link(g) + (1 - y), 1e-300))

    def _likely(self, y: Array, nearest: Array, reach: float) -> tuple[Array, Array]:
        return np.where(y == 1, 1e-15 * nearest, -1.0), np.where(y == 1, 2.0, 1 - 1e-15 * (1 - nearest))


class PoissonChannel(Channel):
    """y is a Poisson count with mean link(G)."""

    def __init__(self, link: str | Callable) -> None:
        super().__init__(link)
        if self.link.low.min() < -1e-12:
            raise ValueError(f"the link is a mean count, so not negative, but is {self.link.low.min():.3g}")

    def read(self, y: Any, rows: int | None = None) -> Array:
        y = super().read(y, rows)
        other = y[(y < 0) | (y % 1 != 0)]
        if other.size:
            raise ValueError(f"y must be counts 0, 1, 2, ..., not {other[0]:g}: is it in other units?")
        return y

    def _draw(self, values: Array, rng: np.random.Generator) -> Array:
        return 1.0 * rng.poisson(np.maximum(values, 0))

    def _log_likelihood(self, y: Array, g: Array) -> Array:
        mean, base = np.maximum(self.link(g), 1e-280), np.maximum(y, 1)
        stirling = -np.log(2 * np.pi * base) / 2 - 1 / (12 * base)  # the exact form cancels at large y
        at_peak = np.where(y > 1e3, stirling, y * np.log(base) - y - special.gammaln(y + 1))
        return y * np.log(mean / base) - (mean - y) + at_peak

    def _likely(self, y: Array, nearest: Array, reach: float) -> tuple[Array, Array]:
        root = np.sqrt(np.maximum(nearest, 0))
        return np.where(root > reach / 2, (root - reach / 2) ** 2, -1), nearest + reach * root + reach**2 / 2
