"""Noise that is added to a link's value: Gaussian, or any continuous law of scipy's."""

import functools
from typing import Any

import numpy as np

from ..numerics import bumps
from ..numerics.inputs import Array, number
from ..numerics.link import Link
from ..numerics.lookup import Lookup
from .channel import finite_logs
from .noise_text import read_law
from .posterior import Accuracy

FINEST = 1e-12  # of |y|: noise cannot be finer than the rounding of y
QUARTILE_GAP = 1.349  # of a standard normal
QUANTILES = np.linspace(0.01, 0.99, 16)  # at which to look for the peak of a density
ENDLESS = 1e30  # scales; where a search stops on a side with no end
LOOKUP_DROP = 64  # of the logarithm: as far into a heavy tail as the law of y is integrated
POLE_CAP = 12  # the tails of a density are measured from at most this far above its usual logarithm
BESIDE_AN_END = 1e-9  # scales
VANISHING = 1e-3  # a density beside an end that is under this share of 1/scale has no jump there


class GaussianNoise:
    """N(0, std^2). Its likelihood is one bump of a known width, so it needs no search."""

    median, low, high = 0.0, -np.inf, np.inf
    has_edges = False

    def __init__(self, std: float) -> None:
        self.scale = self.std = number("noise_std", std)
        if self.std < 0:
            raise ValueError(f"noise_std must not be negative, but is {std}")

    def __repr__(self) -> str:
        return f"noise_std={self.std:g}"

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return self.std * rng.standard_normal(shape) if self.std else np.zeros(shape)

    def log_likelihood(self, y: Array, values: Array) -> Array:
        """log p(y | value), for arrays that broadcast."""
        std = self._std_at(y)
        logs = values - y
        logs *= logs
        logs *= -0.5 / std**2
        logs -= np.log(np.sqrt(2 * np.pi) * std)
        return logs

    def levels(self, y: Array, link: Link, accuracy: Accuracy) -> Array:
        """Shape (2, n): between which values of the link each y is within reach of its likeliest."""
        nearest = link.nearest(y)
        width = np.hypot(accuracy.reach * self._std_at(y), y - nearest)
        return np.array([np.minimum(y - width, nearest), np.maximum(y + width, nearest)])

    def _std_at(self, y: Array) -> Array:
        return np.maximum(self.std, FINEST * np.abs(y))


class ScipyNoise:
    """A frozen continuous law. Its peak and its ends are found once, by search."""

    def __init__(self, law: Any) -> None:
        self.law = law
        first, self.median, third = map(float, law.ppf([0.25, 0.5, 0.75]))
        self.scale = (third - first) / QUARTILE_GAP
        if not np.isfinite(self.scale) or self.scale <= 0:
            raise ValueError(f"the parameters of {self} are not ones that the law takes")
        self.low, self.high = map(float, law.support())
        self._outlines: dict[float, bumps.Outline] = {}

    def __repr__(self) -> str:
        words = [f"{value:g}" for value in self.law.args]
        words += [f"{name}={value:g}" for name, value in self.law.kwds.items()]
        return f"noise={self.law.dist.name}({', '.join(words)})"

    @functools.cached_property
    def std(self) -> float:
        return float(self.law.std())

    @property
    def has_edges(self) -> bool:
        """Whether the density jumps at an end."""
        inside = np.array([self.low, self.high]) + BESIDE_AN_END * self.scale * np.array([1, -1])
        return bool((self.law.pdf(inside[np.isfinite(inside)]) * self.scale > VANISHING).any())

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return self.law.rvs(size=shape, random_state=rng)

    def log_likelihood(self, y: Array, values: Array) -> Array:
        """log p(y | value), for arrays that broadcast."""
        return self._lookup(np.atleast_1d(y - values))

    def levels(self, y: Array, link: Link, accuracy: Accuracy) -> Array:
        """Shape (3, n): the values of the link that put each y at the far end, the peak and the near end."""
        left, peak, right = self._outline(accuracy.drop)
        nearest = link.nearest(y - peak)
        miss = np.abs(y - peak - nearest)  # a y beyond the link's range is likeliest that far into a tail
        low = y - np.minimum(right + miss, self.high)
        high = y - np.maximum(left - miss, self.low)
        return np.array([np.minimum(low, nearest), y - peak, np.maximum(high, nearest)])

    @functools.cached_property
    def _lookup(self) -> Lookup:
        left, peak, right = (float(each[0]) for each in self._outline(LOOKUP_DROP))
        return Lookup(self._log_density, left, right, centre=peak, scale=self.scale)

    def _log_density(self, noise: Array) -> Array:
        with np.errstate(all="ignore"):
            return finite_logs(self.law.logpdf(noise))

    def _outline(self, drop: float) -> bumps.Outline:
        if drop not in self._outlines:
            quantiles = self.law.ppf(QUANTILES)
            cap = np.median(self._log_density(quantiles)) + POLE_CAP
            ends = np.clip(self.median + ENDLESS * self.scale * np.array([-1, 1]), self.low, self.high)
            candidates = np.r_[ends[0], quantiles, ends[1]][:, None]
            self._outlines[drop] = bumps.outline(
                lambda _, at: self._log_density(at).clip(max=cap), candidates, drop
            )
        return self._outlines[drop]


Noise = GaussianNoise | ScipyNoise


def read_noise(noise: Any) -> Noise:
    """From a continuous law of scipy.stats, or its name as text."""
    from scipy import stats  # which takes as long to import as all of the package

    law = read_law(noise) if isinstance(noise, str) else noise
    if isinstance(law, stats.rv_continuous) and not law.numargs:
        law = law()
    if not isinstance(getattr(law, "dist", None), stats.rv_continuous):
        raise ValueError(
            "noise must be a frozen continuous law of scipy.stats, such as stats.t(3, scale=0.2), or text "
            f"such as 'laplace:0.3', not {noise!r:.60}. The deviation of a Gaussian noise is noise_std"
        )
    if any(map(np.ndim, [*law.args, *law.kwds.values()])):
        raise ValueError("noise must be one law for every row, but its parameters are arrays")
    general = ScipyNoise(law)
    return (
        GaussianNoise(general.std) if type(law.dist) is type(stats.norm) and general.median == 0 else general
    )
