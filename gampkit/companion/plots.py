"""Lines for theory and dots for trials: the plot of a sweep, and the marks that the notebooks share."""

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np

from .estimators import looks_for
from .style import COLUMN_WIDTH, DELTA, INK, LEGEND_SIZE, OVERLAP, STYLE, TEXT_SIZE, Look

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

PLAIN = Look("", INK)
NOT_CONVERGED = "not all converged"
PANEL_HEIGHT = 2.3  # inches, with the labels of its axes
LEGEND_LINE = 1.5 * LEGEND_SIZE / 72  # inches
LEGEND_GAP = 30  # points between the axes and a legend below, for the ticks and the label
LABEL_LENGTH = 20  # characters that fit in half of a column, beside a key
SLOT = 0.35  # at one delta each estimator has a slot, and its limit reaches this far to either side


def plot(table: "pd.DataFrame", ax: "Axes | None" = None) -> "Axes":
    """Draw a sweep: a line for each limit, and a dot with its standard error for the mean of the trials.

    A ring marks a dot among whose trials some did not converge. A sweep at one delta is drawn with the
    estimators side by side. For smooth lines, add a sweep on a fine grid with `trials=0`.

    Parameters
    ----------
    table : pandas.DataFrame
        From `sweep`, or several sweeps of one model and one d, joined by `pandas.concat`.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure that fits one column of a two-column paper.

    Returns
    -------
    matplotlib Axes
        Save it with `ax.figure.savefig("overlaps.pdf")`.

    Examples
    --------
    >>> import pandas as pd
    >>> channel = gk.LinkChannel("max(g, -0.4*g)", noise_std=0.2)
    >>> trials = gk.sweep(channel, [2, 3, 4], d=300, trials=3)
    >>> theory = gk.sweep(channel, np.linspace(0.1, 4, 100), trials=0)
    >>> ax = gk.plot(pd.concat([trials, theory]))
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['linear', 'spectral', 'combined', 'Bayes combination']
    """
    import matplotlib.pyplot as plt

    _require_one_sweep(table)
    if ax is not None:
        keys = _draw_sweep(ax, table)
        ax.legend(keys, [key.get_label() for key in keys])
        return ax
    with plt.rc_context(STYLE):
        ax = plt.subplots()[1]
        _fit_column(ax, _draw_sweep(ax, table))
    return ax


def _require_one_sweep(table: "pd.DataFrame") -> None:
    needed = ["delta", "estimator", "overlap", "predicted"]
    if not set(needed) <= set(getattr(table, "columns", [])) or table.empty:
        raise ValueError(
            f"plot takes the table that sweep gives, with rows and the columns {', '.join(needed)}"
        )
    trials = table.dropna(subset="overlap")
    if "d" in table and trials.d.nunique() > 1:
        raise ValueError("the table has trials at several d, which one dot would mix: plot each d by itself")
    for rows in trials, table[table.overlap.isna()]:
        if rows.groupby(["estimator", "delta"]).predicted.nunique().max() > 1:
            raise ValueError(
                "the table has several limits at one delta, so several models: plot each by itself"
            )


def _draw_sweep(ax: "Axes", table: "pd.DataFrame") -> list:
    """Draw every estimator, and give the keys for a legend."""
    names = list(table.estimator.unique())
    looks = looks_for(names)
    one_delta = table.delta.nunique() == 1
    table = table.assign(at=table.estimator.map(names.index) if one_delta else table.delta)
    keys = []
    for name in names:
        rows, look = table[table.estimator == name], looks[name]
        limits = rows.dropna(subset="predicted").groupby("at").predicted.first()
        trials = rows.dropna(subset="overlap")
        if len(limits) == 1 and one_delta:
            line(ax, limits.index[0] + np.array([-SLOT, SLOT]), limits.repeat(2), look, label=None)
        elif len(limits):
            line(ax, limits.index, limits, look, label=None, marker="_" if len(limits) == 1 else "")
        if len(trials):
            dots(ax, trials, "at", "overlap", look)
        marker, dashes = look.marker if len(trials) else "", look.dashes if len(limits) else "none"
        keys.append(line(ax, [], [], look, marker=marker, linestyle=dashes))

    ax.set(xlabel=DELTA, ylabel=OVERLAP)
    if one_delta:
        ax.set(
            xlabel=f"estimator, at $\\delta$ = {table.delta.iloc[0]:g}",
            xticks=[],
            xlim=(-0.5, len(names) - 0.5),
        )
    return keys + _ring_unconverged(ax, table.dropna(subset="overlap"))


def _ring_unconverged(ax: "Axes", trials: "pd.DataFrame") -> list:
    if "converged" not in trials or trials.converged.all():
        return []
    means = trials.groupby(["estimator", "at"]).agg({"overlap": "mean", "converged": "all"}).reset_index()
    short = means[~means.converged.astype(bool)]
    ring: dict[str, Any] = {
        "color": _colour(PLAIN),
        "markerfacecolor": "none",
        "markersize": 8,
        "markeredgewidth": 0.7,
    }
    return ax.plot(short["at"], short.overlap, marker="o", linestyle="none", label=NOT_CONVERGED, **ring)


def _fit_column(ax: "Axes", keys: list) -> None:
    """Put the legend below the axes in two columns, and make the figure as tall as that needs."""
    from matplotlib.transforms import offset_copy

    labels = [textwrap.fill(key.get_label(), LABEL_LENGTH) for key in keys]
    lines = [1 + label.count("\n") for label in labels]
    rows = (len(labels) + 1) // 2
    figure: Any = ax.figure
    figure.set_size_inches(
        COLUMN_WIDTH, PANEL_HEIGHT + LEGEND_LINE * max(sum(lines[:rows]), sum(lines[rows:]))
    )
    ax.tick_params(labelsize=TEXT_SIZE)
    below = offset_copy(ax.transAxes, figure, y=-LEGEND_GAP, units="points")
    spacing = {"columnspacing": 0.8, "handletextpad": 0.4, "borderpad": 0, "borderaxespad": 0}
    ax.legend(
        keys, labels, loc="upper right", bbox_to_anchor=(1, 0), bbox_transform=below, ncols=2, **spacing
    )


def line(ax: "Axes", x: Any, y: Any, look: Look, **options: Any) -> Any:
    """A prediction."""
    return ax.plot(x, y, **{"color": _colour(look), "linestyle": look.dashes, "label": look.label} | options)[
        0
    ]


def dots(ax: "Axes", table: "pd.DataFrame", x: str, y: str, look: Look = PLAIN, **options: Any) -> None:
    """The mean of the trials' column y at each value of their column x, with its standard error."""
    groups = table.groupby(x)[y]
    marks: dict[str, Any] = {
        "color": _colour(look),
        "marker": look.marker,
        "linestyle": "none",
        "elinewidth": 0.8,
        "capsize": 1.5,
    }
    ax.errorbar(groups.mean().index, groups.mean(), groups.sem(), **marks | options)


def _colour(look: Look) -> str:
    """INK is the colour of the text, which matplotlib's own style does not have first in its cycle."""
    import matplotlib

    return matplotlib.rcParams["text.color"] if look.colour == INK else look.colour
