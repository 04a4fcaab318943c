"""Gaussian vectors by Box-Muller, which in float32 is twice as fast as numpy's own method."""

import numpy as np

from .inputs import Array


def normals(length: int, variance: float, dtype: np.dtype, rng: np.random.Generator) -> Array:
    """Shape (length,), real or complex. The radius has 53 random bits, so the tails reach 8.5 deviations."""
    precision = np.finfo(dtype).dtype
    parts = dtype.itemsize // precision.itemsize
    half = (parts * length + 1) // 2
    radius = np.log((1 - rng.random(half)).astype(precision))
    radius *= -2 * variance / parts
    angle = rng.random(half, precision)
    angle *= 2 * np.pi
    pairs = np.empty((2, half), precision)
    np.cos(angle, out=pairs[0])
    np.sin(angle, out=pairs[1])
    pairs *= np.sqrt(radius, out=radius)
    return pairs.ravel().view(dtype)[:length]
