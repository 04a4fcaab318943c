"""The top eigenvector of A^T diag(weights) A: in which precision to seek it, and why a search stopped."""

from typing import NamedTuple

import numpy as np

from .inputs import Array
from .lanczos import Ritz, Stop, lanczos
from .matrix import Matrix, nonzero
from .seeds import fixed_rng

FINEST_ROUGH_TOL = 1e-5  # float32 cannot deliver a smaller angle
SAMPLED_WEIGHTS = 1000  # enough for their median
SPARE_STEPS = 2  # left on a lazy matrix for the products that follow the search


class TopEigenpair(NamedTuple):
    vector: Array  # (d,), of norm 1, with a sum that is not negative
    eigenvalue: float
    second_eigenvalue: float
    steps: int
    error: float  # residual/gap
    converged: bool
    message: str


def top_eigenpair(A: Matrix, weights: Array, stop: Stop, start: Array | None = None) -> TopEigenpair:
    """For weights of shape (n,), not all zero, and a start of shape (d,), which is random if missing."""
    size = float(np.abs(weights).max())
    weights = weights / size
    bulk = _bulk_share(weights)
    if start is None or not start.any():
        start = fixed_rng("lanczos start").standard_normal(A.d)
    affordable = min(stop.max_steps, A.d, A.products_left / 2 - SPARE_STEPS)
    allowed = stop._replace(max_steps=int(max(affordable, 1)))

    first = A.rough if stop.tol >= FINEST_ROUGH_TOL else A
    top = lanczos(first.recurrence(weights, start), allowed, bulk)
    if top.error > stop.tol and first is not A and _stopped_by_rounding(top, A, allowed):
        top = lanczos(A.recurrence(weights, start), allowed, bulk)
    nonzero(np.array([top.eigenvalue, top.second]))

    converged = top.error <= stop.tol
    return TopEigenpair(
        vector=top.vector if top.vector.sum().real >= 0 else -top.vector,
        eigenvalue=top.eigenvalue * size,
        second_eigenvalue=top.second * size,
        steps=top.steps,
        error=top.error,
        converged=converged,
        message=f"the eigen-solver converged in {top.steps} steps"
        if converged
        else _why_not(top, A, stop, allowed),
    )


def _bulk_share(weights: Array) -> float:
    """The size of an ordinary weight, for weights whose largest size is 1."""
    typical = float(np.median(np.abs(weights[weights != 0][:SAMPLED_WEIGHTS])))
    return min(typical, weights.max()) if weights.max() > 0 else typical


def _stopped_by_rounding(top: Ritz, A: Matrix, allowed: Stop) -> bool:
    return top.steps < allowed.max_steps or top.steps == A.d


def _why_not(top: Ritz, A: Matrix, asked: Stop, allowed: Stop) -> str:
    cause = "near or below the spectral threshold there is no gap to find"
    if _stopped_by_rounding(top, A, allowed):
        cause = f"{A.dtype} cannot resolve the gap: clip the weights from below, or loosen tol"
    elif allowed.max_steps < asked.max_steps:
        cause = f"the lazy design is at its memory limit, and {cause}"
    return (
        f"the eigen-solver did not converge: residual/gap is {top.error:.2g} after "
        f"{top.steps} steps, above tol = {asked.tol:g}; {cause}"
    )
