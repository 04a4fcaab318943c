"""y = link(G) + noise, the paper's channel."""

import copy
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from ..numerics.inputs import FLOAT32_SLACK, Array
from ..numerics.pieces import REACH
from . import noise_free
from .channel import BEYOND, G_GRID, SEARCHED_TOL, SHARP, BuiltInChannel, breaks_around
from .field import REAL
from .noise import GaussianNoise, read_noise
from .posterior import EXACT, FAST, Accuracy, Posterior
from .straight import StraightPosterior, is_straight
from .support import Sharpness, Stretch

NO_NOISE = 1e-9  # of the link's spread; finer noise drowns in the rounding of the link's inverse
UNEVEN = 4.5  # a Gauss rule misses a bump that is this much steeper at one end; g^4 has 4
MARKED = 2  # scales to either side of a value of the link, where panels in y end
ADVISING_ROWS, ADVICE_TOL = 3000, 0.02  # each gives a noise level to a few per cent
NOISE_SHARES = np.array([1e-7, 3])  # of the link's spread: where a noise level is sought


class LinkChannel(BuiltInChannel):
    """Real measurements: y = link(G) + noise.

    Parameters
    ----------
    link : str or callable
        A function of G, the inner product of one row of A with the signal. G is standard normal. Text is a
        formula in the variable g, such as "abs(g)" or "0.3*g + g^2", and is never run as code.
    noise_std : float, default 0
        The standard deviation of Gaussian noise.
    noise : frozen scipy.stats law or str, optional
        Any other continuous noise, in place of `noise_std`: `stats.t(3, scale=0.2)`, or text such as
        "laplace:0.3" (name:scale) or "t:3:0.2" (name:shape:scale).

    Examples
    --------
    >>> gk.LinkChannel("abs(g)", noise_std=0.2)
    LinkChannel('abs(g)', noise_std=0.2)
    >>> from scipy import stats
    >>> heavy = gk.LinkChannel("g", noise=stats.laplace(scale=0.3))
    >>> round(gk.predict(heavy, delta=2).combined, 3)
    0.806
    """

    def __init__(self, link: str | Callable, noise_std: float = 0.0, *, noise: Any = None) -> None:
        if noise is not None and noise_std:
            raise ValueError("give noise_std, for Gaussian noise, or noise, for any other; not both")
        if hasattr(noise_std, "logpdf"):
            raise ValueError("a law of the noise goes by name: LinkChannel(link, noise=law)")
        self._noise = GaussianNoise(noise_std) if noise is None else read_noise(noise)
        super().__init__(link)
        if not self.informative and not self._noise.scale:
            raise ValueError(f"the link {self.link} is constant, so y says nothing about x")

    @property
    def noise_std(self) -> float:
        """The standard deviation of the noise, which a heavy tail makes inf or NaN."""
        return self._noise.std

    def __repr__(self) -> str:
        noise = f", {self._noise}" if self._noise.scale else ""
        return f"{type(self).__name__}({self.link}{noise})"

    def draw(self, values: Array, rng: np.random.Generator) -> Array:
        return values + self._noise.draw(values.shape, rng)

    def log_likelihood(self, y: Array, values: Array) -> Array:
        if self._noise_free:
            return np.where(y == values, 0.0, -np.inf)
        return self._noise.log_likelihood(y, values)

    def posterior(self, y: Array, accuracy: Accuracy = EXACT) -> Posterior:
        if self._noise_free:
            windows = noise_free.preimages(self.link, self._snapped(y))
            return self._field.posterior.pack(y, windows, None, accuracy)
        by_windows = partial(super().posterior, y, accuracy)
        if self._gaussian and self._field == REAL and is_straight(self.link, self.noise_std):
            return StraightPosterior(y, self.link, self.noise_std, by_windows)
        return by_windows()

    def _levels(self, y: Array, accuracy: Accuracy) -> Array:
        return self._noise.levels(y, self.link, accuracy)

    @cached_property
    def _windows_need_cutting(self) -> bool:
        if not self._gaussian:
            return True
        height = 2 * EXACT.reach * self._noise.scale
        return any(piece.unevenness(height) > UNEVEN for piece in self.link.pieces if not piece.flat)

    def can_give(self, y: Array) -> Array:
        if self._noise_free:
            return np.abs(y - self.link.nearest(y)) <= FLOAT32_SLACK * (np.abs(y) + self.link.spread)
        possible = np.zeros(y.shape, bool)
        for low, high in self.link.ranges:
            possible |= (y >= low + self._noise.low) & (y <= high + self._noise.high)
            if possible.all():
                break
        return possible

    def is_atom(self, y: Array) -> Array:
        return np.isin(self._snapped(y), self.link.flats) & self._noise_free

    def stretches(self, landmarks: Array, graded: bool = False) -> list[Stretch]:
        if self._noise_free:
            return [noise_free.stretch(self.link, self._field.density, landmarks, graded)]
        return super().stretches(landmarks, graded)

    def tails(self, y: Array) -> Array:
        far_g = REACH * (1 + np.hstack([BEYOND, BEYOND])) * np.repeat([-1, 1], BEYOND.shape[1])
        return np.hstack([super().tails(y), self.link(far_g) + self._noise.median])

    def _breaks(self) -> Array:
        if self._gaussian:
            return breaks_around(np.r_[self.link.ranges.ravel(), self.link(G_GRID)], self._noise.scale)
        return super()._breaks()

    def _marks(self) -> Array:
        noise = self._noise
        offsets = np.array(
            [noise.low, noise.median - MARKED * noise.scale, noise.median + MARKED * noise.scale, noise.high]
        )
        offsets = offsets[np.isfinite(offsets)].clip(noise.low, noise.high)
        return (np.r_[self._values_at_ends, self.link(np.zeros(1))][:, None] + offsets).ravel()

    @property
    def _finest_tol(self) -> float:
        return 0.0 if self._gaussian else SEARCHED_TOL

    @property
    def sharpness(self) -> Sharpness:
        if self._noise_free:
            return Sharpness.EDGES if self.link.is_staircase else Sharpness.EXACT
        return Sharpness.EDGES if self._noise.has_edges else super().sharpness

    @property
    def needs_float64(self) -> bool:
        return self._noise.scale < SHARP * self.link.spread

    def advise(self, y: Array, P: Array, nu: float) -> str:
        """The likeliest noise. A plain residual would count the error of P, times the link's slope."""
        if not self._gaussian:
            return ""
        y, P = y[:ADVISING_ROWS], P[:ADVISING_ROWS]

        def surprise(log_std: float) -> float:
            trial = copy.copy(self)
            trial._noise = GaussianNoise(np.exp(log_std))
            return -float(trial.posterior(y, FAST)(P, nu).log_mass.sum())

        bounds = np.log(self.link.spread * NOISE_SHARES)
        seen = np.exp(minimize_scalar(surprise, bounds=bounds, options={"xatol": ADVICE_TOL}).x)
        return f"If link and prior are right, the data suggest noise_std near {seen:.2g}"

    @property
    def _gaussian(self) -> bool:
        return isinstance(self._noise, GaussianNoise)

    @property
    def _noise_free(self) -> bool:
        return self._noise.scale + abs(self._noise.median) < NO_NOISE * self.link.spread

    def _snapped(self, y: Array) -> Array:
        return noise_free.snapped(self.link, y, REACH * self._noise.scale)
