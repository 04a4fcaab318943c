"""Claims that hold to rounding: the algebra of the proof at finite d, and the recursion as t -> inf."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...algorithms.estimators import linear_estimator
from ...algorithms.gamp import gamp, iterate
from ...model.design import Design
from ...model.inputs import Array
from ...model.simulate import Data
from ...theory.power_method import PowerMethod
from ...theory.state_evolution import state_evolution
from .models import TEST_FUNCTIONS, Model, expect, scaled_pair
from .rule import QUADRATURE, ROUNDING, Measure, exact_rows

D, STEPS, LATE = 200, 6, 2000


def identity_checks(models: Sequence[Model], seed: int = 0) -> pd.DataFrame:
    """The identities of Sections 5.1, 5.3 and 5.4, on one small dense matrix for each model."""
    tables = []
    for model, rng in zip(models, np.random.default_rng(seed).spawn(len(models)), strict=True):
        measures = _identities(model.power_method(), model.simulate(D, rng, lazy=False))
        tables.append(exact_rows(measures, model, D, ROUNDING))
        tables.append(exact_rows(_invariance(model), model, np.inf, ROUNDING))
    return pd.concat(tables, ignore_index=True)


def recursion_checks(models: Sequence[Model]) -> pd.DataFrame:
    """The general recursion against (72) to (75), and Lemma 4."""
    tables = [
        exact_rows([*_general(m), *_lemma4(m, 1), *_lemma4(m, -1)], m, np.inf, QUADRATURE) for m in models
    ]
    return pd.concat(tables, ignore_index=True)


def _same(claim: str, equation: str, left: Array | list, right: Array | list) -> Measure:
    """An identity between vectors, as the relative size of their difference."""
    return Measure(
        claim, equation, 0, float(np.linalg.norm(np.subtract(left, right)) / np.linalg.norm(right))
    )


def _identities(method: PowerMethod, data: Data) -> Iterator[Measure]:
    A, delta, root, mean_z = data.A, method.delta, np.sqrt(method.delta), method.mean_z
    z_l, z = method.weights(data.y)
    run = gamp(A, data.y, steps=STEPS, **method.options)
    u, v = run.u, run.v

    first = linear_estimator(A, z_l)
    yield _same("v^1 is sqrt(d) xL", "(67)", v[1], first.vector * first.norm)

    plain_u, plain_v = np.full(len(z), 1 / delta), A.T @ z_l / delta
    for t in range(1, STEPS):
        plain_u = (A @ plain_v - (z if t > 1 else z_l) * plain_u) / (root * method.beta(t))
        plain_v = A.T @ (z * plain_u) - root / method.beta(t) * mean_z * plain_v
    yield _same("the general loop is (71)", "(71)", np.r_[u[STEPS - 1], v[STEPS]], np.r_[plain_u, plain_v])

    M = (A.T * (z / (z + 1))) @ A
    values, vectors = np.linalg.eigh(M)
    top, phi = values[-1], vectors[:, -1]
    fixed = A @ phi / (z + 1)
    steps = (lambda t, v: (root * v, 1 / root, 1.0)), (lambda t, u: (root * z * u, method.c(t)))
    _, _, next_u, next_v = next(iterate(Design(A), phi, root * z * fixed, *steps))
    expected = np.r_[fixed, (top - delta * mean_z) * phi]
    yield _same("an eigenvector of M_n is a fixed direction", "(55)", np.r_[next_u, next_v], expected)

    t = STEPS - 1
    s, e1, e2 = root * method.beta(t), u[t] - u[t - 1], v[t + 1] - v[t]
    rest = (1 - s) * A.T @ (z / (z + 1) / (z + s) * (A @ v[t])) + delta * mean_z * (1 - 1 / s) * v[t]
    rest += A.T @ (z**2 / (z + s) * e1)
    yield _same(
        "v^(t+1) is a power step plus errors", "(99)", M @ v[t] - delta * mean_z * v[t] + rest, v[t + 1]
    )
    shifted = M - (delta * mean_z + 1) * np.eye(D)
    e3 = shifted @ v[t]
    yield _same("e_3 of (100) from e_1 and e_2", "(101)", e2 - rest, e3)
    xi = v[t] @ phi
    right = e3 + xi * (delta * mean_z + 1 - top) * phi
    yield _same("the equation for r^t", "(114)", shifted @ (v[t] - xi * phi), right)


def _invariance(model: Model) -> Iterator[Measure]:
    def invariants(method: PowerMethod) -> dict:
        z, beta = method.table[-1], method.beta(np.inf)
        return {
            ("M_n", "(88)"): z / (z + method.delta * method.drift),
            ("mu/beta", "(89)"): [method.mu(np.inf) / beta],
            ("sigma/beta", "(90)"): [method.sigma(np.inf) / beta],
            ("the noise correlation", "(91)"): [method.noise_correlation(np.inf)],
        }

    plain, scaled = invariants(model.power_method()), invariants(model.power_method(scale=3.7))
    for (name, equation), value in plain.items():
        yield _same(f"scaling Z leaves {name} alone", equation, scaled[name, equation], value)


def _general(model: Model) -> Iterator[Measure]:
    method, steps = model.power_method(), range(1, 5)
    states = state_evolution(
        model.channel, model.delta, method.f, method.g, steps=steps[-1], prior=model.prior, u0=1 / model.delta
    )
    of_v = np.array([[method.mu(t), method.sigma(t)] for t in steps])
    of_u = of_v / np.sqrt(model.delta) / [[method.beta(t)] for t in steps]
    yield _same(
        "the general recursion gives U_t", "(72)", [[states.mu_u[t], states.sigma_u[t]] for t in steps], of_u
    )
    yield _same(
        "the general recursion gives V_t",
        "(73)-(75)",
        [[states.mu_v[t], states.sigma_v[t]] for t in steps],
        of_v,
    )


def _lemma4(model: Model, sign: int) -> Iterator[Measure]:
    """The recursion at a late step, against the fixed point and against Theorem 1's own formulas."""
    method, limit, start = model.power_method(sign=sign), model.limit(), f"from {sign:+d} T_L"
    mu, sigma, beta = method.mu(LATE), method.sigma(LATE), method.beta(LATE)
    rho_l, rho_s = limit.linear, limit.spectral
    yield Measure(f"Lemma 4: mu_t reaches its fixed point, {start}", "Lemma 4", method.mu(np.inf), mu)
    yield Measure(
        f"Lemma 4: sigma_t reaches its fixed point, {start}", "Lemma 4", method.sigma(np.inf), sigma
    )
    yield Measure(f"mu_t/beta_t tends to +-rho_s, {start}", "(89)", sign * rho_s, mu / beta)
    yield Measure(
        f"sigma_t/beta_t tends to sqrt(1 - rho_s^2), {start}", "(90)", (1 - rho_s**2) ** 0.5, sigma / beta
    )
    yield Measure(f"beta_t^2 tends to 1/delta, {start}", "(93)", 1 / model.delta, beta**2)
    correlation = (limit.q - rho_l * rho_s) / np.sqrt((1 - rho_l**2) * (1 - rho_s**2))
    yield Measure(
        f"the noise correlation converges, {start}", "(157)", correlation, method.noise_correlation(LATE)
    )
    if sign > 0:
        yield Measure("E[Z (G^2 - 1)] is 1/delta", "(92)", 1 / model.delta, method.drift)
        for name, psi in TEST_FUNCTIONS.items():
            end, late = (expect(psi, model.mixture, *scaled_pair(method, t)) for t in (np.inf, LATE))
            yield Measure(f"the joint law converges: {name}", "(155)", end, late)
