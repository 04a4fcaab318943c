"""The paper's algorithms as users call them, with no channel: their arguments are read here."""

from collections.abc import Callable, Container
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

import numpy as np

from ..numerics.inputs import Array, count, number, positive, vector
from ..numerics.lanczos import MAX_STEPS, Stop
from ..numerics.matrix import Matrix, as_matrix, nonzero, rescaled
from ..numerics.steps import StepFunction, bounded
from .convergence import warn_unless
from .gamp import Functions, initialise, iterate, memory_coefficient
from .linear import linear_estimate
from .spectral import spectral_estimate

SPECTRAL_TOL = 2e-3  # an angle that changes no overlap in its third digit


@dataclass(frozen=True, repr=False, eq=False)
class Linear:
    """The linear estimate.

    Attributes
    ----------
    vector : array of shape (d,)
        Its direction, with squared norm d.
    norm : float
        The norm of (sqrt(d)/n) A.T @ weights.
    """

    vector: Array
    norm: float

    def __repr__(self) -> str:
        return f"Linear(d={self.vector.size}, norm={self.norm:.4g})"


def linear_estimator(A: Any, weights: Any) -> Linear:
    """The direction of a weighted sum of the rows of A. It needs no model of the data.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator, of shape (n, d)
        One row for each measurement.
    weights : array of shape (n,)
        A function of each row's measurement, such as y itself or `predict(...).t_linear(y)`.

    Returns
    -------
    Linear
        `.vector`, of shape (d,) and squared norm d; and the `.norm` of (sqrt(d)/n) A.T @ weights.

    Examples
    --------
    >>> data = gk.simulate(gk.LinkChannel("sign(g)"), d=500, delta=10, rng=0)
    >>> round(gk.overlap(gk.linear_estimator(data.A, data.y).vector, data.x), 1)
    0.9
    """
    A = as_matrix(A)
    weights = _read_weights(A, weights)
    size = np.abs(weights).max()  # so that no square overflows
    xl = nonzero(linear_estimate(A, weights / size))
    return Linear(rescaled(xl), float(np.linalg.norm(xl) * size))


@dataclass(frozen=True, repr=False, eq=False)
class Spectral:
    """The spectral estimate.

    Attributes
    ----------
    vector : array of shape (d,)
        The eigenvector, with squared norm d. Its sign makes the sum of its entries positive.
    eigenvalue, second_eigenvalue : float
        The largest eigenvalue, and a lower bound on the next.
    steps : int
        The products with the matrix that it took.
    converged : bool
    message : str
        Why the solver stopped.
    """

    vector: Array
    eigenvalue: float
    second_eigenvalue: float
    steps: int
    converged: bool
    message: str

    def __repr__(self) -> str:
        return f"Spectral(d={self.vector.size}, eigenvalue={self.eigenvalue:.4g}, up to sign; {self.message})"


def spectral_estimator(
    A: Any, weights: Any, *, tol: float = SPECTRAL_TOL, min_steps: int = 1, max_steps: int = MAX_STEPS
) -> Spectral:
    """The eigenvector v of D = A.T @ diag(weights) @ A with the largest eigenvalue. It needs no model.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator, of shape (n, d)
        One row for each measurement.
    weights : array of shape (n,)
        A function of each row's measurement, such as `predict(...).t_spectral(y)`. They may be negative.
    tol : float, default 0.002
        Stop once the residual |D v - eigenvalue v|/|v| is below tol * (eigenvalue - second_eigenvalue). The
        angle from v to the span of the eigenvectors inside that gap is then below tol. Usually there is just
        one, but eigenvalues that are far closer to each other than to the rest can pass for one.
    min_steps, max_steps : int
        Bounds on the solver's steps. More than it needs sharpen the second eigenvalue.

    Returns
    -------
    Spectral
        `.vector`, of shape (d,) and squared norm d, whose sign means nothing; `.eigenvalue`;
        `.second_eigenvalue`; `.steps`; `.converged` and `.message`.

    Examples
    --------
    >>> data = gk.simulate(gk.LinkChannel("g^2"), d=500, delta=6, rng=0)
    >>> top = gk.spectral_estimator(data.A, (data.y - 1) / (data.y + 0.2))
    >>> abs(gk.overlap(top.vector, data.x)) > 0.9
    True
    """
    A = as_matrix(A)
    stop = Stop(positive("tol", tol), count("min_steps", min_steps), count("max_steps", max_steps))
    top = spectral_estimate(A, _read_weights(A, weights), stop)
    warn_unless(top.converged, top.message)
    return Spectral(**{field.name: getattr(top, field.name) for field in fields(Spectral)})


