"""An estimate against the true x. This is the one place where a sign that no data can show is forgiven."""

import numpy as np

from ..model.simulate import overlap
from ..numerics.inputs import Array
from ..theory.prediction import Prediction


def facing(x: Array, estimate: Array, limit: Prediction) -> Array:
    """x, shape (d,); with the sign or phase nearest to the estimate, if all give the same data."""
    return x * (np.sign(np.vdot(x, estimate)) or 1) if limit.up_to_sign else x


def score(estimate: Array, x: Array, limit: Prediction) -> float:
    """The overlap, which is signed unless x is known only up to sign."""
    return overlap(estimate, facing(x, estimate, limit))


def squared_error(estimate: Array, x: Array, limit: Prediction) -> float:
    """The mean over the entries."""
    return float(np.mean(np.abs(estimate - facing(x, estimate, limit)) ** 2))
