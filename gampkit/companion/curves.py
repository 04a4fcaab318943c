"""The theory behind the notebooks' figures, with no trial. Each function gives a tidy table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..model.additive import LinkChannel
from ..model.channel import Channel
from ..numerics.inputs import Array
from ..theory.power_method import StateOfV
from ..theory.prediction import Prediction
from ..theory.public import PowerMethod, predict, spectral_threshold
from ..theory.spectral import Z

CURVE_POINTS = 150  # enough for a line to look smooth at a threshold
PHASE_DELTAS, PHASE_NOISES = 70, 31  # enough for smooth contours


def fine_grid(deltas: Iterable[float], points: int = CURVE_POINTS) -> Array:
    """Shape (points,): over the range of the deltas, or around the only one."""
    low, high = min(deltas), max(deltas)
    return np.linspace(low, high, points) if low < high else np.linspace(low / 2, 1.5 * low, points)


def gain_percent(combined: Any, better: Any) -> Any:
    """How much more overlap the combination has than the better of its parts; none if that has none."""
    return 100 * (combined - better) / np.where(better == 0, np.inf, better)


def peak_of_gain(channel: Channel, deltas: Iterable[float]) -> float:
    """The delta in this range at which combining gains the most."""
    limits = [predict(channel, delta, floor="auto") for delta in fine_grid(deltas)]
    return max(limits, key=_gain).delta


def phase_diagram(link: Any, deltas: Iterable[float], noise_stds: Iterable[float]) -> pd.DataFrame:
    """The overlaps, the gain and the spectral threshold, on a grid over the ranges of delta and the noise."""
    low, high = fine_grid(deltas, 2)
    rows = []
    for noise_std in np.unique(fine_grid(noise_stds, PHASE_NOISES)):
        channel = LinkChannel(link, noise_std)
        threshold = spectral_threshold(channel)
        for delta in np.geomspace(low, high, PHASE_DELTAS):
            limit = predict(channel, delta)
            rows.append((noise_std, delta, limit.linear, limit.spectral, _gain(limit), threshold))
    return pd.DataFrame(
        rows, columns=["noise_std", "delta", "linear", "spectral", "gain_percent", "threshold"]
    )


def psi_and_phi(limit: Prediction, lambdas: Array) -> pd.DataFrame:
    """The two functions of `theory/spectral.py`, at each lambda above the supremum of T_s."""
    law = limit.preprocessing.law
    psi = [lam * (1 / limit.delta + law.E(Z(law.z_s, lam))) for lam in lambdas]
    phi = [lam * law.E(Z(law.z_s, lam) * law.m2) for lam in lambdas]
    return pd.DataFrame({"delta": limit.delta, "lam": lambdas, "psi": psi, "phi": phi})


def next_overlap(method: PowerMethod, r: float) -> float:
    """(73) as a map of the one number r = mu/beta."""
    state = method.next_state(StateOfV(mu=r, sigma2=1 - r**2))
    return state.mu / state.beta


def overlap_paths(method: PowerMethod, starts: Sequence[float], steps: int) -> pd.DataFrame:
    """The `overlap` mu/beta at each step `t`, from each `start`."""
    rows = []
    for start in starts:
        r = start
        for t in range(1, steps + 1):
            rows.append((start, t, r))
            r = next_overlap(method, r)
    return pd.DataFrame(rows, columns=["start", "t", "overlap"])


def _gain(limit: Prediction) -> float:
    return float(gain_percent(limit.combined, max(limit.linear, limit.spectral)))
