"""An estimate as the first iterate of GAMP, with the memory term that makes state evolution hold."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..model.design import Design
from ..model.inputs import Array
from ..theory.bayes import start_overlap

if TYPE_CHECKING:
    from .combination import Estimates


class Start(NamedTuple):
    """v^1 = rho X + sqrt(1 - rho^2) W, and the g_0 that would have produced it."""

    rho: float
    v: Array
    g: Array


def starting_point(design: Design, fit: "Estimates", name: str) -> Start:
    """The "linear", "spectral" or "combined" start. It is zero where that estimator says nothing."""
    limit, root = fit.prediction, np.sqrt(design.delta)
    rho, v, g = start_overlap(limit, name), np.zeros(design.d), np.zeros(design.n)
    if rho == 0:
        return Start(rho, v, g)
    on_linear, on_spectral = {"linear": (1, 0), "spectral": (0, 1), "combined": limit.weights}[name]
    if on_linear:
        v += on_linear * fit.linear
        g += on_linear * fit.z_l / (root * limit.linear_norm)
    if on_spectral:
        v += on_spectral * fit.spectral
        g += (
            on_spectral * root * fit.z_s * design.rough.dot(fit.spectral) / (design.scale * limit.lambda_star)
        )
    norm = np.sqrt(np.mean(v * v)) or 1
    return Start(rho, v / norm, g / norm)
