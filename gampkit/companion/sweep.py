"""Trials against theory over a range of delta."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..algorithms.combination import TOL
from ..algorithms.convergence import warn_unless
from ..model.channel import Channel
from ..model.design import read_design, read_size
from ..model.prior import Prior
from ..model.simulate import Data
from ..numerics.inputs import count, positive, vector
from ..theory.bayes import START_FLOOR
from ..theory.preprocessing import Choice, Floor
from .estimators import OF_THEOREM_1, Estimator, Theory, Trial, read_estimators
from .scoring import score
from .trials import Experiment, Row, Setting, eigen_steps, repeat

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ["delta", "d", "trial", "estimator", "overlap", "predicted", "converged"]


def sweep(
    channel: Channel,
    deltas: Any,
    *,
    d: int = 2000,
    trials: int = 10,
    prior: Prior | str | None = None,
    seed: Any = 0,
    n_jobs: int | None = None,
    lazy: bool = True,
    estimators: Iterable[str | Callable] | str | Callable = OF_THEOREM_1,
    t_linear: Choice = "optimal",
    t_spectral: Choice = "optimal",
    floor: Floor = "auto",
    tol: float = TOL,
    dtype: DTypeLike | None = None,
    design: str = "gaussian",
) -> "pd.DataFrame":
    """Simulate many problems, run some estimators on each, and set their overlaps beside the theory.

    Parameters
    ----------
    channel : Channel
        How each measurement comes from its entry of A @ x.
    deltas : float or list of floats
        Measurements for each unknown, n/d.
    d : int, default 2000
        The number of unknowns.
    trials : int, default 10
        At each delta. 0 gives the theory alone.
    prior : Prior or str, optional
        The law of the entries of x. Gaussian by default.
    seed : int or numpy.random.Generator, default 0
        The same seed gives the same table, on any number of workers.
    n_jobs : int, optional
        The most workers to use. By default one for each core, but short work stays in this process.
    lazy : bool, default True
        Never store A. It then offers only `A.shape`, `A @ v` and `A.T @ u`.
    estimators : list of names and functions
        "linear", "spectral", "combined" and "bayes" (the default) are those of `estimate`. "joint" is the
        combination with `t_linear="joint"`. "gamp", "gamp_linear" and "gamp_spectral" are `bayes_gamp`,
        started from the combined, linear and spectral estimate. A function of your own takes (A, y) and
        returns a vector of d entries; it gets the same A and y as the others, and is listed by `__name__`.
    t_linear, t_spectral, floor, tol
        As in `estimate`. GAMP starts from the optimal estimators, whatever these are.
    dtype : float32 or float64, optional
        Of A, as in `simulate`.
    design : {"gaussian", "orthogonal", "complex", "unitary"}
        The law of A, as in `predict`.

    Returns
    -------
    pandas.DataFrame
        A row for each `delta`, `trial` and `estimator`, with `d`, the `overlap`, its `predicted` limit and
        `converged`. An overlap is the cosine with x; it is signed unless x and -x cannot be told apart. Your
        own estimators have no `predicted`. With no trials there is a row for each delta and estimator, in
        which d is inf, and `trial`, `overlap` and `converged` are missing.

    Examples
    --------
    >>> def correlation(A, y):
    ...     return A.T @ y
    >>> channel = gk.LinkChannel("max(g, -0.4*g)", noise_std=0.2)
    >>> table = gk.sweep(channel, 4, d=1000, trials=5, estimators=["combined", correlation])
    >>> table.groupby("estimator")[["overlap", "predicted"]].mean().round(1)
                 overlap  predicted
    estimator
    combined         0.9        0.9
    correlation      0.6        NaN
    """
    chosen = read_estimators(estimators)
    trials, d, tol = count("trials", trials, least=0), count("d", d), positive("tol", tol)
    deltas = vector("deltas", list(deltas) if isinstance(deltas, Iterable) else deltas).tolist()
    if floor == "auto" and not any(estimator.needs_xs for estimator in chosen):
        floor = START_FLOOR  # only GAMP's start will use it
    law, options = read_design(design), {"t_linear": t_linear, "t_spectral": t_spectral, "floor": floor}
    theory_at = partial(Theory, channel, prior=prior, options=options, design=law)
    if trials == 0:
        return _theory_alone([theory_at(delta) for delta in deltas], chosen)

    experiments = []
    for delta in deltas:
        theory = theory_at(read_size(d, delta, lazy, dtype, law).n / d)  # n is whole, so n/d may not be delta
        limits = {estimator.name: estimator.limit(theory) for estimator in chosen}
        experiment = Experiment(
            setting=Setting(channel, delta, d, prior=prior, lazy=lazy, dtype=dtype, design=law),
            measure=partial(_overlaps, chosen, theory, limits, tol),
            steps=eigen_steps(theory.asked, d) + sum(estimator.steps for estimator in chosen),
            trials=trials,
        )
        experiments.append(experiment)
    table = repeat(experiments, seed, n_jobs)[COLUMNS]
    short = (~table.converged).sum()
    warn_unless(short == 0, f"{short} of {len(table)} estimates did not converge; their rows say so")
    return table


def _overlaps(
    chosen: list[Estimator], theory: Theory, limits: dict[str, float], tol: float, data: Data
) -> Iterator[Row]:
    trial = Trial(data.A, data.y, theory, tol)
    rows = {}
    for estimator in sorted(chosen, key=lambda each: each.runs_last):
        outcome = estimator.run(trial)
        overlap = score(outcome.estimate, data.x, theory.asked)
        rows[estimator.name] = {"overlap": overlap, "converged": bool(outcome.converged)}
    for name, limit in limits.items():
        yield {"estimator": name, "predicted": limit} | rows[name]


def _theory_alone(theories: list[Theory], chosen: list[Estimator]) -> "pd.DataFrame":
    import pandas as pd

    rows = [
        {
            "delta": theory.asked.delta,
            "d": np.inf,
            "estimator": estimator.name,
            "predicted": estimator.limit(theory),
        }
        for theory in theories
        for estimator in chosen
    ]
    return pd.DataFrame(rows).reindex(columns=COLUMNS).astype({"converged": "boolean"})
