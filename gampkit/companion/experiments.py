"""The trials behind the notebooks' figures. Each function gives a tidy table, with the theory beside them."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..algorithms.bayes_gamp import refine
from ..algorithms.combination import TOL, Pair
from ..algorithms.convergence import ConvergenceWarning
from ..algorithms.public import gamp, spectral_estimator
from ..model.channel import Channel
from ..model.recognised import Recognised
from ..model.simulate import Data, overlap
from ..numerics.inputs import Array
from ..theory.bayes import START_FLOOR, bayes_limit
from ..theory.combination import Weights
from ..theory.prediction import Prediction
from ..theory.proof import proof_limits
from ..theory.public import PowerMethod, predict, spectral_threshold, state_evolution
from .checks.iteration import EIGEN_STEPS, proof_run
from .checks.models import Model
from .curves import fine_grid, gain_percent, peak_of_gain
from .estimators import ESTIMATORS, Gamp, Theory, Trial, read_estimators
from .scoring import score, squared_error
from .sweep import sweep
from .trials import Experiment, Row, Setting, eigen_steps, repeat

AROUND_PEAK = np.array([0.6, 0.8, 1, 1.25, 1.6, 2.2])  # times the delta at which the gain is largest
CLEARANCE = 0.5  # in delta: nearer to the spectral threshold, a few thousand unknowns miss the limit
HISTOGRAM = np.linspace(-4, 4, 61)  # its edges, in root mean squares
SECOND_EIGENVALUE_STEPS = 150  # it converges more slowly than the first


def stacked(tables: dict[Any, pd.DataFrame], column: str) -> pd.DataFrame:
    """One table, in which this column says where each row is from."""
    return pd.concat(
        [table.assign(**{column: [key] * len(table)}) for key, table in tables.items()], ignore_index=True
    )


def sweep_with_curves(
    channel: Channel, deltas: Sequence[float], grid: Any = None, **options: Any
) -> pd.DataFrame:
    """A sweep, followed by its theory alone on a fine `grid`. The column `source` says which a row is.

    There is no warning of trials that did not converge, since `plot` marks them.
    """
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        trials = sweep(channel, deltas, **options).assign(source="trial")
    options["trials"] = 0
    theory = sweep(channel, fine_grid(deltas) if grid is None else grid, **options).assign(source="theory")
    return pd.concat([trials, theory], ignore_index=True).astype({"trial": "Int64"})


def sweep_around_peak(channel: Channel, deltas: Sequence[float], **options: Any) -> pd.DataFrame:
    """`sweep_with_curves` over the range of the deltas, with its trials where combining gains the most."""
    grid = fine_grid(deltas)
    near = np.unique((peak_of_gain(channel, deltas) * AROUND_PEAK).clip(grid[0], grid[-1]))
    return sweep_with_curves(
        channel, near.tolist(), grid, estimators=["linear", "spectral", "combined"], **options
    )


def sweep_above_threshold(
    channel: Channel, deltas: Sequence[float], design: str, **options: Any
) -> pd.DataFrame:
    """`sweep_with_curves` from delta = 0 on, with trials only at those that are clear of the threshold."""
    threshold = spectral_threshold(channel, design=design)
    clear = [delta for delta in deltas if delta > threshold + CLEARANCE] or deltas
    grid = fine_grid([0, max(deltas)])[1:]
    return sweep_with_curves(channel, clear, grid, design=design, **options)


def side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """From `sweep_with_curves`: a row for each trial or point of theory, and a column for each estimator."""
    table = table.assign(value=table.overlap.where(table.source == "trial", table.predicted))
    return table.pivot(index=["source", "delta", "trial"], columns="estimator", values="value").reset_index()


def gains(table: pd.DataFrame) -> pd.DataFrame:
    """`side_by_side`, with `gain_percent` over the part that is better in the limit.

    The part that happens to be better in a trial would make the gain look smaller at its peak.
    """
    rows, limits = side_by_side(table), side_by_side(table.assign(overlap=table.predicted))
    better = rows.linear.where(limits.linear >= limits.spectral, rows.spectral)
    return rows.assign(gain_percent=gain_percent(rows.combined, better))


def theta_family(limit: Prediction, thetas: Any) -> Weights:
    """The weights of theta xL +- xs, with the sign that xs has in the best combination."""
    return Weights(linear=thetas, spectral=-1 if limit.weights.spectral < 0 else 1)


def overlap_against_theta(setting: Setting, thetas: Array, *, trials: int, seed: int) -> pd.DataFrame:
    """The `overlap` of theta xL + xs at each `theta`; or of theta xL - xs, as `theta_family` says."""
    limit = predict(setting.channel, setting.delta, prior=setting.prior, floor="auto")
    family = theta_family(limit, thetas)

    def measure(data: Data) -> Iterator[Row]:
        pair = Pair(Recognised(data.A), data.y, limit)
        for theta, predicted in zip(thetas, limit.overlap_of(family), strict=True):
            found = score(theta * pair.linear + family.spectral * pair.spectral, data.x, limit)
            yield {"theta": theta, "overlap": found, "predicted": predicted}

    steps = eigen_steps(limit, setting.d)
    table = repeat([Experiment(setting=setting, measure=measure, steps=steps, trials=trials)], seed)
    return table.assign(spectral_weight=family.spectral, best_theta=family.spectral * limit.theta)


def top_of_spectrum(
    channel: Channel, deltas: Sequence[float], *, d: int, trials: int, seed: int, **options: Any
) -> pd.DataFrame:
    """D's `top_eigenvalue`, its second one as `bulk_edge`, and the size of the `spectral` overlap.

    `options` are `predict`'s. The limits follow on a fine grid, and the column `source` says which a row is.
    """
    columns = "top_eigenvalue", "bulk_edge", "spectral"

    def measure(limit: Prediction, data: Data) -> Iterator[Row]:
        top = spectral_estimator(data.A, limit.t_spectral(data.y), tol=TOL, min_steps=SECOND_EIGENVALUE_STEPS)
        found = top.eigenvalue, top.second_eigenvalue, abs(overlap(top.vector, data.x))
        yield dict(zip(columns, found, strict=True)) | {"converged": top.converged, "source": "trial"}

    experiments = []
    for delta in deltas:
        limit = predict(channel, delta, **options)
        steps = max(eigen_steps(limit, d), SECOND_EIGENVALUE_STEPS)
        setting = Setting(channel, delta, d)
        experiments.append(
            Experiment(setting=setting, measure=partial(measure, limit), steps=steps, trials=trials)
        )
    limits = [predict(channel, delta, **options) for delta in fine_grid(deltas)]
    theory = pd.DataFrame(
        {column: [getattr(each, column) for each in limits] for column in ("delta", *columns)}
    )
    return pd.concat([repeat(experiments, seed), theory.assign(d=np.inf, source="theory")], ignore_index=True)


def signal_and_noise(
    setting: Setting, f: Callable, g: Callable, *, steps: int, u0: float, trials: int, seed: int
) -> pd.DataFrame:
    """`mu` and `sigma` of GAMP's v^t at each step `t`, with `predicted_mu` and `predicted_sigma`."""
    states = state_evolution(setting.channel, setting.delta, f, g, steps=steps, prior=setting.prior, u0=u0)

    def measure(data: Data) -> Iterator[Row]:
        for t, v in gamp(data.A, data.y, f, g, steps=steps, u0=u0).v.items():
            mu = v @ data.x / setting.d
            found = {"t": t, "mu": mu, "sigma": np.std(v - mu * data.x)}
            yield found | {"predicted_mu": states.mu_v[t], "predicted_sigma": states.sigma_v[t]}

    return repeat([Experiment(setting=setting, measure=measure, steps=steps, trials=trials)], seed)


