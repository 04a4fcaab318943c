"""The linear and the spectral estimator, for any A and with no channel."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.design import Design, fixed_rng, nonzero
from ..model.inputs import Array, count, positive, vector
from .lanczos import lanczos

MAX_STEPS = 2000


class ConvergenceWarning(UserWarning):
    """A solver stopped short. Its result has `converged` False."""


@dataclass(frozen=True, repr=False, eq=False)
class Linear:
    """xL, scaled to norm sqrt(d), and the norm that (sqrt(d)/n) A^T T_L(y) had."""

    vector: Array
    norm: float

    def __repr__(self) -> str:
        return f"Linear(d={self.vector.size}, norm={self.norm:.4g})"


@dataclass(frozen=True, repr=False, eq=False)
class Spectral:
    """xs, scaled to norm sqrt(d), with its eigenvalue and a lower bound on the next."""

    vector: Array
    eigenvalue: float
    second_eigenvalue: float
    steps: int
    converged: bool
    message: str

    def __repr__(self) -> str:
        return f"Spectral(d={self.vector.size}, eigenvalue={self.eigenvalue:.4g}, up to sign; {self.message})"


def linear_estimator(A: Any, weights: Any) -> Linear:
    """The direction of A^T weights, (67), where weights = T_L(y)."""
    design = Design(A)
    return linear(design, _weights(design, weights))


def spectral_estimator(
    A: Any, weights: Any, *, tol: float = 2e-3, min_steps: int = 1, max_steps: int = MAX_STEPS
) -> Spectral:
    """The eigenvector of A^T diag(weights) A with the largest eigenvalue, where weights = T_s(y).

    `tol` bounds the angle to the exact eigenvector. The sign makes the sum of the entries positive.
    More steps than it needs, through `min_steps`, sharpen the second eigenvalue.
    """
    design = Design(A)
    steps = count("min_steps", min_steps), count("max_steps", max_steps)
    result = spectral(design, _weights(design, weights), positive("tol", tol), *steps)
    if not result.converged:
        warnings.warn(result.message, ConvergenceWarning, stacklevel=2)
    return result


def linear(design: Design, weights: Array) -> Linear:
    size = np.abs(weights).max()
    product = nonzero(design.tdot(weights / size))
    return Linear(rescaled(product), float(np.linalg.norm(product) * size * np.sqrt(design.d) / design.n))


def spectral(
    design: Design,
    weights: Array,
    tol: float,
    min_steps: int = 1,
    max_steps: int = MAX_STEPS,
    start: Array | None = None,
) -> Spectral:
    size = float(np.abs(weights).max())
    weights, sample = weights / size, np.abs(weights[weights != 0][:1000]) / size
    bulk = min(np.median(sample), weights.max() if weights.max() > 0 else 1)
    if start is None or not start.any():
        start = fixed_rng(0).standard_normal(design.d)
    allowed = int(max(min(max_steps, design.d, design.products_left / 2 - 2), 1))
    for each in design.rough if tol >= 1e-5 else design, design:  # float32 first, if it can resolve the gap
        top = lanczos(each.gram(weights), start, each.dtype, tol, (min_steps, allowed), bulk)
        if top.error <= tol or top.steps == allowed < design.d or each is design:
            break
    nonzero(np.array([top.eigenvalue, top.second]))
    message = f"the eigen-solver converged in {top.steps} steps"
    if top.error > tol:
        cause = "near or below the spectral threshold there is no gap to find"
        if top.steps < allowed or top.steps == design.d:
            cause = f"{design.dtype} cannot resolve the gap: clip the weights from below, or loosen tol"
        elif allowed < max_steps:
            cause = f"the lazy design is at its memory limit, and {cause}"
        message = (
            f"the eigen-solver did not converge: residual/gap is {top.error:.2g} after "
            f"{top.steps} steps, above tol = {tol:g}; {cause}"
        )
    xs = rescaled(top.vector if top.vector.sum() >= 0 else -top.vector)
    return Spectral(xs, top.eigenvalue * size, top.second * size, top.steps, top.error <= tol, message)


def rescaled(x: Array) -> Array:
    """x with norm sqrt(d), unless it is zero."""
    return x * (np.sqrt(x.size) / (np.linalg.norm(x) or 1))


def _weights(design: Design, weights: Any) -> Array:
    weights = vector("weights", weights, design.n)
    if not weights.any():
        raise ValueError("the weights are all zero, so they pick out no direction")
    return weights
