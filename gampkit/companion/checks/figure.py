"""A table of checks as a figure: how each error falls with d, and how near each check came to failing."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import layout
from ..style import BLUE, GREY, INK, ORANGE, PAGE_WIDTH, RED
from .claims import IN_WORDS

COLUMNS = 4
PANEL_HEIGHT, ROW_HEIGHT, AXIS_HEIGHT = 1.45, 0.17, 0.6  # inches
GUIDE_ABOVE = 2.5  # a guide to the slope is drawn this many times above the first point
SMALLEST_SHARE = 1e-9  # of its tolerance: an error of exactly 0 is drawn here
RUNG_LOOKS = (BLUE, "o", -0.15), (ORANGE, "D", 0.15)  # colour, marker and offset, from the top d down


def ladder_figure(table: pd.DataFrame, names: Any = None) -> Figure:
    """Rows of `Ladder.climb`, with a panel for each of their `names`: by default, for each equation."""
    table = table.assign(name=_in_words(table) if names is None else names)
    groups = table.groupby("name", sort=False)
    columns = min(len(groups), COLUMNS)
    rows = ceil(len(groups) / columns)
    heights = rows * PANEL_HEIGHT + AXIS_HEIGHT, len(groups) * ROW_HEIGHT + AXIS_HEIGHT
    figure = plt.figure(figsize=(PAGE_WIDTH, sum(heights) + layout.FOOT_HEIGHT))
    grid = figure.add_gridspec(2, height_ratios=heights)
    upper, lower = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    for index, (name, checks) in enumerate(groups):
        ax = upper.add_subplot(rows, columns, index + 1)
        _errors(ax, checks)
        layout.title(ax, str(name))
    upper.supylabel("error of one trial", fontsize="medium")
    upper.supxlabel("dimension $d$", fontsize="medium")
    _margins(lower.subplots(), table.dropna(subset="passed"))
    layout.finish(figure, columns=3)
    return figure


def exact_figure(table: pd.DataFrame) -> Figure:
    """Rows that involve no chance."""
    table = table.assign(name=_in_words(table))
    figure, ax = plt.subplots(figsize=(PAGE_WIDTH, table.name.nunique() * ROW_HEIGHT + AXIS_HEIGHT))
    ax.plot(
        _share(table).clip(lower=SMALLEST_SHARE), _rows(ax, table), "o", color=BLUE, markerfacecolor="none"
    )
    ax.set(xscale="log", xlabel="error, as a share of its tolerance: a check fails to the right of the line")
    return figure


def _errors(ax: Axes, checks: pd.DataFrame) -> None:
    groups = checks.assign(square=checks.rms_error**2).groupby("d")
    rms = groups.square.mean() ** 0.5
    ax.errorbar(
        rms.index,
        rms,
        rms / np.sqrt(2 * groups.trials.max()),
        color=INK,
        marker="o",
        label="root mean square",
    )
    guide = GUIDE_ABOVE * rms.iloc[0] * (rms.index[0] / rms.index) ** 0.5
    ax.plot(rms.index, guide, ":", color=GREY, label=r"slope of $1/\sqrt{d}$")
    ax.set(xscale="log", yscale="log")
    ax.minorticks_off()


def _margins(ax: Axes, judged: pd.DataFrame) -> None:
    row = _rows(ax, judged)
    for index, d in enumerate(sorted(judged.d.unique(), reverse=True)):
        colour, marker, offset = RUNG_LOOKS[index % len(RUNG_LOOKS)]
        here = judged.d == d
        look: dict[str, Any] = {"color": colour, "markerfacecolor": "none", "markersize": 3}
        ax.plot(_share(judged)[here], row[here] + offset, marker, label=f"a check at $d$ = {d:,.0f}", **look)
    failed = ~judged.passed.astype(bool)  # also by a tolerance that is too wide to mean anything
    if failed.any():
        ax.plot(_share(judged)[failed].fillna(1), row[failed], "X", color=RED, markersize=7, label="FAILED")
    ax.set_xlabel("error of the mean of the trials, as a share of its tolerance")
    ax.set_xlim(left=0)


def _rows(ax: Axes, table: pd.DataFrame) -> pd.Series:
    """Give each name a row, and draw the tolerance. Returns the row of each check."""
    names = list(table.name.unique())
    ax.set_yticks(range(len(names)), names, fontsize="small")
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.axvline(1, color=RED, linestyle="-", label="tolerance")
    return table.name.map(names.index)


def _share(table: pd.DataFrame) -> pd.Series:
    return (table.measured - table.predicted).abs() / table.tolerance


def _in_words(table: pd.DataFrame) -> pd.Series:
    return table.equation.map(IN_WORDS) + ", " + table.equation