def proof_terms(setting: Setting, method: PowerMethod, *, steps: int, trials: int, seed: int) -> pd.DataFrame:
    """Each term of `proof_limits` at each step `t`, with its limit in a column that ends in `_limit`."""

    def measure(data: Data) -> Iterator[Row]:
        for t, terms in proof_run(method, data, steps).terms.items():
            limits = proof_limits(method, t)
            found = {name: terms[name] for name in limits if not np.isnan(limits[name])}
            yield {"t": t} | found | {f"{name}_limit": limits[name] for name in found}

    experiment = Experiment(setting=setting, measure=measure, steps=EIGEN_STEPS + 2 * steps, trials=trials)
    return repeat([experiment], seed)


def noise_correlations(
    setting: Setting, method: PowerMethod, *, steps: int, trials: int, seed: int
) -> pd.DataFrame:
    """The `correlation` of the noises of v^1 and v^t at each step `t`, and as (156) has it `predicted`."""

    def measure(data: Data) -> Iterator[Row]:
        run = gamp(data.A, data.y, steps=steps, **method.options)
        noise = {t: v - (v @ data.x / setting.d) * data.x for t, v in run.v.items()}
        for t in range(2, steps + 1):
            yield {
                "t": t,
                "correlation": overlap(noise[1], noise[t]),
                "predicted": method.noise_correlation(t),
            }

    return repeat([Experiment(setting=setting, measure=measure, steps=steps, trials=trials)], seed)


