"""y in forms that do not depend on its units."""

import numpy as np
from scipy.special import ndtri

from ...numerics.inputs import Array

TAIL, FENCE = 0.02, 0.75  # y is clipped this many spans beyond its quantiles at TAIL: 5 Gaussian deviations


class Response:
    """`rank` is in (0, 1), and ties share theirs. `t` is its normal score. `labels` number the values."""

    def __init__(self, y: Array) -> None:
        self.labels = np.unique(y, return_inverse=True)[1]
        self.values = int(self.labels.max()) + 1
        self.rank = rank_of(self.labels)
        self.t = ndtri(self.rank)

        low, high = np.quantile(y, [TAIL, 1 - TAIL])
        span = (high - low) or np.ptp(y)
        self.plain = standardised((y.clip(low - FENCE * span, high + FENCE * span) - low) / span)


def rank_of(labels: Array) -> Array:
    """For whole numbers that are not negative."""
    counts = np.bincount(labels)
    return ((counts.cumsum() - counts / 2) / labels.size)[labels]


def standardised(values: Array) -> Array:
    return (values - values.mean()) / (values.std() or 1)
