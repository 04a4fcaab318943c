"""The one style of the figures, and the marks that they share: lines for theory, dots for trials."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..algorithms.combination import plan
from ..model.channels import Channel
from .sweep import predicted_overlap, prediction_options

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, RED, GREY = [
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#777777",
]
INK = "C0"  # black in our style, and still visible in a dark one
DELTA, OVERLAP = r"samples per unknown $\delta = n/d$", "overlap (cosine with $x$)"
LOOKS: dict[str, tuple] = {  # label, colour, marker, line
    "linear": ("linear", BLUE, "o", "--"),
    "spectral": ("spectral", ORANGE, "s", "-."),
    "combined": ("combined", GREEN, "^", "-"),
    "bayes": ("Bayes combination", PINK, "D", ":"),
    "joint": ("jointly tuned", RED, "v", (0, (5, 1, 1, 1, 1, 1))),
    "gamp": ("GAMP, combined start", INK, "P", "-"),
    "gamp_linear": ("GAMP, linear start", SKY, "x", (0, (2, 2))),
    "gamp_spectral": ("GAMP, spectral start", GREY, "+", (0, (1, 3))),
}
STYLE = {
    "figure.constrained_layout.use": True,
    "figure.figsize": (7, 2.8),
    "figure.dpi": 130,
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=["black", RED, SKY, GREY], linestyle=["-", "--", "-.", ":"]),
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
}


def line(ax: Axes, x: Any, y: Any, estimator: str, **options: Any) -> None:
    """A prediction, in the estimator's own colour and dashes."""
    label, colour, _, dashes = LOOKS[estimator]
    ax.plot(x, y, **{"color": colour, "linestyle": dashes, "label": label} | options)


def dots(ax: Axes, table: pd.DataFrame, x: str, y: str, estimator: str = "", **options: Any) -> None:
    """The mean of the trials at each x, with its standard error."""
    groups = table.groupby(x)[y]
    _, colour, marker, _ = LOOKS.get(estimator, ("", INK, "o", ""))
    looks = {
        "color": colour,
        "marker": marker,
        "linestyle": "none",
        "elinewidth": 0.8,
        "capsize": 1.5,
    } | options
    ax.errorbar(groups.mean().index, groups.mean(), groups.sem(), **looks)


def grid(deltas: Iterable[float], points: int = 150) -> np.ndarray:
    """A fine grid over the range of the deltas, or around the only one."""
    low, high = min(deltas), max(deltas)
    return np.linspace(low, high, points) if low < high else np.linspace(low / 2, 1.5 * low, points)


def curves(
    channel: Channel, deltas: Iterable[float], estimators: Iterable[str], **options: Any
) -> pd.DataFrame:
    """What `sweep` with these options predicts, on a fine grid over the range of the deltas."""
    rows = [
        (delta, name, predicted_overlap(name, plan(channel, delta, **prediction_options(name, options))))
        for name in estimators
        for delta in grid(deltas)
    ]
    return pd.DataFrame(rows, columns=["delta", "estimator", "predicted"])


def overlaps(ax: Axes, theory: pd.DataFrame, trials: pd.DataFrame) -> None:
    """Overlap against delta: `curves` as lines, and `sweep` as dots."""
    for name, rows in theory.groupby("estimator", sort=False):
        line(ax, rows.delta, rows.predicted, str(name), label=None)
        dots(ax, trials[trials.estimator == name], "delta", "overlap", str(name))
        line(ax, [], [], str(name), marker=LOOKS[str(name)][2])
    ax.set(xlabel=DELTA, ylabel=OVERLAP)


def legend(figure: Figure, columns: int = 4) -> None:
    """One legend under all the panels."""
    entries: dict = {}
    for ax in figure.axes:
        entries |= {label: handle for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)


def ladder(ax: Axes, rows: pd.DataFrame) -> None:
    """Some checks against d: their pooled error in one trial, and the judged mean nearest to failing."""
    rows = rows.assign(square=rows.rms_error**2, error=(rows.measured - rows.predicted).abs())
    groups = rows.groupby("d")
    rms = groups.square.mean() ** 0.5
    ax.errorbar(
        rms.index, rms, rms / np.sqrt(2 * groups.trials.max()), marker="o", label="error of one trial (rms)"
    )
    ax.plot(
        rms.index,
        2.5 * rms.iloc[0] * (rms.index[0] / rms.index) ** 0.5,
        ":",
        color=GREY,
        label=r"slope of $1/\sqrt{d}$",
    )
    judged = rows.dropna(subset="passed")
    worst = judged.loc[(judged.error / judged.tolerance).fillna(np.inf).groupby(judged.d).idxmax()]
    ax.plot(worst.d, worst.error, "x", color=BLUE, markersize=5, label="tightest check: error of the mean")
    ax.plot(worst.d, worst.tolerance, "_", color=RED, markersize=10, label="its tolerance")
    ax.set(xscale="log", yscale="log")
    ax.minorticks_off()
