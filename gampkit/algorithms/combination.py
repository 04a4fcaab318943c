"""Both estimators from one A and y, and their best combinations."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..model.channels import Channel
from ..model.design import Design
from ..model.inputs import Array, positive
from ..model.prior import Prior
from ..theory.limits import ESTIMATORS, UP_TO_SIGN, Prediction, predict
from ..theory.preprocessing import DEFAULT_FLOOR, Choice
from . import misfit
from .estimators import ConvergenceWarning, linear, rescaled, spectral
from .start import starting_point

TOL = 1e-2


@dataclass(frozen=True, repr=False, eq=False)
class Estimates:
    """Four estimates of x. The first three have norm sqrt(d); `bayes` is E[X | xL_i, xs_i].

    An estimator that does not exist for the channel is a zero vector.
    """

    linear: Array
    spectral: Array
    combined: Array
    bayes: Array
    prediction: Prediction
    converged: bool
    message: str
    z_l: Array  # T_L(y)
    z_s: Array  # T_s(y)

    def __repr__(self) -> str:
        limit = self.prediction
        lines = [
            f"Estimates for {limit.rule.channel} at d = {self.linear.size}, delta = {limit.delta:g}",
            "predicted overlaps: " + ", ".join(f"{name} {getattr(limit, name):.4f}" for name in ESTIMATORS),
            self.message,
        ]
        return "\n  ".join(lines + [UP_TO_SIGN] * limit.up_to_sign)


def estimate(
    A: Any,
    y: Any,
    channel: Channel,
    *,
    prior: Prior | str | None = None,
    t_linear: Choice = "optimal",
    t_spectral: Choice = "optimal",
    floor: float | str | None = "auto",
    tol: float = TOL,
    check: bool = True,
) -> Estimates:
    """The linear and spectral estimates of x, their best linear combination and their Bayes-optimal one.

    `floor` clips T_s from below; "auto" is -100 for the optimal T_s, and nothing for your own. `tol` bounds
    the angle of xs to the exact eigenvector. `check` refuses an A or a y to which the theory does not apply.
    """
    design = Design(A)
    limit = plan(channel, design.delta, prior=prior, t_linear=t_linear, t_spectral=t_spectral, floor=floor)
    fit = combine(design, channel.read(y, design.n), limit, positive("tol", tol), check)
    if not fit.converged:
        warnings.warn(fit.message, ConvergenceWarning, stacklevel=2)
    return fit


def plan(channel: Channel, delta: float, *, floor: Any = "auto", **options: Any) -> Prediction:
    """The prediction for exactly what `estimate` computes."""
    if floor == "auto":
        floor = (
            DEFAULT_FLOOR if str(options.get("t_spectral", "optimal")).strip().lower() == "optimal" else None
        )
    return predict(channel, delta, floor=floor, **options)


def combine(
    design: Design, y: Array, limit: Prediction, tol: float = TOL, check: bool = False, solve: bool = True
) -> Estimates:
    """`estimate` on clean input. Without `solve`, the spectral estimate is left out."""
    if check:
        misfit.refuse(misfit.design_tests(design) + misfit.law_tests(design, y, limit.rule.channel))
    z_l, z_s, m1 = limit.preprocess(y)
    xl, xs = np.zeros((2, design.d))
    converged, message = True, "no spectral estimator"
    if z_l.any():
        xl = linear(design, z_l).vector
    if solve and z_s.any():
        top = spectral(design, z_s, tol, start=xl)
        xs, converged, message = top.vector, top.converged, top.message
        if limit.spectral:
            xs = xs * _sign(xs, (1 - z_s / limit.lambda_star) * design.rough.dot(xs), m1, limit)
    combined = rescaled(limit.weights[0] * xl + limit.weights[1] * xs)
    bayes = limit.prior.posterior(combined, limit.combined, 1 - limit.combined**2)[1]
    fit = Estimates(xl, xs, combined, bayes, limit, converged, message, z_l, z_s)
    if check:
        misfit.refuse(_fit_tests(design, y, fit, solve and tol <= 2 * TOL))
    return fit


def diagnose(A: Any, y: Any, channel: Channel, *, prior: Prior | str | None = None) -> list[misfit.Test]:
    """The tests that `check=True` applies, each with its `name`, `value`, `limit`, `cause` and `passed`."""
    design = Design(A)
    limit, y = plan(channel, design.delta, prior=prior), channel.read(y, design.n)
    tests = misfit.design_tests(design) + misfit.law_tests(design, y, channel)
    return tests + _fit_tests(design, y, combine(design, y, limit), True)


def _fit_tests(design: Design, y: Array, fit: Estimates, solved: bool) -> list[misfit.Test]:
    name = "combined" if solved and fit.converged else "linear"  # only an eigenvector has a known memory term
    start = starting_point(design, fit, name)
    tests = misfit.linear_tests(design, fit.z_l, fit.prediction, fit.linear)
    return tests + misfit.fit_tests(design, y, fit.prediction, start)


def _sign(xs: Array, u: Array, m1: Array, limit: Prediction) -> int:
    """The sign that the data make likelier for xs, from two log-likelihood ratios.

    By (55) and (51), u is +-rho_s G plus noise, so m1 u has mean +-rho_s E[m1^2]. And the entries of xs
    are +-rho_s X plus noise, which tells where the prior is not symmetric.
    """
    rho, ratio = limit.spectral, 0.0
    if m1.any():
        terms = m1 * rescaled(u)
        ratio += 2 * rho * np.mean(m1**2) * terms.sum() / np.mean(terms**2)
    if not limit.prior.symmetric:
        ratio += sum(s * limit.prior.posterior(s * xs, rho, 1 - rho**2)[0].sum() for s in (1, -1))
    return -1 if ratio < 0 else 1
