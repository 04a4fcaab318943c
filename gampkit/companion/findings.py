"""The figures and tables of a user's own data: under a known channel, and under a learnt one."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..algorithms.bayes_gamp import BayesFit
from ..algorithms.estimate import Estimates
from ..algorithms.learning.result import LearntFit
from ..model.channel import Channel
from ..model.fit_test import FitTest
from ..model.simulate import simulate
from ..numerics.inputs import Array
from ..theory.bayes import bayes_state_evolution
from . import layout, scoring
from .estimators import LOOKS, OF_THEOREM_1
from .style import GREY, INK, OVERLAP, PAGE_WIDTH, RED, SKY

LEVELS = np.linspace(0, 1, 500)
MOST_DOTS = 3000  # more would only hide each other
MOST_NAMES, NAME_LENGTH = 25, 22  # coefficients, and letters, that fit on an axis


def table_of_tests(tests: list[FitTest]) -> pd.DataFrame:
    rows = [
        (test.name, test.value, test.limit, test.passed, "" if test.passed else test.cause) for test in tests
    ]
    return pd.DataFrame(rows, columns=["test", "value", "limit", "passed", "cause"])


def tests_figure(tests: pd.DataFrame, A: Any, y: Array, channel: Channel, heading: str) -> Figure:
    """Each test against its bound, and the law of y against the channel's."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(PAGE_WIDTH, 3.5))
    left.barh(
        tests.test, (tests.value / tests.limit).fillna(0).clip(0, 2), color=np.where(tests.passed, SKY, RED)
    )
    left.set_yticks(range(len(tests)), tests.test + np.where(tests.passed, ": passed", ": FAILED"))
    left.axvline(1, color=INK, linestyle="--")
    left.set(xlabel="statistic, as a share of its bound", xlim=(0, 2))
    left.invert_yaxis()

    design = "complex" if np.iscomplexobj(A) else "gaussian"
    expected = simulate(channel, d=1000, delta=100, rng=0, lazy=True, design=design).y
    right.plot(np.quantile(y, LEVELS), LEVELS, color=SKY, linewidth=3, label="your $y$")
    right.plot(np.quantile(expected, LEVELS), LEVELS, "--", color=INK, label="the channel")
    right.set(xlabel="measurement $y$", ylabel="share of measurements below")
    layout.finish(figure, heading)
    return figure


def table_of_estimates(fit: Estimates, refined: BayesFit, A: Any) -> pd.DataFrame:
    """A row for each column of A, with GAMP's intervals if it has any."""
    names = {"column": A.columns} if hasattr(A, "columns") else {}
    ends = {} if np.isnan(refined.measured.value) else refined.interval(0.95)._asdict()
    return pd.DataFrame(
        names | _vectors(fit, refined) | {f"gamp_{name}": each for name, each in ends.items()}
    )


def table_of_quality(fit: Estimates, refined: BayesFit, x: Array | None) -> pd.DataFrame:
    """A row for each estimator: its overlap as `measured`, as `predicted` and, if x is known, in truth."""
    limit, vectors = fit.prediction, _vectors(fit, refined)
    final = bayes_state_evolution(limit.channel, limit.delta, prior=limit.prior, design=limit.design).overlap[
        -1
    ]
    quality = pd.DataFrame([*fit.measured, refined.measured], columns=["measured", "error"])
    quality.insert(0, "estimator", list(vectors))
    quality["predicted"] = [limit.linear, limit.spectral, limit.combined, limit.bayes, final]
    quality["sign_probability"] = [np.nan, np.nan, *[fit.sign_probability] * 2, refined.sign_probability]
    quality["converged"] = [True, *[fit.converged] * 3, refined.converged]
    quality["message"] = ["", *[fit.message] * 3, refined.message]
    if x is not None:
        quality["overlap"] = [scoring.score(vector, x, limit) for vector in vectors.values()]
    return quality


def _vectors(fit: Estimates, refined: BayesFit) -> dict[str, Array]:
    return {name: getattr(fit, name) for name in OF_THEOREM_1} | {"gamp": refined.x}


