"""The power method as d -> inf at fixed t, and the double limits in the proof of Lemma 6."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...algorithms.public import Iterates, gamp
from ...algorithms.spectral import spectral_estimate
from ...model.prior import Prior
from ...model.simulate import Data
from ...numerics.eigen import TopEigenpair
from ...numerics.inputs import Array
from ...numerics.lanczos import Stop
from ...numerics.matrix import as_matrix
from ...theory.proof import proof_limits
from ...theory.public import PowerMethod
from .joint_law import Triple, law_of_iterates
from .ladder import Case, Ladder
from .models import Model
from .verdict import Measure

EARLY, LATE = 4, 6  # the norm of v^t drifts at finite d, so claims about it stop at the early step
TOP_TRIALS = 4  # with fewer, that drift would take the tolerances at d = 10^6 up to their ceiling
JOINT_STEP = 3  # at which joint laws and fourth moments are checked
EIGEN_STEPS = 90  # what the second eigenvalue needs; 30 leave it 0.015 low
EIGEN_TOL = 1e-3  # its square is far below any term that is measured


class DoubleLimit(NamedTuple):
    term: str  # of `proof_limits`
    claim: str
    equation: str
    steps: tuple[int, ...]


DOUBLE_LIMITS = [
    DoubleLimit("v", "mean square of v^t", "(123)", (3, EARLY)),
    DoubleLimit("e1", "Lemma 5: mean square of e_1", "(128)", (2, EARLY, LATE)),
    DoubleLimit("e2", "Lemma 5: mean square of e_2", "(128)", (2, EARLY, LATE)),
    DoubleLimit("e3", "mean square of e_3", "(129)", (3, EARLY, LATE)),
    DoubleLimit("r", "mean square of r^t", "(130)", (2, EARLY, LATE)),
    DoubleLimit("xi", "xi_t/sqrt(d)", "(133)", (2, EARLY)),
    DoubleLimit("distance", "mean square of sqrt(delta) v^t - phi", "(136)", (2, EARLY)),
]


class ProofRun(NamedTuple):
    terms: dict[int, dict[str, float]]  # at each t, what `proof_limits` predicts
    iterates: Iterates
    top: TopEigenpair  # of M_n, with the sign that overlaps x


def state_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The laws of the iterates."""
    cases = [Case(model, model.power_method()) for model in models]
    return replace(ladder, top_trials=TOP_TRIALS).climb(_state_trial, cases, LATE + 1)


