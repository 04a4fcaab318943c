"""tau, the supremum of a user's T_s over the y that can occur. The theory needs it finite and positive."""

from collections.abc import Iterator

import numpy as np

from ..model.channel import Channel
from ..numerics.inputs import Array, Function
from .tabulate import NO_LANDMARKS, law_of

SCAN, ZOOM = 2**14, 128  # points in the first look at a stretch of y, and in each closer one
LOOKS = 3  # closer looks, each 64 times; a pole keeps growing over as many again
GROWING = 0.05  # a peak that still rises by this share is taken to have no bound


def supremum(t_spectral: Function, channel: Channel, name: str) -> float:
    """Refused if T_s still grows on a closer look at its peak, or further into the tails."""

    def peak(y: Array) -> float:
        return float(np.fmax.reduce(t_spectral(y[np.isfinite(y)]), initial=-np.inf))

    nodes = law_of(channel).y
    looks = np.reshape(list(_looks(t_spectral, channel)), (-1, 2 * LOOKS))
    close = max(peak(nodes), looks[:, :LOOKS].max(initial=-np.inf))
    closer = max(close, looks.max(initial=-np.inf))
    far, further = (max(close, peak(y)) for y in channel.tails(nodes))
    if np.inf in (closer, far, further) or max(closer - close, further - far) > GROWING * abs(far):
        raise ValueError(
            f"t_spectral = {name} is unbounded above on the y of {channel}, so the "
            "theory does not apply. Clip it, as in min(y, 3)"
        )
    if closer <= 0:
        state = "it is never positive" if t_spectral(nodes).any() else "its weights are all zero"
        raise ValueError(f"t_spectral must be positive for some y that can occur, but {state}")
    return max(closer, far, further)


def _looks(t_spectral: Function, channel: Channel) -> Iterator[float]:
    """For each continuous stretch of y, the largest value in each of 2 LOOKS ever closer looks."""
    for stretch in channel.stretches(NO_LANDMARKS):
        if stretch.whole:
            continue
        points = np.unique(np.r_[np.linspace(stretch.breaks[0], stretch.breaks[-1], SCAN), stretch.breaks])
        if stretch.y is np.asarray:  # the table's nodes crowd where y has features
            points = np.union1d(points, law_of(channel).y)
        for _ in range(2 * LOOKS):
            y = stretch.y(points)
            values = np.full(y.size, -np.inf)
            possible = channel.can_give(y)
            values[possible] = np.fmax(t_spectral(y[possible]), -np.inf)
            best = int(np.argmax(values))
            yield values[best]
            points = np.linspace(points[max(best - 1, 0)], points[min(best + 1, y.size - 1)], ZOOM)
