"""GAMP, (48) to (50)."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from itertools import count as from_
from typing import Any

import numpy as np

from ..model.design import Design
from ..model.inputs import Array, count, number, vector
from ..theory.state_evolution import apply, bounded

# (t, v) -> f_t(v), b_t, and the fraction of the update to take.     (t, u) -> g_t(u; y), c_t.
InputStep = Callable[[int, Array], tuple[Array, float, float]]
OutputStep = Callable[[int, Array], tuple[Array, float]]


@dataclass(frozen=True, repr=False, eq=False)
class Iterates:
    """u[t] and v[t] are u^t and v^t for the steps kept; b[t] and c[t] are (49) for every step."""

    u: dict[int, Array]
    v: dict[int, Array]
    b: dict[int, float]
    c: dict[int, float]

    def __repr__(self) -> str:
        return f"Iterates({len(self.b)} steps; u and v kept for t = {list(self.v)})"


def iterate(
    design: Design, v: Array, g: Array, f_step: InputStep, g_step: OutputStep, scale: float = 1.0
) -> Iterator[tuple[int, Array, Array, Array]]:
    """The loop (48) for A/scale, from v^1 and g_0. Yields t, f_t(v^t), u^t and v^(t+1)."""
    root = np.sqrt(design.delta) * scale
    x, memory = np.zeros(design.d), np.zeros(design.n)
    for t in from_(1):
        new, b, fraction = f_step(t, v)
        x = bounded(new if fraction == 1 else x + fraction * (new - x), "f_t(v)", t)
        memory = b * g if fraction == 1 else memory + fraction * (b * g - memory)
        u = design.dot(x) / root - memory
        g, c = g_step(t, u)
        v = design.tdot(bounded(g, "g_t(u; y)", t)) / root - c * x
        yield t, x, u, bounded(v, "v", t)


def gamp(
    A: Any,
    y: Any,
    f: Callable,
    g: Callable,
    *,
    steps: int,
    df: Callable | None = None,
    dg: Callable | None = None,
    b: Callable | None = None,
    c: Callable | None = None,
    u0: float = 1.0,
    keep: Container[int] | str = "all",
) -> Iterates:
    """Run (48) for t = 1, ..., steps, from u^0 = u0 and f_0 = 0, on an A with entries of variance 1/d.

    `f(t, v)` and `g(t, u, y)` act entry by entry. The scalars (49) are `b(t)` and `c(t)` if given, or else
    means of the derivatives `df(t, v)` and `dg(t, u, y)`, or else of numerical ones. `keep` is "all",
    "last", or the steps t whose u^t and v^t are wanted.
    """
    design, steps = Design(A), count("steps", steps)
    y = vector("y", y, design.n)
    if isinstance(keep, str):
        if keep not in ("all", "last"):
            raise ValueError(f"keep must be 'all', 'last' or a list of steps, not {keep!r}")
        keep = range(1 if keep == "all" else steps, steps + 1)
    run = Iterates({}, {}, {}, {})

    def f_step(t: int, v: Array) -> tuple[Array, float, float]:
        run.b[t] = float(b(t)) if b else _mean_slope(f, df, t, v) / design.delta
        return apply(f, "f", t, v), run.b[t], 1.0

    def g_step(t: int, u: Array) -> tuple[Array, float]:
        run.c[t] = float(c(t)) if c else _mean_slope(g, dg, t, u, y)
        return apply(g, "g", t, u, y), run.c[t]

    first = bounded(apply(g, "g", 0, np.full(design.n, number("u0", u0)), y), "g_t(u; y)", 0)
    v = design.tdot(first) / np.sqrt(design.delta)
    for t, _, u, following in iterate(design, v, first, f_step, g_step):
        if t in keep:
            run.u[t], run.v[t] = u, v
        if t == steps:
            break
        v = following
    return run


def _mean_slope(function: Callable, derivative: Callable | None, t: int, at: Array, *y: Array) -> float:
    if derivative:
        return float(apply(derivative, "a derivative", t, at, *y).mean())
    step = 1e-5 * (np.abs(at).mean() or 1)
    above, below = (bounded(apply(function, "f or g", t, at + h, *y), "f or g", t) for h in (step, -step))
    return float(np.mean(above - below) / (2 * step))
