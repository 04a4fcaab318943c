"""T_L and T_s as a user chooses them: the optimal ones, or text, or callables. And the table of their law."""

import functools
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from ..model.channel import Channel
from ..numerics.formula import Formula, require_elementwise
from ..numerics.inputs import Array, number
from ..numerics.pieces import REACH
from .law import Law, PreprocessedLaw, optimal_t_linear, optimal_t_spectral
from .supremum import supremum
from .tabulate import REMEMBERED, MomentsOfG, law_of, moments_of, tabulate

Choice = str | Callable
Floor = float | str | None

# The optimal T_s has no lower bound as the noise vanishes, and an eigen-solver slows with the width of the
# spectrum. This floor moves the threshold by under 0.001, and costs the combination under 0.001 of overlap.
AUTO_FLOOR = -100.0
NO_SIGN, NO_SIZE = 1e-14, 1e-12  # E[m1^2] and E[(m2 - 1)^2] below these are quadrature's error
UNBOUNDED_M2 = 0.9 * REACH**2  # an m2 that comes this near the end of the table grows on beyond it
WIDE_VIEW = 100  # T_s is resolved on the scale of tau, and on this many times that


class Preprocessed(NamedTuple):
    """At some y, and in their shape."""

    z_l: Array
    z_s: Array
    m1: Array


class Preprocessing:
    """T_L and T_s for one channel, and their `law`. An optimal one is 0 where y has nothing to give it."""

    def __init__(self, channel: Channel, t_linear: Choice, t_spectral: Choice, floor: float | None) -> None:
        self.channel, self.floor = channel, floor
        self.joint = t_linear == "joint"
        self._own_linear = None if t_linear in ("optimal", "joint") else Formula(t_linear, "t_linear", "y")
        self._own_spectral = None if t_spectral == "optimal" else Formula(t_spectral, "t_spectral", "y")
        self._moments = moments_of(channel)
        plain = law_of(channel)
        self.even = plain.E(plain.m1**2) < NO_SIGN
        self._blind_to_size = plain.E((plain.m2 - 1) ** 2) < NO_SIZE
        self.law = self._tabulate(plain)

    def __call__(self, y: Array) -> Preprocessed:
        return self._at(y, self._moments(y))

    def is_current(self) -> bool:
        """Whether the table still holds: a callable may read a variable that has changed since."""
        now = self._at(self.law.y, self.law)
        return np.array_equal(now.z_l, self.law.z_l) and np.array_equal(now.z_s, self.law.z_s)

    def _at(self, y: Array, moments: MomentsOfG | Law) -> Preprocessed:
        z_l = self._own_linear(y) if self._own_linear else optimal_t_linear(moments.m1)
        if self._own_spectral:
            z_s = self._own_spectral(y)
        else:
            z_s = np.zeros(y.shape) if self._blind_to_size else optimal_t_spectral(moments.m2)
        z_s = self._floored(z_s)
        for name, z in ("t_linear", z_l), ("t_spectral", z_s):
            if not np.isfinite(z).all():
                raise ValueError(f"{name} is not finite at y = {y[~np.isfinite(z)][0]:.4g}, which can occur")
        return Preprocessed(np.zeros(y.shape) if self.even else z_l, z_s, moments.m1)

    def _floored(self, z_s: Array) -> Array:
        return z_s if self.floor is None else np.maximum(z_s, self.floor)

    def _tabulate(self, law: Law) -> PreprocessedLaw:
        own = [formula for formula in (self._own_linear, self._own_spectral) if formula]
        for formula in own:
            require_elementwise(formula.name, formula, law.y)
        if t_spectral := self._own_spectral:
            tau = supremum(lambda y: self._floored(t_spectral(y)), self.channel, repr(t_spectral))
        else:
            tau = 1.0 if law.m2.max() > UNBOUNDED_M2 else 0.0

        z = self._at(law.y, law)
        if own or (z.z_s == self.floor).any():  # they may have kinks and jumps that the plain table misses
            law = tabulate(self.channel, functools.partial(self._tests, tau or 1.0))
            z = self._at(law.y, law)
        if self._own_linear and not self.even and not z.z_l.any():
            raise ValueError("t_linear is zero for every y that can occur: its weights are all zero")
        return PreprocessedLaw(law.y, law.p, law.m1, law.m2, z_l=z.z_l, z_s=z.z_s, tau=max(tau, z.z_s.max()))

    def _tests(self, tau: float, nodes: Law) -> list[Array]:
        z = self._at(nodes.y, nodes)
        bounded = [np.arctan(z.z_s / tau), np.arctan(z.z_s / tau / WIDE_VIEW)]
        return [z.z_l, z.z_l**2, *bounded] if self._own_linear else bounded


_remembered = functools.lru_cache(REMEMBERED)(Preprocessing)


def prepare(channel: Channel, t_linear: Choice, t_spectral: Choice, floor: Floor) -> Preprocessing:
    """The preprocessing that a user asks for. It is remembered, so a curve over delta integrates once."""
    t_linear, t_spectral = _read_choice("t_linear", t_linear), _read_choice("t_spectral", t_spectral)
    arguments = channel, t_linear, t_spectral, _read_floor(floor, t_spectral)
    if not isinstance(t_linear, Hashable) or not isinstance(t_spectral, Hashable):
        return Preprocessing(*arguments)
    if (callable(t_linear) or callable(t_spectral)) and not _remembered(*arguments).is_current():
        _remembered.cache_clear()
    return _remembered(*arguments)


def _read_choice(name: str, choice: Choice) -> Choice:
    if isinstance(choice, str):
        return choice.strip().lower()
    if not callable(choice):
        raise ValueError(f"{name} must be 'optimal', text in y or a callable, not {choice!r:.60}")
    return choice


def _read_floor(floor: Floor, t_spectral: Choice) -> float | None:
    if isinstance(floor, str) and floor == "auto":
        return AUTO_FLOOR if t_spectral == "optimal" else None
    if floor is not None and number("floor", floor) > 0:
        raise ValueError(f"floor clips T_s from below, so it must not be positive, but is {floor}")
    return None if floor is None else float(floor)
