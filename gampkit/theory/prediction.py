"""All of Theorem 1's limits for one model at one delta, gathered for the user and for the estimators."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..model.channel import Channel
from ..model.design import Design
from ..model.prior import Prior
from ..numerics.inputs import TINY, Array, real
from .combination import LINEAR, SPECTRAL, Weights, bayes_overlap, best_combination, cosine
from .joint_tuning import Tuning, joint_tuning
from .linear import linear_limit
from .preprocessing import Preprocessed, Preprocessing
from .spectral import spectral_limit

SURE_SIGN = 0.995  # a sign that is less likely is said to be unknown
ALMOST_ONE = 1 - 2e-16  # an overlap that rounding has taken to 1 would have an infinite snr


class Exists(NamedTuple):
    linear: bool
    spectral: bool


class StartLimit(NamedTuple):
    """A combination of the two estimators from which GAMP can start, and its overlap."""

    weights: Weights
    rho: float


@dataclass(frozen=True, repr=False, kw_only=True)
class Prediction:
    """What the estimators reach as the dimension grows. An overlap is the cosine of an estimate with x.

    Attributes
    ----------
    linear, spectral : float
        The overlaps of the two estimators, xL and xs.
    combined : float
        The overlap of their best linear combination.
    bayes : float
        The overlap of their best combination of any kind, which uses the prior.
    q : float
        The cosine between xL and xs.
    weights : (linear, spectral)
        The best combination is `weights.linear * xL + weights.spectral * xs`, with both of one norm.
    theta : float
        The ratio of those weights; inf where only xL helps. Where the spectral weight is negative, the best
        combination is minus theta * xL + xs.
    exists : (linear, spectral)
        Whether the channel has each estimator. One that it lacks is a zero vector.
    top_eigenvalue, bulk_edge : float
        The largest two eigenvalues of the matrix whose eigenvector is xs. Below the threshold they meet.
    lambda_star : float
        The paper's lambda*; NaN below the spectral threshold.
    up_to_sign : bool
        Whether x and -x give the same data, so that no estimator can tell them apart. On a complex
        design that is always so, and for any phase.
    design : str
        The law of A that these limits are for.
    """

    delta: float
    design: Design
    linear: float
    spectral: float
    combined: float
    bayes: float
    q: float
    weights: Weights
    linear_norm: float  # n_L
    lambda_star: float
    top_eigenvalue: float
    bulk_edge: float
    prior: Prior
    preprocessing: Preprocessing = field(compare=False)
    tuning: Tuning  # of the preprocessing's T_L

    @property
    def channel(self) -> Channel:
        return self.preprocessing.channel

    @property
    def c(self) -> float:
        """The design's constant."""
        return self.design.c(self.delta)

    @property
    def theta(self) -> float:
        return self.weights.theta

    @property
    def up_to_sign(self) -> bool:
        return self.preprocessing.even and self.prior.symmetric

    @property
    def exists(self) -> Exists:
        return Exists(linear=self.linear_norm > 0, spectral=bool(self.top_eigenvalue or self.bulk_edge))

    def overlap_at(self, theta: Any) -> Array:
        """The overlap of theta * xL + xs.

        Parameters
        ----------
        theta : float or array

        Returns
        -------
        array, in the shape of theta

        Examples
        --------
        >>> limit = gk.predict(gk.LinkChannel("max(g, -0.4*g)", 0.2), delta=4)
        >>> limit.overlap_at([0, limit.theta]).round(3)  # xs alone, and the best combination
        array([0.837, 0.864])
        """
        return self.overlap_of(Weights(linear=real("theta", theta), spectral=1))  # type: ignore[arg-type]

    def overlap_of(self, weights: Weights) -> Any:
        """The overlap of a combination. Its weights may be arrays that broadcast."""
        return (weights.linear * self.linear + weights.spectral * self.spectral) / self._norm(weights)

    def _norm(self, weights: Weights) -> Any:
        a, b = weights
        return np.sqrt(
            np.maximum(a**2 * self.exists.linear + b**2 * self.exists.spectral + 2 * a * b * self.q, TINY)
        )

    def describe_weights(self) -> str:
        """The best combination, with norm sqrt(d)."""
        if not any(self.exists):
            return "none"
        a, b = np.divide(self.weights, self._norm(self.weights))
        return f"{a:.3g} xL {'-' if b < 0 else '+'} {abs(b):.3g} xs"

    def t_linear(self, y: Any) -> Array:
        """The weight that the linear estimator gives to the row of each measurement.

        Parameters
        ----------
        y : float or array

        Returns
        -------
        array, in the shape of y

        Examples
        --------
        >>> gk.predict(gk.LinkChannel("g", noise_std=1), delta=2).t_linear([-1, 3]).round(3)
        array([-0.5,  1.5])
        """
        return self.preprocess(y).z_l

    def t_spectral(self, y: Any) -> Array:
        """The weight that the spectral estimator gives to the row of each measurement.

        Parameters
        ----------
        y : float or array

        Returns
        -------
        array, in the shape of y

        Examples
        --------
        >>> gk.predict(gk.LinkChannel("g^2"), delta=2).t_spectral([0.5, 4]).round(3)
        array([-1.  ,  0.75])
        """
        return self.preprocess(y).z_s

    def preprocess(self, y: Any) -> Preprocessed:
        """T_L(y), T_s(y) and m1(y), each in the shape of y."""
        z = self.preprocessing(real("y", y).astype(float, copy=False))
        return z._replace(z_l=self.tuning(z.z_l, z.z_s, self.lambda_star))

    def start(self, name: str) -> StartLimit:
        """The start of GAMP that a user calls by this name."""
        starts = {
            "combined": StartLimit(self.weights, self.combined),
            "linear": StartLimit(LINEAR, self.linear),
            "spectral": StartLimit(SPECTRAL, self.spectral),
        }
        if name not in starts:
            raise ValueError(f"start must be one of {', '.join(starts)}, not {name!r}")
        return starts[name]

    def describe_overlaps(self) -> str:
        return (
            f"linear {self.linear:.4f}, spectral {self.spectral:.4f}, "
            f"combined {self.combined:.4f}, bayes {self.bayes:.4f}"
        )

    def summary(self, *lines: str, sign_probability: float = 1.0) -> str:
        """The printed form of a result under this model."""
        if self.up_to_sign:
            hidden = self.design.field.ambiguity
            lines += (f"x is known only up to {hidden}: the link is even and the prior symmetric",)
        elif sign_probability < SURE_SIGN:
            lines += (
                f"x is known only up to sign: this one is right with probability {sign_probability:.2f}",
            )
        return "\n  ".join(lines)

    def __repr__(self) -> str:
        return self.summary(
            f"Prediction for {self.channel} at delta = {self.delta:g}{self.design.aside}",
            f"overlaps: {self.describe_overlaps()}",
            f"best combination {self.describe_weights()}, where xL and xs have cosine q = {self.q:.4f}",
            f"top eigenvalue {self.top_eigenvalue:.4f}, bulk edge {self.bulk_edge:.4f}",
        )


