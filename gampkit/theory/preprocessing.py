"""The preprocessing functions T_L and T_s, optimal or the user's own, and the table of their law."""

import functools
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from ..model.channels import BernoulliChannel, Channel, PoissonChannel, require_channel
from ..model.formula import Formula
from ..model.inputs import Array, number, require_elementwise
from ..model.pieces import REACH
from .law import law, moments, tabulate

Choice = str | Callable
DEFAULT_FLOOR = -100.0


class Table(NamedTuple):
    """The law of Y, with Z_L = T_L(Y) and Z_s = T_s(Y) at its nodes, and the supremum tau of T_s."""

    y: Array
    p: Array
    m1: Array
    m2: Array
    z_l: Array
    z_s: Array
    tau: float


class Preprocessing:
    """T_L and T_s for one channel. The optimal ones are m1 and 1 - 1/m2, or 0 where these say nothing."""

    def __init__(self, channel: Channel, t_linear: Choice, t_spectral: Choice, floor: float | None) -> None:
        self.channel, self.floor, self.joint = channel, floor, t_linear == "joint"
        self.moments = moments(channel)
        self._linear = None if t_linear in ("optimal", "joint") else Formula(t_linear, "t_linear", "y")
        self._spectral = None if t_spectral == "optimal" else Formula(t_spectral, "t_spectral", "y")
        own = law(channel)
        self.even = bool(own.p @ own.m1**2 < 1e-14)
        self._blind = bool(own.p @ (own.m2 - 1) ** 2 < 1e-12)

    def __call__(self, y: Array, m1: Array, m2: Array) -> tuple[Array, Array]:
        z_l = self._linear(y) if self._linear else m1
        z_s = self._t_spectral(y) if self._spectral else self._floored((1 - 1 / m2) * (not self._blind))
        for name, z in ("t_linear", z_l), ("t_spectral", z_s):
            if not np.isfinite(z).all():
                raise ValueError(f"{name} is not finite at y = {y[~np.isfinite(z)][0]:.4g}, which can occur")
        return z_l * (not self.even), z_s

    def _floored(self, z: Array) -> Array:
        return z if self.floor is None else np.maximum(z, self.floor)

    def _t_spectral(self, y: Array) -> Array:
        assert self._spectral
        return self._floored(self._spectral(y))

    def tabulate(self) -> Table:
        y, p, m1, m2 = own = law(self.channel)
        for formula in filter(None, (self._linear, self._spectral)):
            require_elementwise(formula.name, formula, y)
        tau = self._supremum(y) if self._spectral else 0.0
        z_l, z_s = self(y, m1, m2)
        if self._linear or self._spectral or (self.floor is not None and z_s.min() <= self.floor):
            size = tau or 1.0

            def tests(y: Array, m1: Array, m2: Array) -> list[Array]:
                z_l, z_s = self(y, m1, m2)
                bounded = [np.arctan(z_s / size), np.arctan(z_s / size / 100)]
                return [z_l, z_l**2, *bounded] if self._linear else bounded

            y, p, m1, m2 = own = tabulate(self.channel, tests)
            z_l, z_s = self(y, m1, m2)
        if self._linear and not self.even and not z_l.any():
            raise ValueError("t_linear is zero for every y that can occur: its weights are all zero")
        if not self._spectral and m2.max() > 0.9 * REACH**2:  # m2 grows on beyond the table
            tau = 1.0
        return Table(*own, z_l, z_s, max(tau, z_s.max()))

    def _supremum(self, y: Array) -> float:
        """sup T_s; refused if it still grows on a closer look at its peak, or further into the tails."""
        channel, far = self.channel, np.geomspace(1, 1e12, 400).reshape(2, -1)
        beyond = [channel.link(sign * REACH * far) for sign in (1, -1)]
        if isinstance(channel, BernoulliChannel):
            beyond = tails = [np.zeros((2, 1))]
        elif isinstance(channel, PoissonChannel):
            beyond = tails = [np.ceil(far)]
        elif channel.deterministic:
            tails = beyond
        else:
            tails = [y.max() + channel.noise_std * far, y.min() - channel.noise_std * far]

        def peak(y: Array) -> float:
            return float(np.fmax.reduce(self._t_spectral(y[np.isfinite(y)]), initial=-np.inf))

        close = closer = peak(y)
        if not isinstance(channel, BernoulliChannel | PoissonChannel):
            lo, hi = (-REACH, REACH) if channel.deterministic else (y.min(), y.max())
            points = np.unique(np.r_[np.linspace(lo, hi, 2**14), [] if channel.deterministic else y])
            for zoom in range(6):
                z = self._t_spectral(channel.link(points) if channel.deterministic else points)
                best = int(np.argmax(np.where(np.isnan(z), -np.inf, z)))
                closer = max(closer, z[best])
                close = closer if zoom <= 2 else close
                points = np.linspace(points[max(best - 1, 0)], points[min(best + 1, z.size - 1)], 128)
        near, further = (max(close, peak(rows)) for rows in np.concatenate(tails, axis=1))
        if np.inf in (closer, further, near) or max(closer - close, further - near) > 0.05 * abs(near):
            raise ValueError(
                f"t_spectral = {self._spectral} is unbounded above on the y of {channel}, so the "
                "theory does not apply. Clip it, as in min(y, 3)"
            )
        if closer <= 0:
            state = "its weights are all zero" if not self._t_spectral(y).any() else "it is never positive"
            raise ValueError(f"t_spectral must be positive for some y that can occur, but {state}")
        return max(closer, peak(np.concatenate(beyond, axis=1)[1]))


def prepare(
    channel: Channel, t_linear: Choice, t_spectral: Choice, floor: float | None
) -> tuple[Preprocessing, Table]:
    """The preprocessing and its table, remembered so that a curve over delta integrates once."""
    require_channel(channel)
    if floor is not None and number("floor", floor) > 0:
        raise ValueError(f"floor clips T_s from below, so it must not be positive, but is {floor}")
    choices = []
    for name, choice in ("t_linear", t_linear), ("t_spectral", t_spectral):
        if not isinstance(choice, str) and not callable(choice):
            raise ValueError(f"{name} must be 'optimal', text in y or a callable, not {choice!r:.60}")
        choices.append(choice.strip().lower() if isinstance(choice, str) else choice)
    build = _prepare if all(isinstance(choice, Hashable) for choice in choices) else _prepare.__wrapped__
    rule, table = build(channel, *choices, floor)
    if any(map(callable, choices)):  # a callable may read a variable that has changed since
        now = rule(table.y, table.m1, table.m2)
        if not (np.array_equal(now[0], table.z_l) and np.array_equal(now[1], table.z_s)):
            _prepare.cache_clear()
            rule, table = _prepare(channel, *choices, floor)
    return rule, table


@functools.lru_cache(maxsize=64)
def _prepare(
    channel: Channel, t_linear: Choice, t_spectral: Choice, floor: float | None
) -> tuple[Preprocessing, Table]:
    rule = Preprocessing(channel, t_linear, t_spectral, floor)
    return rule, rule.tabulate()
