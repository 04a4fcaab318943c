"""Claims that hold to rounding: the algebra of the proof at finite d, and the recursion as t -> inf."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf, sqrt
from typing import Any

import numpy as np
import pandas as pd

from ...algorithms.gamp import Functions, Start, iterate
from ...algorithms.public import Iterates, gamp, linear_estimator
from ...model.simulate import Data
from ...numerics.inputs import Array
from ...numerics.matrix import as_matrix
from ...numerics.seeds import spawn
from ...theory.public import PowerMethod, state_evolution
from .joint_law import TEST_FUNCTIONS, law_of_iterates
from .models import Model
from .verdict import Measure, exact_rows

ROUNDING = 1e-11  # the tolerance for identities in float64
QUADRATURE = 1e-8  # and for identities between integrals
D, STEPS = 200, 6  # an identity holds at any size, so a small one will do
GENERAL_STEPS = 4
LATE = 2000  # a step at which the recursion is within rounding of its end
ODD_SCALE = 3.7  # any but 1


def identity_checks(models: Sequence[Model], seed: int = 0) -> pd.DataFrame:
    """The identities of Sections 5.1, 5.3 and 5.4, on one small dense matrix for each model."""
    tables = []
    for model, each in zip(models, spawn(seed, len(models)), strict=True):
        data = replace(model.setting(D), lazy=False).simulate(each)
        tables.append(exact_rows(_identities(model.power_method(), data), model, D, ROUNDING))
        tables.append(exact_rows(_invariance(model), model, inf, ROUNDING))
    return pd.concat(tables, ignore_index=True)


def recursion_checks(models: Sequence[Model]) -> pd.DataFrame:
    """The general recursion against (72) to (75), and Lemma 4."""
    tables = []
    for model in models:
        measures = [*_general(model), *_lemma4(model, sign=1), *_joint_limit(model), *_lemma4(model, sign=-1)]
        tables.append(exact_rows(measures, model, inf, QUADRATURE))
    return pd.concat(tables, ignore_index=True)


def _same(claim: str, equation: str, left: Any, right: Any) -> Measure:
    """An identity between arrays, as the relative size of their difference."""
    return Measure(
        claim, equation, 0, float(np.linalg.norm(np.subtract(left, right)) / np.linalg.norm(right))
    )


def _identities(method: PowerMethod, data: Data) -> Iterator[Measure]:
    A = data.A
    Z_L, Z = method.diagonals(data.y)
    run = gamp(A, data.y, steps=STEPS, **method.options)
    M = (A.T * (Z / (Z + 1))) @ A

    first = linear_estimator(A, Z_L)
    yield _same("v^1 is sqrt(d) xL", "(67)", run.v[1], first.vector * first.norm)
    yield _as_written(method, data, run)
    yield _fixed_direction(method, data, M)
    yield from _power_step(method, data, run, M)


def _as_written(method: PowerMethod, data: Data, run: Iterates) -> Measure:
    A, delta = data.A, method.delta
    Z_L, Z = method.diagonals(data.y)
    u, v = np.full(Z.size, 1 / delta), A.T @ Z_L / delta  # (70)
    for t in range(1, STEPS):
        u = (A @ v - (Z if t > 1 else Z_L) * u) / (sqrt(delta) * method.beta(t))
        v = A.T @ (Z * u) - sqrt(delta) / method.beta(t) * method.E_Z * v
    return _same("the general loop is (71)", "(71)", np.r_[run.u[STEPS - 1], run.v[STEPS]], np.r_[u, v])


def _fixed_direction(method: PowerMethod, data: Data, M: Array) -> Measure:
    """One step at beta = 1/sqrt(delta), from the top eigenvector of M_n and the u that (55) gives it."""
    root, Z = sqrt(method.delta), method.diagonals(data.y).z
    values, vectors = np.linalg.eigh(M)
    phi = vectors[:, -1]
    u = data.A @ phi / (Z + 1)
    at_the_end = Functions(
        f=lambda t, v: root * v, g=method.g, b=lambda t, v: 1 / root, c=lambda t, u, y: method.c(t)
    )
    steps = iterate(as_matrix(data.A), data.y, at_the_end, Start(phi, method.g(1, u, data.y)))
    found = np.r_[next(steps).u, next(steps).v]
    expected = np.r_[u, (values[-1] - method.delta * method.E_Z) * phi]
    return _same("an eigenvector of M_n is a fixed direction", "(55)", found, expected)


def _power_step(method: PowerMethod, data: Data, run: Iterates, M: Array) -> Iterator[Measure]:
    A, Z, t = data.A, method.diagonals(data.y).z, STEPS - 1
    v, shift = run.v[t], method.delta * method.E_Z
    s = sqrt(method.delta) * method.beta(t)  # which tends to 1
    e1, e2 = run.u[t] - run.u[t - 1], run.v[t + 1] - v

    errors = (1 - s) * A.T @ (Z / (Z + 1) / (Z + s) * (A @ v))
    errors += shift * (1 - 1 / s) * v
    errors += A.T @ (Z**2 / (Z + s) * e1)
    yield _same("v^(t+1) is a power step plus errors", "(99)", M @ v - shift * v + errors, run.v[t + 1])

    shifted = M - (shift + 1) * np.eye(D)
    e3 = shifted @ v
    yield _same("e_3 of (100) from e_1 and e_2", "(101)", e2 - errors, e3)

    values, vectors = np.linalg.eigh(M)
    phi = vectors[:, -1]
    xi = v @ phi
    yield _same(
        "the equation for r^t", "(114)", shifted @ (v - xi * phi), e3 + xi * (shift + 1 - values[-1]) * phi
    )


def _invariance(model: Model) -> Iterator[Measure]:
    def weights_of_M(method: PowerMethod) -> Array:
        Z = method.diagonals(method.law.y).z
        return Z / (Z + method.delta * method.drift)

    invariants = [
        ("M_n", "(88)", weights_of_M),
        ("mu/beta", "(89)", lambda method: method.mu(inf) / method.beta(inf)),
        ("sigma/beta", "(90)", lambda method: method.sigma(inf) / method.beta(inf)),
        ("the noise correlation", "(91)", lambda method: method.noise_correlation(inf)),
    ]
    plain, scaled = model.power_method(), model.power_method(scale=ODD_SCALE)
    for name, equation, of in invariants:
        yield _same(f"scaling Z leaves {name} alone", equation, of(scaled), of(plain))


def _general(model: Model) -> Iterator[Measure]:
    method, delta, steps = model.power_method(), model.delta, range(1, GENERAL_STEPS + 1)
    general = state_evolution(
        model.channel, delta, method.f, method.g, steps=steps[-1], prior=model.prior, u0=1 / delta
    )
    of_V = np.array([[method.mu(t), method.sigma(t)] for t in steps])
    of_U = of_V / sqrt(delta) / [[method.beta(t)] for t in steps]
    yield _same(
        "the general recursion gives U_t",
        "(72)",
        [[general.mu_u[t], general.sigma_u[t]] for t in steps],
        of_U,
    )
    yield _same(
        "the general recursion gives V_t",
        "(73)-(75)",
        [[general.mu_v[t], general.sigma_v[t]] for t in steps],
        of_V,
    )


def _lemma4(model: Model, sign: int) -> Iterator[Measure]:
    """The recursion at a late step, against the fixed point and against Theorem 1's own formulas."""
    method, limit, start = model.power_method(sign=sign), model.limit(), f"from {sign:+d} T_L"
    mu, sigma, beta = method.mu(LATE), method.sigma(LATE), method.beta(LATE)
    rho_L, rho_s = limit.linear, limit.spectral
    correlation = (limit.q - rho_L * rho_s) / sqrt((1 - rho_L**2) * (1 - rho_s**2))

    yield Measure(f"Lemma 4: mu_t reaches its fixed point, {start}", "Lemma 4", method.mu(inf), mu)
    yield Measure(f"Lemma 4: sigma_t reaches its fixed point, {start}", "Lemma 4", method.sigma(inf), sigma)
    yield Measure(f"mu_t/beta_t tends to +-rho_s, {start}", "(89)", sign * rho_s, mu / beta)
    yield Measure(
        f"sigma_t/beta_t tends to sqrt(1 - rho_s^2), {start}", "(90)", sqrt(1 - rho_s**2), sigma / beta
    )
    yield Measure(f"beta_t^2 tends to 1/delta, {start}", "(93)", 1 / model.delta, beta**2)
    yield Measure(
        f"the noise correlation converges, {start}", "(157)", correlation, method.noise_correlation(LATE)
    )


def _joint_limit(model: Model) -> Iterator[Measure]:
    method = model.power_method()
    yield Measure("E[Z (G^2 - 1)] is 1/delta", "(92)", 1 / model.delta, method.drift)
    end, late = (law_of_iterates(method, model.prior, t) for t in (inf, LATE))
    for name, psi in TEST_FUNCTIONS.items():
        yield Measure(f"the joint law converges: {name}", "(155)", end.expect(psi), late.expect(psi))
