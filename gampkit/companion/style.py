"""The one style of the figures."""

from typing import Any, NamedTuple

# The palette of Okabe and Ito, which colour-blind readers can tell apart.
BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
PINK = "#CC79A7"
SKY = "#56B4E9"
RED = "#D55E00"
GREY = "#777777"
INK = "C0"  # black in our style, and still visible in a dark one

DELTA = r"samples per unknown $\delta = n/d$"
OVERLAP = "overlap (cosine with $x$)"

COLUMN_WIDTH, PAGE_WIDTH = 3.25, 7  # inches: the narrowest column of a two-column paper, and both together
TEXT_SIZE, LEGEND_SIZE = 8.5, 7.5  # points
STYLE: Any = {
    "figure.constrained_layout.use": True,
    "figure.figsize": (PAGE_WIDTH, 2.8),
    "figure.dpi": 130,
    "font.size": TEXT_SIZE,
    "figure.titlesize": TEXT_SIZE,
    "axes.titlesize": TEXT_SIZE,
    "legend.fontsize": LEGEND_SIZE,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={['black', RED, SKY, GREY]}, linestyle={['-', '--', '-.', ':']})",
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # TrueType, which journals ask for
}


class Look(NamedTuple):
    """How one series is drawn, so that it can be told apart in grey too."""

    label: str
    colour: str
    marker: str = "o"
    dashes: Any = "-"


_OWN_COLOURS = "#882255", "#332288", "#999933", "#663300"  # dark, and so apart from the palette
_OWN_MARKERS = "*", "X", "h", "<", ">"  # five against four colours make twenty looks


def own_look(label: str, index: int) -> Look:
    """For the index-th series of a figure that has no look of its own."""
    return Look(label, _OWN_COLOURS[index % len(_OWN_COLOURS)], _OWN_MARKERS[index % len(_OWN_MARKERS)])
