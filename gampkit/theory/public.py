"""The paper's limits as users call them: their arguments are read here, and the formulas stand elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ..model.channel import Channel, require_channel
from ..model.design import read_design
from ..model.prior import Prior, read_prior
from ..numerics.formula import require_elementwise
from ..numerics.inputs import Array, count, number, positive
from ..numerics.seeds import fixed_rng
from ..numerics.steps import StepFunction
from .iterate_laws import IterateLaws
from .power_method import Diagonals, PowerIteration
from .prediction import Prediction, prediction
from .preprocessing import Choice, Floor, prepare
from .spectral import Z, threshold
from .state_evolution import evolve

_PROBES = np.linspace(-2, 3, 12)  # lopsided, so that a mean or a norm of them differs from that of a part


def predict(
    channel: Channel,
    delta: float,
    *,
    prior: Prior | str | None = None,
    t_linear: Choice = "optimal",
    t_spectral: Choice = "optimal",
    floor: Floor = None,
    design: str = "gaussian",
) -> Prediction:
    """How well the linear and spectral estimators, and their combinations, do as the dimension grows.

    The linear estimator is a weighted sum of the rows of A. The spectral one is the top eigenvector of
    A.T @ diag(weights) @ A. Each row's weight is a function of its measurement y. The limits are those of
    Theorem 1 in Mondelli, Thrampoulidis and Venkataramanan (2022).

    Parameters
    ----------
    channel : Channel
        How each measurement comes from its entry of A @ x.
    delta : float
        Measurements for each unknown, n/d.
    prior : Prior or str, optional
        The law of the entries of x. Gaussian by default. Only `.bayes` and `.up_to_sign` depend on it.
    t_linear : str or callable, default "optimal"
        The linear estimator's weight as a function of y: text in `y`, or a callable that acts entry by
        entry. "joint" is the one that is best in the combination, not alone.
    t_spectral : str or callable, default "optimal"
        The same for the spectral estimator. It must be bounded above, and positive somewhere.
    floor : float or "auto", optional
        The least spectral weight, such as -10. "auto" is what `estimate` uses, and costs the combination
        under 0.001 of overlap.
    design : {"gaussian", "orthogonal", "complex", "unitary"}
        The law of A. The first is the paper's. "orthogonal" has orthogonal columns, as whitened data do, or
        orthogonal rows if delta < 1. The last two are the complex forms of those: the link must be even, and
        sees |G|, and the prior must have no mean.

    Returns
    -------
    Prediction
        The overlaps, which are cosines with x: `.linear`; `.spectral`; `.combined`, of their best weighted
        sum; and `.bayes`, which also uses the prior, and gains nothing from a Gaussian one. `.q` is the
        cosine between the two estimators, and `.weights` are their shares in that sum, with the ratio
        `.theta`. `.top_eigenvalue` and `.bulk_edge` are the two largest eigenvalues. `.up_to_sign` says
        whether x and -x give the same data. `.t_linear(y)` and `.t_spectral(y)` give the rows' weights.

    Examples
    --------
    >>> gk.predict(gk.LinkChannel("max(g, -0.4*g)", noise_std=0.2), delta=2)
    Prediction for LinkChannel('max(g, -0.4*g)', noise_std=0.2) at delta = 2
      overlaps: linear 0.6644, spectral 0.5711, combined 0.6900, bayes 0.6900
      best combination 0.735 xL + 0.353 xs, where xL and xs have cosine q = 0.6454
      top eigenvalue 1.0000, bulk edge 0.9270
    """
    delta, law = positive("delta", delta), read_design(design)
    return prediction(
        prepare(law.channel(channel), t_linear, t_spectral, floor), delta, law.prior(prior), law
    )


def spectral_threshold(
    channel: Channel, *, t_spectral: Choice = "optimal", floor: Floor = None, design: str = "gaussian"
) -> float:
    """The number of measurements for each unknown below which the spectral estimator is a mere guess.

    Parameters
    ----------
    channel : Channel
        How each measurement comes from its entry of A @ x.
    t_spectral : str or callable, default "optimal"
        The weight of a row as a function of its y, as in `predict`.
    floor : float or "auto", optional
        Clips those weights from below.
    design : {"gaussian", "orthogonal", "complex", "unitary"}
        The law of A, as in `predict`.

    Returns
    -------
    float
        The delta = n/d above which the overlap with x is positive; inf if there is none.

    Examples
    --------
    >>> round(gk.spectral_threshold(gk.LinkChannel("abs(g)")), 6)  # real phase retrieval
    0.5
    """
    law = read_design(design)
    return threshold(prepare(law.channel(channel), "optimal", t_spectral, floor).law, law.c(np.inf))


@dataclass(frozen=True, repr=False, eq=False)
class States:
    """The sizes of the signal and the noise in GAMP's iterates. Each is a dict by step, t = 1, 2, ...

    Attributes
    ----------
    mu_u, sigma_u : dict
        The entries of u^t are like mu_u[t] * (A @ x), plus Gaussian noise of deviation sigma_u[t].
    mu_v, sigma_v : dict
        The entries of v^t are like mu_v[t] * x, plus Gaussian noise of deviation sigma_v[t].
    """

    mu_u: dict[int, float]
    sigma_u: dict[int, float]
    mu_v: dict[int, float]
    sigma_v: dict[int, float]

    def __repr__(self) -> str:
        columns = vars(self)
        header = "  t" + "".join(f"{name:>11}" for name in columns)
        rows = [f"{t:3}" + "".join(f"{column[t]:11.5g}" for column in columns.values()) for t in self.mu_u]
        return "\n".join([header, *rows])


def state_evolution(
    channel: Channel,
    delta: float,
    f: Callable,
    g: Callable,
    *,
    steps: int,
    prior: Prior | str | None = None,
    u0: float = 1.0,
) -> States:
    """What the iterates of `gamp` look like as the dimension grows: the truth, scaled, plus Gaussian noise.

    Parameters
    ----------
    channel : Channel
        How each measurement comes from its entry of A @ x.
    delta : float
        Measurements for each unknown, n/d.
    f, g : callable
        `f(t, v)` and `g(t, u, y)`, as `gamp` takes them. No derivatives are needed.
    steps : int
    prior : Prior or str, optional
        The law of the entries of x. Gaussian by default.
    u0 : float, default 1
        Every entry of the first u, as in `gamp`.

    Returns
    -------
    States
        `.mu_u`, `.sigma_u`, `.mu_v` and `.sigma_v`: the sizes of signal and noise, each a dict by step.

    Raises
    ------
    DivergenceError
        If the recursion blows up.

    Examples
    --------
    >>> gk.state_evolution(gk.LinkChannel("g"), 4, f=lambda t, v: v, g=lambda t, u, y: y, steps=1)
      t       mu_u    sigma_u       mu_v    sigma_v
      1          1        0.5          2          1
    """
    require_channel(channel)
    delta, steps, u0 = positive("delta", delta), count("steps", steps), number("u0", u0)
    f, g = StepFunction(f, "f"), StepFunction(g, "g")
    require_elementwise("f", partial(f, 1), _PROBES)
    require_elementwise("g", partial(g, 1), _PROBES, channel.sample(_PROBES, fixed_rng("reference sample")))

    laws = IterateLaws(channel, read_prior(prior), g, u0, steps)
    states = islice(evolve(laws, delta, f, g, u0), steps)
    return States(*(dict(enumerate(column, 1)) for column in zip(*states, strict=True)))


class PowerMethod(PowerIteration):
    """The GAMP iteration of the paper's proof: it goes from the linear estimator to the spectral one.

    Run it with `gamp(A, y, steps=..., **method.options)`. It is a device of the proof, and no solver.

    Parameters
    ----------
    channel, delta, t_linear, t_spectral, floor
        As in `predict`. Both estimators must have a positive overlap.
    scale : float, default 1
        Multiplies the weights of the iteration, which changes none of its directions.
    sign : 1 or -1, default 1
        -1 starts from minus the linear estimator, and so ends at minus the spectral one.

    Attributes
    ----------
    options : dict
        The arguments for `gamp`.
    mu, sigma, beta : callable
        Of the step t, which may be inf: the size of the signal in v^t, of its noise, and of both together.
    limit : Prediction
        What `predict` gives for these arguments.

    Examples
    --------
    >>> method = gk.PowerMethod(gk.LinkChannel("max(g, -0.4*g)", 0.2), delta=2)
    >>> [round(method.mu(t) / method.beta(t), 4) for t in (1, np.inf)]
    [0.6644, 0.5711]
    >>> round(method.limit.linear, 4), round(method.limit.spectral, 4)
    (0.6644, 0.5711)
    """

    def __init__(
        self,
        channel: Channel,
        delta: float,
        *,
        t_linear: Choice = "optimal",
        t_spectral: Choice = "optimal",
        floor: Floor = None,
        scale: float = 1.0,
        sign: int = 1,
    ) -> None:
        self.limit = predict(channel, delta, t_linear=t_linear, t_spectral=t_spectral, floor=floor)
        if not self.limit.linear:
            raise ValueError("the power method starts from the linear estimator, whose overlap here is 0")
        if not self.limit.spectral:
            raise ValueError(f"delta = {delta} is not above the spectral threshold, so there is no lambda*")
        if sign not in (1, -1):
            raise ValueError(f"sign must be 1 or -1, not {sign!r}")
        self.scale, self.sign = positive("scale", scale), sign
        self._last: tuple[Array, Diagonals] | None = None
        super().__init__(self.limit.preprocessing.law, self.limit.delta)

    def diagonals(self, y: Array) -> Diagonals:
        """Every step asks for those of one y, so the last are kept."""
        last = self._last
        if last is None or not np.array_equal(y, last[0]):
            z_l, z_s, _ = self.limit.preprocess(y)
            last = self._last = (
                np.array(y),
                Diagonals(self.sign * z_l, self.scale * Z(z_s, self.limit.lambda_star)),
            )
        return last[1]

    @property
    def options(self) -> dict[str, Any]:
        return {"f": self.f, "g": self.g, "b": self.b, "c": self.c, "u0": 1 / self.delta}