def lemma6_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The spectrum of M_n, the moments, and each double limit against its exact value at finite t."""
    cases = [Case(model, model.power_method()) for model in models]
    return replace(ladder, top_trials=TOP_TRIALS).climb(
        _lemma6_trial, cases, EIGEN_STEPS + 2 * LATE, at_top=1
    )


def proof_run(method: PowerMethod, data: Data, steps: int, eigen_steps: int = 1) -> ProofRun:
    """The power method on these data, and the terms of the proof for t = 2, ..., steps.

    The eigen-solver takes at least `eigen_steps`, which only the second eigenvalue needs.
    """
    A, d = data.A, data.x.size
    Z = method.diagonals(data.y).z
    weights = Z / (Z + 1)  # of M_n
    run = gamp(A, data.y, steps=steps + 1, **method.options)
    M_v = {t: A.T @ (weights * (A @ run.v[t])) for t in range(2, steps + 1)}
    top = spectral_estimate(as_matrix(A), weights, Stop(EIGEN_TOL, min_steps=eigen_steps))
    phi = top.vector * np.sign(top.vector @ data.x)  # the lemma's own convention; this is no estimator

    terms = {}
    for t in range(2, steps + 1):
        v = run.v[t]
        xi = v @ phi / d
        vectors = {
            "v": v,
            "e1": run.u[t] - run.u[t - 1],  # (96)
            "e2": run.v[t + 1] - v,  # (97)
            "e3": M_v[t] - (method.delta * method.E_Z + 1) * v,  # (100)
            "r": v - xi * phi,  # (102)
            "distance": np.sqrt(method.delta) * v - phi,
        }
        terms[t] = {name: np.mean(vector**2) for name, vector in vectors.items()} | {"xi": xi}
    return ProofRun(terms, run, top._replace(vector=phi))


def _wasserstein(sample: Array, std: float) -> float:
    """The Wasserstein-1 distance of a sample, shape (k,), from N(0, std^2)."""
    quantiles = std * ndtri((np.arange(sample.size) + 0.5) / sample.size)
    return float(np.abs(np.sort(sample) - quantiles).mean())


def _state_trial(case: Case, data: Data) -> Iterator[Measure]:
    method, x, G = case.theory, data.x, data.A @ data.x
    root = np.sqrt(method.delta)
    run = gamp(data.A, data.y, steps=LATE, **method.options)
    noise = {t: v - method.mu(t) * x for t, v in run.v.items()}

    for t in 1, 2, EARLY, LATE:
        mu_U, sigma_U = np.array([method.mu(t), method.sigma(t)]) / (root * method.beta(t))  # (72)
        yield Measure(
            f"law of u^{t}, Wasserstein distance", "(51)", 0, _wasserstein(run.u[t] - mu_U * G, sigma_U)
        )
        yield Measure(
            f"law of v^{t}, Wasserstein distance", "(52)", 0, _wasserstein(noise[t], method.sigma(t))
        )
    for t in 1, 2, EARLY:
        yield Measure(f"mean square of v^{t}", "(122)", method.beta(t) ** 2, np.mean(run.v[t] ** 2))
        yield Measure(f"<v^{t}, x>/d", "(134)", method.mu(t), run.v[t] @ x / x.size)
    for t in 2, EARLY, LATE:
        measured = np.corrcoef(noise[1], noise[t])[0, 1]
        yield Measure(f"noise correlation of v^1 and v^{t}", "(156)", method.noise_correlation(t), measured)

    rows = Triple(x, run.v[1], root * run.v[JOINT_STEP])
    law = law_of_iterates(method, case.model.prior, JOINT_STEP)
    yield from law.measures(rows, f"x, v^1, v^{JOINT_STEP}", "(154)")
    with_own_scalars = gamp(data.A, data.y, method.f, method.g, steps=1, u0=1 / method.delta)
    yield Measure("c_t of (49)", "(69)", method.c(1), with_own_scalars.c[1])


def _lemma6_trial(case: Case, data: Data) -> Iterator[Measure]:
    method, prior = case.theory, case.model.prior
    terms, run, top = proof_run(method, data, LATE, EIGEN_STEPS)

    first = method.delta * method.E_Z + 1
    second = method.limit.bulk_edge / method.limit.lambda_star
    yield Measure("top eigenvalue of M_n", "(103)", first, top.eigenvalue)
    yield Measure("spectral gap of M_n", "(104)", first - second, top.eigenvalue - top.second_eigenvalue)
    limits = {t: proof_limits(method, t) for t in terms}
    for term, claim, equation, steps in DOUBLE_LIMITS:
        for t in steps:
            yield Measure(f"{claim}, t = {t}", equation, limits[t][term], terms[t][term])

    if prior.discrete:  # a Gaussian prior's fourth moments scatter too much to judge
        for name, equation, step, vector, unit in (
            (f"v^{JOINT_STEP}", "(141)", JOINT_STEP, run.v[JOINT_STEP], 1),
            ("xL", "(142)", 1, run.v[1], 1),
            ("phi", "(143)", np.inf, top.vector, method.beta(np.inf)),
        ):
            predicted = _fourth_moment(method, prior, step) / unit**4
            yield Measure(f"fourth moment of {name}", equation, predicted, np.mean(np.square(vector**2)))


def _fourth_moment(method: PowerMethod, prior: Prior, t: float) -> float:
    """E[V_t^4]."""
    mu, sigma = method.mu(t), method.sigma(t)
    return mu**4 * prior.fourth_moment + 6 * mu**2 * sigma**2 + 3 * sigma**4
