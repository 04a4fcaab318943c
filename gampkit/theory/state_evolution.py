"""State evolution: the scalar recursion behind the laws (51) and (52) of GAMP's iterates."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..model.channels import Channel, require_channel
from ..model.inputs import Array, count, number, positive, real, require_elementwise
from ..model.posterior import EXACT
from ..model.prior import Prior, read_prior
from ..model.quadrature import adapt
from .joint import JointRule
from .law import tabulate


class DivergenceError(ArithmeticError):
    """An iteration blew up."""


@dataclass(frozen=True, repr=False, eq=False)
class States:
    """U_t = mu_u[t] G + sigma_u[t] W and V_t = mu_v[t] X + sigma_v[t] W, for t = 1, ..., steps."""

    mu_u: dict[int, float]
    sigma_u: dict[int, float]
    mu_v: dict[int, float]
    sigma_v: dict[int, float]

    def __repr__(self) -> str:
        rows = zip(self.mu_u, *(column.values() for column in vars(self).values()), strict=False)
        header = "  t" + "".join(f"{name:>11}" for name in vars(self))
        return "\n".join(
            [header] + [f"{t:3}" + "".join(f"{value:11.5g}" for value in row) for t, *row in rows]
        )


def state_evolution(
    channel: Channel,
    delta: float,
    f: Callable,
    g: Callable,
    *,
    steps: int,
    prior: Prior | str | None = None,
    u0: float = 1.0,
) -> States:
    """The recursion for `gamp` with the same f(t, v), g(t, u, y) and u0.

    It needs no derivative: by Stein's lemma, mu_V is sqrt(delta) E[(G - P) g]/nu, with P = E[G | U] and
    nu = Var[G | U].
    """
    delta, steps, u0, prior = (
        positive("delta", delta),
        count("steps", steps),
        number("u0", u0),
        read_prior(prior),
    )

    def g_at(t: int, u: Array | float, y: Array) -> Array:
        return bounded(apply(g, "g", t, u + 0 * y, y), "g_t(u; y)", t)

    def tests(y: Array, m1: Array, m2: Array) -> list[Array]:
        probes = [g_at(0, u0, y), *(np.tanh(g_at(t, 0.7, y)) for t in {1, steps})]
        return [probe + 1e-3 for probe in probes] + [probes[0] ** 2]

    require_channel(channel)
    probe = np.linspace(-2, 3, 12)
    require_elementwise("f", partial(apply, f, "f", 1), probe)
    require_elementwise(
        "g", partial(apply, g, "g", 1), probe, channel.sample(probe, np.random.default_rng(0))
    )
    table = tabulate(channel, tests)
    joint = JointRule(channel, table, EXACT, width=1.5, order=8)
    first = g_at(0, u0, table.y)
    mu, sigma2 = np.sqrt(delta) * table.p @ (first * table.m1), table.p @ first**2
    states = States({}, {}, {}, {})
    for t in range(1, steps + 1):
        signal, power = _input_moments(f, t, prior, mu, sigma2)
        states.mu_v[t], states.sigma_v[t] = float(mu), float(np.sqrt(sigma2))
        states.mu_u[t] = float(signal / np.sqrt(delta))
        states.sigma_u[t] = float(np.sqrt(max(power - signal**2, 0) / delta))
        if t < steps:
            m = float(np.clip(signal**2 / (power or 1), 1e-16, 1 - 1e-12))
            weights, p, y, shift = joint(1 - m, m)
            values = g_at(t, p * np.copysign(np.sqrt(power / delta / m), signal), y)
            mu, sigma2 = np.sqrt(delta) * weights @ (shift * values) / (1 - m), weights @ values**2
    return states


def _input_moments(f: Callable, t: int, prior: Prior, mu: float, sigma2: float) -> tuple[float, float]:
    """E[X f_t(V)] and E[f_t(V)^2]."""
    sigma2 = max(sigma2, 1e-24 * mu**2, 1e-200)

    def evaluate(v: Array) -> tuple[Array, Array]:
        log_density, mean, _ = prior.posterior(v, mu, sigma2)
        values = bounded(apply(f, "f", t, v), "f_t(v)", t)
        terms = np.exp(log_density) * np.array([mean * values, values**2])
        return terms, terms

    weights, terms = adapt(evaluate, prior.breaks(mu, sigma2), 1e-11, f"f at step {t}")
    return float(terms[0] @ weights), float(terms[1] @ weights)


def apply(function: Callable, name: str, t: int, at: Array, *y: Array) -> Array:
    """A user's f_t or g_t, as one float for each entry."""
    if isinstance(function, np.ufunc):  # it would take its second argument for `out`
        raise ValueError(f"{name} takes the step first: write lambda t, v: np.{function.__name__}(v)")
    with np.errstate(all="ignore"):
        values = real(name, function(t, at.copy(), *(each.copy() for each in y)))
    if values.ndim and values.shape != at.shape:
        raise ValueError(f"{name} must act entry by entry, but turned shape {at.shape} into {values.shape}")
    return np.broadcast_to(values, at.shape).astype(float)


def bounded(values: Array, name: str, t: int) -> Array:
    """The values, unless the iteration has blown up."""
    if not (values.max() < 1e30 and values.min() > -1e30):
        raise DivergenceError(
            f"diverged at step {t}: {name} reached {np.abs(values).max():.3g}. "
            "f and g must be Lipschitz, and scaled for an A with entries of variance 1/d"
        )
    return values
