"""The power method as d -> inf at fixed t, and the double limits in the proof of Lemma 6."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...algorithms.estimators import spectral
from ...algorithms.gamp import gamp
from ...model.design import Design
from ...model.inputs import Array
from ...theory.power_method import PowerMethod
from ...theory.proof import proof_limits
from .models import Model, expect, joint_law, scaled_pair
from .rule import Ladder, Measure

EARLY, LATE = 4, 6  # the norm of v^t drifts at finite d, so claims about it stop at the early step
EIGEN_STEPS = 90  # what the second eigenvalue needs at d = 10^5


def state_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The laws of the iterates."""
    return ladder.climb(_state_trial, [(model, model.power_method()) for model in models], LATE + 1)


def lemma6_checks(models: Sequence[Model], ladder: Ladder) -> pd.DataFrame:
    """The spectrum of M_n, the moments, and each double limit against its exact value at finite t."""
    return ladder.climb(_lemma6_trial, [(model, model.power_method()) for model in models], EIGEN_STEPS + 15)


def proof_terms(model: Model, method: PowerMethod, d: int, steps: int, rng: np.random.Generator) -> tuple:
    """One run: what `proof_limits` predicts at each t, then the iterates and the top of M_n's spectrum."""
    data = model.simulate(d, rng)
    A, z = data.A, method.weights(data.y)[1]
    run = gamp(A, data.y, steps=steps + 1, **method.options)
    top = spectral(Design(A), z / (z + 1), 1e-3, min_steps=EIGEN_STEPS)
    phi = top.vector * np.sign(top.vector @ data.x)  # the lemma's own convention; this is no estimator
    terms = {}
    for t in range(2, steps + 1):
        v = run.v[t]
        xi = v @ phi / d
        e3 = A.T @ (z / (z + 1) * (A @ v)) - (method.delta * method.mean_z + 1) * v
        vectors = {"v": v, "e1": run.u[t] - run.u[t - 1], "e2": run.v[t + 1] - v, "e3": e3, "r": v - xi * phi}
        vectors["distance"] = np.sqrt(method.delta) * v - phi
        terms[t] = {name: np.mean(vector**2) for name, vector in vectors.items()} | {"xi": xi}
    return terms, run, top, phi


def _wasserstein(sample: Array, std: float) -> float:
    """The Wasserstein-1 distance of a sample from N(0, std^2)."""
    return float(np.abs(np.sort(sample) - std * ndtri((np.arange(sample.size) + 0.5) / sample.size)).mean())


def _state_trial(model: Model, method: PowerMethod, d: int, rng: np.random.Generator) -> Iterator[Measure]:
    data, root = model.simulate(d, rng), np.sqrt(model.delta)
    x, G = data.x, data.A @ data.x
    run = gamp(data.A, data.y, steps=LATE, **method.options)
    noise = {t: v - method.mu(t) * x for t, v in run.v.items()}
    for t in 1, 2, EARLY, LATE:
        shrink = 1 / (root * method.beta(t))  # (72)
        distance = _wasserstein(run.u[t] - shrink * method.mu(t) * G, shrink * method.sigma(t))
        yield Measure(f"law of u^{t}, Wasserstein distance", "(51)", 0, distance)
        yield Measure(
            f"law of v^{t}, Wasserstein distance", "(52)", 0, _wasserstein(noise[t], method.sigma(t))
        )
    for t in 1, 2, EARLY:
        yield Measure(f"mean square of v^{t}", "(122)", method.beta(t) ** 2, np.mean(run.v[t] ** 2))
        yield Measure(f"<v^{t}, x>/d", "(134)", method.mu(t), run.v[t] @ x / d)
    for t in 2, EARLY, LATE:
        measured = np.corrcoef(noise[1], noise[t])[0, 1]
        yield Measure(f"noise correlation of v^1 and v^{t}", "(156)", method.noise_correlation(t), measured)
    rows = x, run.v[1], root * run.v[3]
    yield from joint_law("(154)", "x, v^1, v^3", rows, model.mixture, *scaled_pair(method, 3))
    own = gamp(data.A, data.y, method.f, method.g, steps=1, u0=1 / model.delta)  # with the scalars of (49)
    yield Measure("c_t of (49)", "(69)", method.c(1), own.c[1])


def _lemma6_trial(model: Model, method: PowerMethod, d: int, rng: np.random.Generator) -> Iterator[Measure]:
    terms, run, top, phi = proof_terms(model, method, d, LATE, rng)
    first, second = method.delta * method.mean_z + 1, method.limit.bulk_edge / method.limit.lambda_star
    yield Measure("top eigenvalue of M_n", "(103)", first, top.eigenvalue)
    yield Measure("spectral gap of M_n", "(104)", first - second, top.eigenvalue - top.second_eigenvalue)
    for name, claim, equation, steps in (
        ("v", "mean square of v^t", "(123)", (3, EARLY)),
        ("e1", "Lemma 5: mean square of e_1", "(128)", (2, EARLY, LATE)),
        ("e2", "Lemma 5: mean square of e_2", "(128)", (2, EARLY, LATE)),
        ("e3", "mean square of e_3", "(129)", (3, EARLY, LATE)),
        ("r", "mean square of r^t", "(130)", (2, EARLY, LATE)),
        ("xi", "xi_t/sqrt(d)", "(133)", (2, EARLY)),
        ("distance", "mean square of sqrt(delta) v^t - phi", "(136)", (2, EARLY)),
    ):
        for t in steps:
            yield Measure(f"{claim}, t = {t}", equation, proof_limits(method, t)[name], terms[t][name])
    if not any(model.mixture.variances):  # a Gaussian prior's fourth moments scatter too much to judge
        for vector, name, equation, step, scale in (
            (run.v[3], "v^3", "(141)", 3, 1),
            (run.v[1], "xL", "(142)", 1, 1),
            (phi, "phi", "(143)", np.inf, 1 / method.beta(np.inf)),
        ):
            mu, covariance = (scale * method.mu(step), 0.0), np.diag([(scale * method.sigma(step)) ** 2, 1])
            predicted = expect(lambda x, a, b: a**4, model.mixture, mu, covariance)
            yield Measure(f"fourth moment of {name}", equation, predicted, np.mean(vector**4))
