"""The channel p(y | G): how y is drawn, how likely it is, and where it can fall.

A subclass states those three. All else that the package asks of a channel is worked out here from them,
and the built-in channels replace some of that work by a formula.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..numerics import bumps
from ..numerics.adaptive import Integers
from ..numerics.inputs import Array, numbers, vector
from ..numerics.link import Link
from ..numerics.pieces import REACH
from ..numerics.seeds import fixed_rng, generator
from .field import COMPLEX, REAL, Real
from .gridded import GriddedPosterior
from .posterior import EXACT, Accuracy, Posterior, WindowPosterior, Windows, joined
from .support import SUPPORTS, Sharpness, Stretch, Support

G_GRID = np.linspace(-REACH, REACH, 25)  # values of G to look at, three quarters of a deviation apart
IMPOSSIBLE = -1e30  # the logarithm of a likelihood of 0, kept finite so that differences are defined
LEAST_M2 = 1e-12  # the optimal T_s divides by m2
MOST_LOG_DENSITY = 700  # the exponential of more overflows

DRAWS = 64  # of y at each value of the link, to see where y falls
DRAWN_REACH = 7  # of G; further out, a link may be too large for numpy to draw from
COMMON_REACH = 1.5  # of G, for the ordinary size of the noise
SHARP = 0.01  # noise below this share of the spread of y is fine enough for float32's rounding to show
TAIL_STEPS = 8.0 ** np.arange(-1, 40)  # in spans of the drawn y: far enough for a tail like y^-1.3
EMPTY_TAIL = 1e-14  # a tail with less mass ends the integral
SEARCHED_TOL = 1e-8  # windows that were found by search make the density of y rough at this level
BEYOND = np.array([np.geomspace(1e-6, 1e6, 200), np.geomspace(1e6, 1e12, 200)])  # far, and further still


class Conditional(NamedTuple):
    """At each y, shape (k,): its density or probability, m1 = E[G | y] and m2 = E[G^2 | y]."""

    density: Array
    m1: Array
    m2: Array


class Channel(ABC):
    """The law of a measurement y, given the value link(G). Subclass it for a law of your own.

    G is the inner product of one row of A with the signal x, and is standard normal. A subclass sets
    `support`, and writes `draw` and `log_likelihood`, which get the values of link(G) as an array.

    - The likelihood is whole, with its constants: a law that does not add up to 1 is refused.
    - As the link's value varies, the likelihood of one y has one peak. For several, use `MixtureChannel`.
    - Results are remembered for each channel, so its attributes must not change once it has been used.

    Parameters
    ----------
    link : str or callable
        A function of G, or a formula in the variable g, such as "exp(g)".

    Attributes
    ----------
    support : str
        Where y can fall: "reals" (the default), "positive", "integers", "counts" or "labels" (0 and 1).
    link : callable
        The link, as a function of an array.

    Examples
    --------
    >>> class Lifetime(gk.Channel):  # y is exponential, with mean link(G)
    ...     support = "positive"
    ...     def draw(self, mean, rng):
    ...         return rng.exponential(mean)
    ...     def log_likelihood(self, y, mean):
    ...         return -y / mean - np.log(mean)
    >>> round(gk.predict(Lifetime("exp(g)"), delta=4).linear, 2)
    0.79
    """

    support = "reals"
    _field: Real = REAL

    def __init__(self, link: str | Callable) -> None:
        if self.support not in SUPPORTS:
            raise ValueError(f"a channel's support is one of {', '.join(SUPPORTS)}, not {self.support!r}")
        self._link = Link(link)

    @abstractmethod
    def draw(self, values: Array, rng: np.random.Generator) -> Array:
        """One y for each of the link's values, in their shape."""

    @abstractmethod
    def log_likelihood(self, y: Array, values: Array) -> Array:
        """The log of the density or probability of y at the link's values. The two arrays broadcast."""

    def sample(self, g: Any, rng: Any = None) -> Array:
        """One y for each value of G.

        Parameters
        ----------
        g : array
            Values of G, such as `A @ x`. If they are complex, the link must be even, and sees |G|.
        rng : int or numpy.random.Generator, optional
            The source of the noise.

        Returns
        -------
        array, in the shape of g

        Examples
        --------
        >>> gk.LinkChannel("abs(g)").sample([-1.5, 2.0])
        array([1.5, 2. ])
        """
        self.link.verify()
        g = numbers("g", g)
        if np.iscomplexobj(g):
            return self.over(COMPLEX).sample(np.abs(g), rng)
        return np.asarray(self.draw(self.link(g), generator(rng)), float)

    @property
    def link(self) -> Link:
        return self._link

    @property
    def field(self) -> Real:
        """Whether G is real or complex."""
        return self._field

    def __repr__(self) -> str:
        own = [f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_")]
        return f"{type(self).__name__}({', '.join([repr(self.link), *own])})"

    def over(self, field: Real) -> "Channel":
        """The same channel, for a real or a complex G."""
        if field == self._field:
            return self
        if not self.even:
            raise ValueError(
                f"the link of {self} is not even. On a complex design the link sees only |G|, so write it "
                "with abs(g) or g^2"
            )
        if "_twin" not in vars(self):
            self._twin = self._copy_over(field)
            self._twin._twin = self
        return self._twin

    def _copy_over(self, field: Real) -> "Channel":
        twin = copy.copy(self)
        twin._field = field
        return twin

    # How likely y is.

    def posterior(self, y: Array, accuracy: Accuracy = EXACT) -> Posterior:
        """The posterior of G for each y of shape (n,), as a function of a Gaussian belief about it."""
        if not self._support.whole:
            return self._window_posterior(y, accuracy)
        distinct, back = np.unique(y, return_inverse=True)
        return GriddedPosterior(self._window_posterior(distinct, accuracy), back)

    def condition(self, y: Array) -> Conditional:
        """What each y of shape (k,) says about a standard normal G."""
        log_density, m1, variance = self.posterior(y)(np.zeros(y.size), 1.0)
        density = np.exp(log_density.clip(max=MOST_LOG_DENSITY))
        return Conditional(density, 0 * m1 if self.even else m1, np.maximum(variance + m1**2, LEAST_M2))

    def _window_posterior(self, y: Array, accuracy: Accuracy) -> WindowPosterior:
        windows = joined(self._windows(self._levels(y, accuracy)))
        if self.link.is_staircase:
            middles = (windows.lo + windows.hi) / 2
            windows = windows._replace(log_weight=self._log_at_g(y[windows.rows], middles))
        elif self._windows_need_cutting:
            panels = bumps.Panels(windows.rows, windows.lo, windows.hi)
            cut = bumps.resolve(
                lambda rows, g: self._log_at_g(y[rows], g), panels, accuracy.order, accuracy.tol
            )
            windows = Windows(*cut)
        return self._field.posterior.pack(y, windows, self._log_at_g, accuracy)

    @property
    def _windows_need_cutting(self) -> bool:
        """Whether a likelihood may be too uneven, between its levels, for one Gauss rule."""
        return True

    def _log_at_g(self, y: Array, g: Array) -> Array:
        return self._log_at_values(y, self.link(g))

    def _log_at_values(self, y: Array, values: Array) -> Array:
        with np.errstate(all="ignore"):
            return finite_logs(self.log_likelihood(y, values))

    def _levels(self, y: Array, accuracy: Accuracy) -> Array:
        """Rising values of the link, shape (levels, n). Each y is likely between its first and last."""
        grid = np.unique(np.r_[self.link(G_GRID), self.link.low, self.link.high])
        candidates = np.vstack([np.tile(grid[:, None], y.size), self.link.nearest(y)])
        candidates.sort(axis=0)
        found = bumps.outline(lambda rows, at: self._log_at_values(y[rows], at), candidates, accuracy.drop)
        nearest = self.link.nearest(found.peak)  # the peak may be a value that the link jumps over
        return np.array([np.minimum(found.left, nearest), found.peak, np.maximum(found.right, nearest)])

    def _windows(self, levels: Array) -> Iterator[Windows]:
        """On each piece of the link, the intervals of g between successive levels."""
        for piece in self.link.pieces:
            rows = np.flatnonzero((levels[0] <= piece.high) & (levels[-1] >= piece.low))
            if piece.flat:
                yield Windows(rows, np.full(rows.size, piece.a), np.full(rows.size, piece.b))
            elif rows.size:
                ends = piece.invert(levels[:, rows].ravel()).reshape(len(levels), -1)
                lo, hi = np.minimum(ends[:-1], ends[1:]), np.maximum(ends[:-1], ends[1:])
                kept = lo < hi
                kept[0] |= ~kept.any(axis=0)
                yield Windows(rows[np.nonzero(kept)[1]], lo[kept], hi[kept])

    # Where y can fall.

    def read(self, y: Any, rows: int | None = None) -> Array:
        """A user's y as a clean vector, shape (rows,); refused if it is not of this channel's kind."""
        y = vector("y", y, rows)
        wrong = y[~self._support.contains(y)]
        if wrong.size:
            raise ValueError(self._support.rule.format(wrong[0]))
        return y

    def nearest_kind(self, y: Array) -> Array:
        """For each y, the nearest number of this channel's kind: a count, say. It keeps the shape."""
        return np.clip(y.round() if self._support.whole else y, self._support.low, self._support.high)

    def can_give(self, y: Array) -> Array:
        """Whether each y can occur, in the shape of y."""
        return self._support.contains(y)

    def is_atom(self, y: Array) -> Array:
        """Whether each y has a probability of its own, and not a density."""
        return self._support.contains(y) & self._support.whole

    def stretches(self, landmarks: Array, graded: bool = False) -> list[Stretch]:
        """The law of Y, as integrals and sums whose panels also end at the y in `landmarks`, shape (k,).

        `graded` asks for panels at every scale where the posterior of G has a singularity.
        """
        low, high = self._support.low, self._support.high
        breaks = np.r_[self._breaks(), landmarks].clip(low, high)
        if self._support.whole:  # room for the ends to be snapped
            breaks = np.r_[breaks, max(breaks.min() - Integers.ORDER, low), breaks.max() + Integers.ORDER]
        return [Stretch(np.unique(breaks), self._support.whole, tol=self._finest_tol)]

    def tails(self, y: Array) -> Array:
        """Shape (2, k): values that can occur far beyond these y, and further still. NaN pads the rows."""
        span = np.ptp(y) or 1
        beyond = self.nearest_kind(np.hstack([y.min() - span * BEYOND, y.max() + span * BEYOND]))
        return np.where(self.can_give(beyond), beyond, np.nan)

    @property
    def _support(self) -> Support:
        return SUPPORTS[self.support]

    @property
    def _finest_tol(self) -> float:
        return SEARCHED_TOL

    def _breaks(self) -> Array:
        """Values of y, shape (k,), that span its law: its marks, and from them out into the tails."""
        marks = self._marks()
        distances = (np.ptp(marks) or 1) * TAIL_STEPS
        return np.r_[marks, self._tail(marks.min(), -distances), self._tail(marks.max(), distances)]

    def _marks(self) -> Array:
        """Shape (k,). The law of y is smooth, except around its values at the ends of the link's pieces."""
        at_ends = self._draws(self._values_at_ends)
        if not self._support.whole and not (at_ends % 1).any() and not (self._common_draws % 1).any():
            raise ValueError(f'{self} draws whole numbers: give its class support = "counts", or the like')
        return np.r_[np.quantile(at_ends, [0, 0.5, 1], axis=0).ravel(), np.median(self._common_draws)]

    @property
    def _values_at_ends(self) -> Array:
        return np.unique(self.link(self.link.ends.clip(-DRAWN_REACH, DRAWN_REACH)))

    def _tail(self, start: float, distances: Array) -> Array:
        """Points at these distances from the start, up to the first beyond which nothing is left."""
        y = self.nearest_kind(start + distances)
        possible = self.can_give(y)
        mass = np.zeros(y.size)
        if possible.any():
            mass[possible] = self.condition(y[possible]).density * np.abs(y[possible] - start)
        return y[: np.flatnonzero(np.r_[True, mass > EMPTY_TAIL])[-1] + 1]

    def _draws(self, values: Array) -> Array:
        """Shape (DRAWS, k): the same draws at every call, for values of shape (k,)."""
        return np.reshape(self.draw(np.tile(values, DRAWS), fixed_rng("landmarks")), (DRAWS, -1)).astype(
            float
        )

    # What kind of channel it is.

    @property
    def even(self) -> bool:
        """Whether G and -G are sure to give y the same law."""
        return self.link.even

    @property
    def sharpness(self) -> Sharpness:
        return Sharpness.EDGES if self.link.jumps else Sharpness.SMOOTH

    @property
    def needs_float64(self) -> bool:
        """Whether y is so precise that products in float32 would waste some of it."""
        draws = self._common_draws
        return bool(draws.std(axis=0).mean() < SHARP * np.ptp(draws.mean(axis=0)))

    def advise(self, y: Array, P: Array, nu: float) -> str:
        """What to try after a failed fit, in which the other rows put each G at N(P, nu)."""
        return ""

    def verify(self) -> None:
        """Refuse a channel that is not what it was when its limits were computed and remembered."""
        self.link.verify()
        if not np.array_equal(self._first_likelihoods, self._likelihoods()):
            raise ValueError(f"{self} has changed since it was first used: make a new channel")

    @property
    def informative(self) -> bool:
        """Whether y depends on G at all."""
        return self.link.spread > 0

    @cached_property
    def _common_values(self) -> Array:
        return self.link(G_GRID[np.abs(G_GRID) <= COMMON_REACH])

    @cached_property
    def _common_draws(self) -> Array:
        return self._draws(self._common_values)

    @cached_property
    def _first_likelihoods(self) -> Array:
        return self._likelihoods()

    def _likelihoods(self) -> Array:
        return self._log_at_values(self._common_draws, self._common_values)


class BuiltInChannel(Channel):
    """A channel that cannot change, and has formulas in place of the searches."""

    def __init_subclass__(cls) -> None:
        replaced = {name.lstrip("_") for name in vars(cls)} & {"draw", "log_likelihood"}
        if replaced and BuiltInChannel not in cls.__bases__:
            raise TypeError(
                f"{cls.__name__} has a law of its own, for which the formulas of {cls.__bases__[0].__name__} "
                "would be wrong: subclass gk.Channel, or pass LinkChannel a scipy law as noise="
            )

    @property
    def _finest_tol(self) -> float:
        return 0.0

    def _log_at_values(self, y: Array, values: Array) -> Array:
        return self.log_likelihood(y, values)

    def verify(self) -> None:
        self.link.verify()


def finite_logs(logs: Any) -> Array:
    """Logarithms in which a zero, a pole or an undefined value carries no mass."""
    return np.where(np.isfinite(logs), np.maximum(logs, IMPOSSIBLE), IMPOSSIBLE)


def require_channel(channel: Any, alone: bool = True) -> None:
    """Refuse what is no channel, or has changed; and one that says nothing, if it is to be used `alone`."""
    if not isinstance(channel, Channel):
        raise ValueError(f"channel must be a channel, such as LinkChannel('abs(g)'), not {channel!r:.60}")
    if "_link" not in vars(channel):
        raise ValueError(f"{type(channel).__name__}.__init__ must call super().__init__(link)")
    channel.verify()
    if alone and not channel.informative:
        raise ValueError(f"the link of {channel} is constant, so y says nothing about x")


def breaks_around(values: Array, std: float) -> Array:
    """Ends of panels, shape (k,), that cover each of the values and a Gaussian noise around it."""
    cell = 3 * std  # values in one cell share their panels
    cells = np.unique(np.round(values / cell))
    return np.unique(cell * (cells[:, None] + np.array([-4, -1, 1, 4])))
