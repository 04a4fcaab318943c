"""Panels, titles and legends that hold any number of links, of any length."""

from math import ceil
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from . import typeset
from .style import LEGEND_SIZE, PAGE_WIDTH

MOST_COLUMNS = 3
NARROW_WIDTH = 5  # inches, for a figure with one panel
FOOT_HEIGHT = 0.6  # inches, for the legend
MARGIN, GAP = 0.55, 0.2  # inches: for the ticks and label on the left, and between two titles


def panels(
    count: int, height: float = 2.4, columns: int = MOST_COLUMNS, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure with this many panels, in rows of this height in inches."""
    rows = ceil(count / columns)
    columns = ceil(count / rows)
    size = PAGE_WIDTH if count > 1 else NARROW_WIDTH, rows * height + FOOT_HEIGHT
    figure, axes = plt.subplots(rows, columns, figsize=size, squeeze=False, **options)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def title(ax: Axes, text: str) -> None:
    figure: Any = ax.figure.figure  # a subfigure's is the whole
    place: Any = ax.get_subplotspec()
    ax.set_title(typeset.wrap(text, (figure.get_figwidth() - MARGIN) / place.get_gridspec().ncols - GAP))


def finish(figure: Figure, heading: str = "", note: str = "", columns: int = 4) -> None:
    """A heading over all the panels; one legend under them, with a note; and no shared y label twice."""
    width = figure.get_figwidth() - 2 * GAP
    if heading:
        figure.suptitle(typeset.wrap(heading, width))
    keys: dict = {}
    for ax in figure.axes:
        keys |= {label: key for key, label in zip(*ax.get_legend_handles_labels(), strict=True)}
        if own := ax.get_legend():
            own.remove()
        place = ax.get_subplotspec()
        if place and not place.is_first_col() and len(ax.get_shared_y_axes().get_siblings(ax)) > 1:
            ax.set_ylabel("")
    if keys:
        words = {"title": typeset.wrap(note, width), "title_fontsize": LEGEND_SIZE}
        figure.legend(list(keys.values()), list(keys), loc="outside lower center", ncols=columns, **words)