def prediction(preprocessing: Preprocessing, delta: float, prior: Prior, design: Design) -> Prediction:
    """The limits, with T_L tuned if that was asked for, and flipped if its overlap would be negative."""
    law, c = preprocessing.law, design.c(delta)
    if preprocessing.joint and c:
        raise ValueError(f"joint tuning has no theory on the {design} design: use the optimal t_linear")
    spectral = spectral_limit(law, delta, c)

    tuning = joint_tuning(law, delta, spectral) if preprocessing.joint else Tuning()
    if law.E(tuning(law.z_l, law.z_s, spectral.lambda_star) * law.m1) < 0:
        tuning = tuning.flipped()
    law = replace(law, z_l=tuning(law.z_l, law.z_s, spectral.lambda_star))
    linear = linear_limit(law, delta, c)

    q = cosine(law, linear, spectral, delta, c)
    best = best_combination(linear.rho, spectral.rho, q)
    rho_c = min(best.rho, ALMOST_ONE)
    return Prediction(
        delta=delta,
        design=design,
        linear=linear.rho,
        spectral=spectral.rho,
        combined=rho_c,
        bayes=bayes_overlap(rho_c, prior),
        q=q,
        weights=best.weights,
        linear_norm=linear.norm,
        lambda_star=spectral.lambda_star,
        top_eigenvalue=spectral.top_eigenvalue,
        bulk_edge=spectral.bulk_edge,
        prior=prior,
        preprocessing=preprocessing,
        tuning=tuning,
    )
