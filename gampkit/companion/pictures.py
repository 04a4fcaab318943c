"""The drawings that one notebook each needs, beyond lines and dots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from scipy import ndimage, stats

from ..theory.combination import noise_covariance
from ..theory.prediction import Prediction
from .style import DELTA, GREEN, INK, RED, SKY

SMALLEST_NAMED = 0.08  # the share of a phase diagram that a region needs for its name to fit
CONTOUR_HEIGHTS = np.array([0.02, 0.1, 0.3, 0.7])  # of the density's peak
PLANE = np.linspace(-3.5, 3.5, 141)  # entries have mean square 1


def shade_gain(ax: Axes, table: pd.DataFrame) -> None:
    """Fill between the limit of the combination and that of the better part, from a sweep's table."""
    limits = table.pivot_table("predicted", "delta", "estimator")
    better = limits[["linear", "spectral"]].max(axis=1)
    ax.fill_between(limits.index, better, limits.combined, color=GREEN, alpha=0.25, linewidth=0, label="gain")


def phase_diagram(ax: Axes, table: pd.DataFrame, levels: Any) -> Any:
    """From `curves.phase_diagram`: the gain in colour, and the regions with their borders."""
    grid = table.pivot(index="noise_std", columns="delta")
    deltas, noises = grid.linear.columns, grid.index
    colours = ax.contourf(deltas, noises, grid.gain_percent.clip(lower=0), levels, cmap="Greens", alpha=0.75)
    lead = grid.spectral - grid.linear
    if lead.max(axis=None) > 0 > lead.min(axis=None):
        ax.contour(deltas, noises, lead, [0], colors=INK, linestyles="-", linewidths=1)
    ax.plot([], [], "-", color=INK, label=r"equal overlaps, $\rho_L = \rho_s$")
    ax.plot(grid.threshold.iloc[:, 0], noises, "--", color=RED, label="spectral threshold")

    regions = {
        "linear\nalone": (grid.spectral == 0) & (grid.linear > 0),
        "linear\nwins": (grid.spectral > 0) & (lead < 0),
        "spectral\nwins": lead > 0,
    }
    for name, inside in regions.items():
        if inside.mean(axis=None) > SMALLEST_NAMED:
            depth = ndimage.distance_transform_edt(np.pad(inside, 1), 1 / np.array(inside.shape))[1:-1, 1:-1]
            row, column = np.unravel_index(depth.argmax(), depth.shape)
            ax.text(deltas[column], noises[row], name, ha="center", va="center", fontsize="small")
    ax.set(
        xscale="log", xlim=(deltas[0], deltas[-1]), xlabel=DELTA, ylabel=r"deviation of the noise $\sigma$"
    )
    ax.xaxis.set(
        major_locator=LogLocator(2),
        major_formatter=StrMethodFormatter("{x:g}"),
        minor_formatter=NullFormatter(),
    )
    return colours


def joint_law(ax: Axes, rows: pd.DataFrame, limit: Prediction) -> None:
    """The entries `linear` and `spectral`, by the sign of `x`, over the contours of Theorem 1's density."""
    for chosen, colour, marker, label in (
        (rows.x > 0, RED, "x", "$x_i > 0$"),
        (rows.x <= 0, SKY, "o", r"$x_i \leq 0$"),
    ):
        entries = rows[chosen]
        ax.scatter(
            entries.linear,
            entries.spectral,
            3,
            colour,
            marker=marker,
            linewidths=0.4,
            label=label,
            rasterized=True,
        )
    ax.set(xlabel=r"linear estimate $\hat x^L_i$", ylabel=r"spectral estimate $\hat x^s_i$")
    if not all(limit.exists):  # an estimator that is missing is a zero vector, and has no density
        return
    rho = np.array([limit.linear, limit.spectral])
    noise = noise_covariance(limit.linear, limit.spectral, limit.q)
    points = np.stack(np.meshgrid(PLANE, PLANE), axis=-1)
    parts = zip(limit.prior.weights, limit.prior.means, limit.prior.variances, strict=True)
    density = sum(
        w * stats.multivariate_normal(m * rho, noise + v * np.outer(rho, rho)).pdf(points)
        for w, m, v in parts
    )
    ax.contour(PLANE, PLANE, density, np.max(density) * CONTOUR_HEIGHTS, colors=INK, linewidths=0.7)


def cobweb(ax: Axes, path: pd.Series, **options: Any) -> None:
    """The steps of a map of one number: up to its graph, and across to the diagonal."""
    corners = np.repeat(path.to_numpy(), 2)
    ax.plot(corners[:-1], corners[1:], linestyle="-", linewidth=0.8, **options)