def _read_weights(A: Matrix, weights: Any) -> Array:
    weights = vector("weights", weights, A.n)
    if not weights.any():
        raise ValueError("the weights are all zero, so they pick out no direction")
    return weights


@dataclass(frozen=True, repr=False, eq=False)
class Iterates:
    """A run of GAMP. Each field is a dict by step, t = 1, 2, ...

    Attributes
    ----------
    u, v : dict of arrays, of shape (n,) and (d,)
        The iterates, for the steps that were kept.
    b, c : dict of floats
        The coefficients of the memory terms, for every step.
    """

    u: dict[int, Array]
    v: dict[int, Array]
    b: dict[int, float]
    c: dict[int, float]

    def __repr__(self) -> str:
        return f"Iterates({len(self.b)} steps; u and v kept for t = {list(self.v)})"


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
    """Generalized approximate message passing, with functions of your own.

    v is its running estimate of x, and u of A @ x. With delta = n/d, the steps t = 1, 2, ... are::

        u = A @ f(t, v) / sqrt(delta) - b_t * g(t - 1, previous u, y)
        next v = A.T @ g(t, u, y) / sqrt(delta) - c_t * f(t, v)

    The last terms make v look like a multiple of x plus Gaussian noise, as `state_evolution` predicts.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator, of shape (n, d)
        With independent entries of variance 1/d. It is not rescaled.
    y : array of shape (n,)
        The measurements.
    f, g : callable
        `f(t, v)` and `g(t, u, y)`. They take the step first, and act entry by entry. This g is no link.
    steps : int
        The last t.
    df, dg : callable, optional
        Their derivatives in v and in u, with the same arguments. Numerical by default.
    b, c : callable, optional
        Functions of t that give b_t and c_t. By default each is the sum of those derivatives, divided by n.
        A function that jumps, such as a hard threshold, has no derivative to sum, and is refused without
        them.
    u0 : float, default 1
        The first v is A.T @ g(0, u, y) / sqrt(delta), where every entry of u is u0.
    keep : "all", "last" or a list of steps
        Whose u and v to return.

    Returns
    -------
    Iterates
        `.u`, `.v`, `.b` and `.c`, each a dict by step.

    Raises
    ------
    DivergenceError
        If the iteration blows up.

    Examples
    --------
    >>> data = gk.simulate(gk.LinkChannel("g", noise_std=0.5), d=1000, delta=2, prior="binary:0.5", rng=0)
    >>> run = gk.gamp(data.A, data.y, f=lambda t, v: np.tanh(v), g=lambda t, u, y: y - u, steps=5, u0=0)
    >>> gk.overlap(run.v[5], data.x) > gk.overlap(run.v[1], data.x)
    True
    """
    A, steps = as_matrix(A), count("steps", steps)
    if A.dtype.kind == "c":
        raise ValueError("gamp is (48) as written, for a real A: on a complex one, use bayes_gamp")
    y, kept = vector("y", y, A.n), _read_keep(keep, steps)
    f, g = StepFunction(f, "f"), StepFunction(g, "g")
    functions = Functions(f, g, b=_coefficient("b", b, df, f, A.n), c=_coefficient("c", c, dg, g, A.n))

    us, vs, bs, cs = {}, {}, {}, {}
    for step in islice(iterate(A, y, functions, initialise(A, y, g, number("u0", u0))), steps):
        bounded(step.v, "v", step.t)
        bs[step.t], cs[step.t] = step.b, step.c
        if step.t in kept:
            us[step.t], vs[step.t] = step.u, step.v
    return Iterates(us, vs, bs, cs)


def _read_keep(keep: Container[int] | str, steps: int) -> Container[int]:
    if not isinstance(keep, str):
        return keep
    if keep not in ("all", "last"):
        raise ValueError(f"keep must be 'all', 'last' or a list of steps, not {keep!r}")
    return range(1 if keep == "all" else steps, steps + 1)


def _coefficient(
    name: str, given: Callable | None, derivative: Callable | None, of: StepFunction, n: int
) -> Callable:
    """b or c for the loop: the user's own, or from the user's derivative, or from a numerical one."""
    if given:
        return lambda t, *vectors: float(given(t))
    slope = StepFunction(derivative, f"d{of.name}") if derivative else of.slope

    def from_slopes(t: int, *vectors: Array) -> float:
        slopes = slope(t, *vectors)
        if of.jumps(slopes, t, *vectors):
            raise ValueError(
                f"at step {t}, {of.name} jumps, or is too steep for its slopes to give {name}_t. "
                f"Smooth it, or pass {name}(t): the sum of its slopes over the entries, divided by n. For "
                "each entry, a jump counts as its height times the density there, from `state_evolution`"
            )
        return memory_coefficient(slopes, n)

    return from_slopes
