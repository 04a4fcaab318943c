"""What a competent user would write with numpy and scipy."""

import itertools

import numpy as np
from joblib import Parallel, delayed
from scipy.linalg import eigh
from scipy.sparse.linalg import LinearOperator, eigsh

from gampkit.numerics.inputs import Array
from gampkit.theory.prediction import Prediction


def by_eigsh(A: Array, weights: Array, tol: float) -> Array:
    d = A.shape[1]
    D = LinearOperator((d, d), lambda v: A.T @ (weights * (A @ v)), dtype=float)
    return eigsh(D, k=1, which="LA", tol=tol, v0=np.random.default_rng(0).standard_normal(d))[1][:, 0]


def by_eigh(A: Array, weights: Array, top_only: bool = True) -> Array:
    d = A.shape[1]
    return eigh((A.T * weights) @ A, subset_by_index=[d - 1, d - 1] if top_only else None)[1][:, -1]


def trial(limit: Prediction, d: int, solver: tuple, seed: int) -> list[float]:
    """Overlaps of the linear, spectral and combined estimators on a dense matrix."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(d)
    x /= np.linalg.norm(x)
    A = rng.standard_normal((round(limit.delta * d), d))
    z_l, z_s, _ = limit.preprocess(limit.channel.sample(A @ x, rng))
    xl, xs = A.T @ z_l, solver[0](A, z_s, *solver[1:])
    xl /= np.linalg.norm(xl) or 1
    xc = limit.weights[0] * xl + limit.weights[1] * xs * np.copysign(1, xl @ xs)
    return [v @ x / (np.linalg.norm(v) or 1) for v in (xl, xs, xc)]


def sweep(limits: list[Prediction], d: int, trials: int, solver: tuple, cores: int) -> list:
    """Trials in parallel. The theory is handed in, so it costs the baseline nothing."""
    cases = [limit for limit in limits for _ in range(trials)]
    return Parallel(cores)(delayed(trial)(limit, d, solver, seed) for seed, limit in enumerate(cases))


def by_projections(A: LinearOperator, y: Array, x: Array, error: float) -> int:
    """Phase retrieval by `eigsh`, then alternating projections. It may look at x, and so stops on the dot."""
    weights = np.maximum(1 - 1 / y**2, -10)  # the optimal ones, with the floor that suits a start
    D = LinearOperator((x.size, x.size), lambda v: A.rmatvec(weights * A.matvec(v)), dtype=complex)
    v = eigsh(D, k=1, which="LA", tol=1e-2, v0=np.random.default_rng(0).standard_normal(x.size))[1][:, 0]
    for step in itertools.count():
        if abs(np.vdot(v, x)) ** 2 > (1 - error) * np.vdot(v, v).real * (x @ x):
            return step
        image = A.matvec(v)
        v = A.rmatvec(image * (y / np.abs(image)))