def entries_of_iterates(data: Data, model: Model, steps: int, memory: bool) -> pd.DataFrame:
    """The density of the entries `v` of the power method's v^t: `measured`, and `predicted` by (52)."""
    method = model.power_method()
    options = method.options if memory else method.options | {"b": lambda t: 0, "c": lambda t: 0}
    tables = []
    for t, entries in gamp(data.A, data.y, steps=steps, **options).v.items():
        edges = HISTOGRAM * max(method.beta(1), method.beta(np.inf))
        v = (edges[1:] + edges[:-1]) / 2
        measured = np.histogram(entries, edges)[0] / (entries.size * np.diff(edges))
        predicted = np.exp(model.prior.posterior(v, method.mu(t), method.sigma(t) ** 2).log_mass)
        tables.append(
            pd.DataFrame({"memory": memory, "t": t, "v": v, "measured": measured, "predicted": predicted})
        )
    return pd.concat(tables)


def norm_of_iterates(
    setting: Setting, method: PowerMethod, dimensions: Sequence[int], *, steps: int, trials: int, seed: int
) -> pd.DataFrame:
    """The `mean_square` of the power method's v^t at each step `t`, in each of these dimensions."""

    def measure(data: Data) -> Iterator[Row]:
        for t, v in gamp(data.A, data.y, steps=steps, **method.options).v.items():
            yield {"t": t, "mean_square": np.mean(v**2), "predicted": method.beta(t) ** 2}

    settings = [replace(setting, d=d) for d in dimensions]
    return repeat(
        [Experiment(setting=each, measure=measure, steps=steps, trials=trials) for each in settings], seed
    )


def gamp_errors(setting: Setting, *, steps: int, trials: int, seed: int) -> pd.DataFrame:
    """The `mse` of Bayes-optimal GAMP at each step `t`, for the `estimator` of each `start`."""
    limit = predict(setting.channel, setting.delta, prior=setting.prior, floor=START_FLOOR)
    runs = [estimator for estimator in ESTIMATORS.values() if isinstance(estimator, Gamp)]
    predicted = {run.start: bayes_limit(limit, run.start).mse for run in runs}

    def measure(data: Data) -> Iterator[Row]:
        pair = Pair(Recognised(data.A), data.y, limit)
        paths = {run.start: refine(pair, run.start, max_steps=steps, keep=True).history.x for run in runs}
        for run, t in product(runs, range(steps)):
            path = paths[run.start]
            error = squared_error(path[min(t, len(path) - 1)], data.x, limit)  # a run that has settled stays
            found = {"estimator": run.name, "start": run.start, "t": t + 1, "mse": error}
            yield found | {"predicted": predicted[run.start].take(t, mode="clip")}

    most = eigen_steps(limit, setting.d) + len(runs) * steps
    return repeat([Experiment(setting=setting, measure=measure, steps=most, trials=trials)], seed)


def run_estimators(data: Data, channel: Channel, names: Sequence[str]) -> pd.DataFrame:
    """Some estimators of `sweep` on these data: each one's `estimate`, `overlap` and `predicted` limit."""
    theory = Theory(channel, data.y.size / data.x.size)
    trial, rows = Trial(data.A, data.y, theory), []
    for estimator in read_estimators(names):
        estimate, converged = estimator.run(trial)
        row = {"estimator": estimator.name, "d": data.x.size, "predicted": estimator.limit(theory)}
        row |= {
            "overlap": score(estimate, data.x, theory.asked),
            "converged": converged,
            "estimate": estimate,
        }
        rows.append(row)
    return pd.DataFrame(rows)