def quality_figure(quality: pd.DataFrame, up_to_sign: bool, heading: str) -> Figure:
    looks = [LOOKS[name] for name in quality.estimator]
    labels = [
        look.label + " (FAILED)" * (not fine) for look, fine in zip(looks, quality.converged, strict=True)
    ]
    colours = [look.colour for look in looks]

    figure, ax = plt.subplots(figsize=(5.5, 2.8))
    ax.barh(
        labels,
        quality.measured,
        xerr=quality.error,
        color=colours,
        alpha=0.45,
        label="measured from the data",
    )
    ax.plot(quality.predicted, labels, "|", color=INK, markersize=16, label="predicted by the model")
    if "overlap" in quality:
        ax.plot(quality.overlap, labels, "o", color=RED, label="true")
    ax.set(xlabel=OVERLAP + ", up to sign" * up_to_sign, xlim=(0, 1.02))
    ax.invert_yaxis()
    layout.finish(figure, heading)
    return figure


def learnt_quality(fit: LearntFit, A: Any, x: Array | None) -> pd.DataFrame:
    """One row, like those of `table_of_quality`."""
    row = {"estimator": "learn", "measured": fit.measured.value, "error": fit.measured.error}
    row |= {"found": fit.found, "converged": fit.converged, "message": fit.message}
    if x is not None:
        row["overlap"] = abs(np.corrcoef(A @ fit.x, A @ x)[0, 1])
    return pd.DataFrame([row])


def learnt_link(fit: LearntFit) -> pd.DataFrame:
    index = np.linspace(np.nanmin(fit.index), np.nanmax(fit.index), LEVELS.size)
    return pd.DataFrame({"index": index, "mean_y": fit.link(index)})


def draw_link(ax: Axes, fit: LearntFit, y: Array) -> None:
    some = slice(None, None, y.size // MOST_DOTS + 1)
    ax.scatter(fit.index[some], y[some], 4, GREY, alpha=0.5, linewidths=0, label="a row", rasterized=True)
    link = learnt_link(fit)
    ax.plot(link["index"], link.mean_y, "-", color=RED, label="learnt mean of $y$")
    ax.set(xlabel=r"$A\hat x$, as the other rows predict it", ylabel="response $y$")


def clearest(fit: LearntFit) -> pd.DataFrame:
    """The rows of its table whose intervals are furthest from 0 for their width, in their order."""
    table = fit.table()
    clarity = (table.x.abs() / (table.high - table.low)).to_numpy()
    return table.iloc[np.sort(np.argsort(-clarity, kind="stable")[:MOST_NAMES])]


def learnt_figure(fit: LearntFit, A: Any, y: Array) -> Figure:
    """The link over the data, and the clearest coefficients, each times the deviation of its column."""
    figure, (left, right) = layout.panels(2, height=3.2)
    draw_link(left, fit, y)

    shown = clearest(fit)
    entries = np.asarray(A.toarray() if hasattr(A, "toarray") else A)[np.isfinite(fit.index)]
    deviations = pd.Series(entries.std(axis=0), fit.table().index)[shown.index]
    shown, places = shown.mul(deviations, axis=0), np.arange(len(shown))
    right.hlines(places, shown.low, shown.high, color=SKY, linewidth=2.5, label="95% interval")
    right.plot(shown.x, places, "o", color=INK, label="coefficient")
    right.axvline(0, color=GREY, linewidth=0.6)
    right.set_yticks(
        places, [str(name)[:NAME_LENGTH] for name in shown.index], fontsize="small", parse_math=False
    )
    right.set(xlabel="coefficient times the deviation of its column", ylim=(len(shown), -1))
    right.set_title(f"the clearest {len(shown)} of {fit.x.size} columns" * (len(shown) < fit.x.size))

    verdict = f"measured overlap {fit.measured}" if fit.found else "NOTHING FOUND"
    layout.finish(
        figure,
        f"$n$ = {y.size:,},  $d$ = {fit.x.size:,},  {verdict}" + ",  NOT SETTLED" * (not fit.converged),
    )
    return figure
