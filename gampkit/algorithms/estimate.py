"""The paper's method from end to end, as users call it: test the data, estimate, and combine."""

from dataclasses import dataclass
from typing import Any

from ..model.channel import Channel
from ..model.fit_test import FitTest
from ..model.prior import Prior
from ..numerics.inputs import Array, positive
from ..numerics.matrix import as_matrix
from ..theory.prediction import Prediction
from ..theory.preprocessing import Choice, Floor
from ..theory.public import predict
from .combination import TOL, Pair
from .convergence import warn_unless
from .fit_tests import data_tests, estimate_tests, refuse_failed


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Estimates:
    """Four estimates of x, each of shape (d,). One that does not exist for the channel is a zero vector.

    Attributes
    ----------
    linear, spectral, combined : array
        The two estimators and their best linear combination. They are directions, with squared norm d.
    bayes : array
        The best combination of any kind: for each entry, its expected value given the two, under the prior.
    prediction : Prediction
        The overlaps with x that these four tend to.
    converged : bool
    message : str
        Whether and why the eigen-solver stopped.
    z_l, z_s : array of shape (n,)
        The weights that the two estimators gave to the rows.
    """

    linear: Array
    spectral: Array
    combined: Array
    bayes: Array
    prediction: Prediction
    converged: bool
    message: str
    z_l: Array
    z_s: Array

    def __repr__(self) -> str:
        limit = self.prediction
        return limit.summary(
            f"Estimates for {limit.channel} at d = {self.linear.size}, delta = {limit.delta:g}",
            f"predicted overlaps: {limit.describe_overlaps()}",
            self.message,
        )


def estimate(
    A: Any,
    y: Any,
    channel: Channel,
    *,
    prior: Prior | str | None = None,
    t_linear: Choice = "optimal",
    t_spectral: Choice = "optimal",
    floor: Floor = "auto",
    tol: float = TOL,
    check: bool = True,
) -> Estimates:
    """Estimate the direction of an unknown x from measurements y, one for each entry of A @ x.

    The linear estimator is a weighted sum of the rows of A. The spectral one is the top eigenvector of
    A.T @ diag(weights) @ A. Their errors are only partly shared, so a combination is at least as good as
    either. The usual model is y = link(A @ x) + noise.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator, of shape (n, d)
        One row for each measurement, and one column for each unknown. Its entries should be independent,
        with mean 0 and one variance, which may be any.
    y : array of shape (n,)
        The measurements, in the order of A's rows.
    channel : Channel
        How each y came from its entry of A @ x, where those entries are scaled to be standard normal.
        For example `LinkChannel("abs(g)", noise_std=0.1)`.
    prior : Prior or str, optional
        The law of the entries of x, such as "sparse:0.1". Gaussian by default.
    t_linear, t_spectral : str or callable, default "optimal"
        The weight of a row as a function of its y, for each estimator. See `predict`.
    floor : float, None or "auto"
        The least spectral weight, such as -10; a higher one speeds the solver. "auto" is -100 for the
        optimal weights, which costs under 0.001 of overlap, and none for your own.
    tol : float, default 0.01
        The angle to the exact eigenvector, in radians, at which to stop.
    check : bool, default True
        Test whether A and y fit the model, and refuse them if they do not.

    Returns
    -------
    Estimates
        `.linear`, `.spectral` and their best weighted sum, `.combined`: directions of shape (d,), with
        squared norm d. `.bayes` is the expected x given these, which is better if the prior is known and not
        Gaussian. `.prediction` has their cosines with x, and `.converged` and `.message` tell of the solver.
        If x and -x give the same data, as with `abs(g)`, the sign means nothing, and `.prediction.up_to_sign`
        says so.

    Raises
    ------
    MisfitError
        If the data fail a test. It names the likely cause.

    See Also
    --------
    bayes_gamp : Goes on from this estimate to a better one, at more cost.

    Examples
    --------
    >>> channel = gk.LinkChannel("max(g, -0.4*g)", noise_std=0.2)
    >>> data = gk.simulate(channel, d=1000, delta=4, rng=0)
    >>> fit = gk.estimate(data.A, data.y, channel)
    >>> round(fit.prediction.combined, 2), round(gk.overlap(fit.combined, data.x), 1)
    (0.86, 0.9)
    """
    A = as_matrix(A)
    limit = predict(channel, A.delta, prior=prior, t_linear=t_linear, t_spectral=t_spectral, floor=floor)
    pair = Pair(A, channel.read(y, A.n), limit, positive("tol", tol))
    if check:
        refuse_misfit(pair, "combined")
    top = pair.solved.top
    warn_unless(top.converged, top.message)
    return Estimates(
        linear=pair.linear,
        spectral=pair.spectral,
        combined=pair.combined,
        bayes=pair.bayes,
        prediction=limit,
        converged=top.converged,
        message=top.message,
        z_l=pair.z.z_l,
        z_s=pair.z.z_s,
    )


def refuse_misfit(pair: Pair, start: str) -> None:
    """Test the data first, since an eigen-solve on misfit data can take long."""
    refuse_failed(data_tests(pair.A, pair.y, pair.limit.channel))
    refuse_failed(estimate_tests(pair, pair.limit.start(start)))


def diagnose(A: Any, y: Any, channel: Channel, *, prior: Prior | str | None = None) -> list[FitTest]:
    """Run every test of whether A and y fit a model, and refuse nothing.

    Parameters
    ----------
    A, y, channel, prior
        As in `estimate`.

    Returns
    -------
    list of FitTest
        Each has a `.name`, a `.value`, the `.limit` that the value must not pass, `.passed`, and the likely
        `.cause` of a failure.

    Examples
    --------
    >>> channel = gk.LinkChannel("abs(g)", 0.1)
    >>> data = gk.simulate(channel, d=200, delta=4, rng=0)
    >>> [test.name for test in gk.diagnose(data.A, data.y, channel) if not test.passed]
    []
    >>> [test.name for test in gk.diagnose(data.A, 10 * data.y, channel) if not test.passed]
    ['distance of y from its law', ...]
    """
    A = as_matrix(A)
    limit = predict(channel, A.delta, prior=prior, floor="auto")
    pair = Pair(A, channel.read(y, A.n), limit)
    return data_tests(A, pair.y, channel) + estimate_tests(pair, limit.start("combined"))
