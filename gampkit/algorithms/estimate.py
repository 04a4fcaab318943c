"""The paper's method from end to end, as users call it: test the data, estimate, and combine."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..model.channel import Channel
from ..model.fit_test import FitTest
from ..model.prior import Prior
from ..model.recognised import Recognised
from ..numerics.inputs import Array, positive
from ..theory.combination import LINEAR, SPECTRAL, Weights
from ..theory.prediction import Prediction
from ..theory.preprocessing import Choice, Floor
from ..theory.public import predict
from .combination import TOL, Pair
from .convergence import warn_unless
from .measure import BLIND, Discs, Interval, Measured, View
from .misfit import distance_from_law, prior_tests, refuse_failed, shortfalls, spike_tests

BOTH = Weights(linear=1, spectral=1)


class MeasuredOverlaps(NamedTuple):
    linear: Measured
    spectral: Measured
    combined: Measured
    bayes: Measured


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Estimates:
    """Four estimates of x, each of shape (d,). One that does not exist for the channel is a zero vector.

    Attributes
    ----------
    linear, spectral, combined : array
        The two estimators and their best linear combination. They are directions, with squared norm d.
    bayes : array
        The best combination of any kind: for each entry, its expected value given the two, under the prior.
    measured : (linear, spectral, combined, bayes)
        Each has a `.value`, the estimate's cosine with x as these data show it, and its standard `.error`.
        They assume nothing of the channel or the prior. Where the sign is in doubt, they are for the right
        one. They are NaN for an eigenvector that was not found to `tol=0.02`, and if A's rows are
        orthogonal.
    sign_probability : float
        The chance that the sign of `combined` is right; 0.5 where nothing tells.
    prediction : Prediction
        The cosines that these four tend to, if the model is right.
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
    measured: MeasuredOverlaps
    sign_probability: float
    prediction: Prediction
    converged: bool
    message: str
    z_l: Array
    z_s: Array
    _view: View

    def interval(self, level: float = 0.95) -> Interval | Discs:
        """An interval for each entry of x, from the data alone, and for the sign that was returned.

        Parameters
        ----------
        level : float, default 0.95
            The share of the entries that their intervals cover, whatever the prior.

        Returns
        -------
        low, high : arrays of shape (d,)
            For x scaled to squared norm d. On a complex design they are the `centre` and `radius` of discs,
            at the phase that was returned.

        Examples
        --------
        >>> channel = gk.LinkChannel("max(g, -0.4*g)", noise_std=0.2)
        >>> data = gk.simulate(channel, d=1000, delta=4, rng=0)
        >>> low, high = gk.estimate(data.A, data.y, channel).interval(0.9)
        >>> print(np.mean((low < data.x) & (data.x < high)).round(1))
        0.9
        """
        return self._view.interval(level)

    def __repr__(self) -> str:
        limit = self.prediction
        rows = [
            f"{name:9} measured overlap {found!s:18} predicted {getattr(limit, name):.4f}"
            for name, found in self.measured._asdict().items()
        ]
        rows += [BLIND] * (limit.c == limit.delta)
        title = f"Estimates for {limit.channel} at d = {self.linear.size}, delta = {limit.delta:g}"
        title += limit.design.aside
        combination = f"combined is {limit.describe_weights()}; {self.message}"
        return limit.summary(title, *rows, combination, sign_probability=self.sign_probability)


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
        with mean 0 and one variance, which may be any. Or its columns, or its rows, may be orthogonal, as
        after whitening. It may be complex. `.prediction.design` says which it was taken for.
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
        optimal weights, which costs the combination under 0.001 of overlap, and none for your own.
    tol : float, default 0.01
        The eigen-solver's residual over the gap below the top eigenvalue, as in `spectral_estimator`.
    check : bool, default True
        Test whether A and y fit the model, and refuse them if they do not.

    Returns
    -------
    Estimates
        `.linear`, `.spectral` and their best weighted sum, `.combined`: directions of shape (d,), with
        squared norm d. `.bayes` is the expected x given these, which is better if the prior is known and not
        Gaussian. `.measured` has their cosines with x as the data show them, `.prediction` has what the model
        predicts, `.interval()` bounds each entry of x, and `.converged` and `.message` tell of the solver. If
        x and -x give the same data, as with `abs(g)`, the sign means nothing, and `.prediction.up_to_sign`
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
    options = {"prior": prior, "t_linear": t_linear, "t_spectral": t_spectral, "floor": floor}
    pair = read_problem(A, y, channel, positive("tol", tol), **options)
    limit, vector = pair.limit, pair.field.from_parts
    if check:
        refuse_misfit(pair, BOTH)
        refuse_failed(prior_tests(pair, pair.best_view))
    top = pair.solved.top
    warn_unless(top.converged, top.message)
    measured = MeasuredOverlaps(
        linear=pair.measured(LINEAR),
        spectral=pair.measured(SPECTRAL),
        combined=pair.measured(limit.weights),
        bayes=pair.measured_bayes(),
    )
    return Estimates(
        linear=vector(pair.linear),
        spectral=vector(pair.spectral),
        combined=vector(pair.combined),
        bayes=vector(pair.bayes),
        measured=measured,
        sign_probability=pair.sign_probability(limit.weights),
        prediction=limit,
        converged=top.converged,
        message=top.message,
        z_l=pair.z.z_l,
        z_s=pair.z.z_s,
        _view=pair.best_view,
    )


def read_problem(A: Any, y: Any, channel: Channel, tol: float = TOL, **options: Any) -> Pair:
    """A user's data, with the prediction for the design that A has. `options` are `predict`'s."""
    design = Recognised(A)
    limit = predict(channel, design.given.delta, design=design.law, **options)
    return Pair(design, channel.read(y, design.given.n), limit, tol)


def refuse_misfit(pair: Pair, weights: Weights) -> None:
    """A first, since the later tests trust it; then y, since an eigen-solve on misfit data can take long."""
    refuse_failed(pair.design.tests())
    refuse_failed([distance_from_law(pair)])
    refuse_failed(spike_tests(pair, weights))
    refuse_failed(shortfalls(pair, weights))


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
    pair = read_problem(A, y, channel, prior=prior, floor="auto")
    return [
        *pair.design.tests(),
        distance_from_law(pair),
        *spike_tests(pair, BOTH),
        *shortfalls(pair, BOTH),
        *prior_tests(pair, pair.best_view),
    ]
