"""Numbers and arrays as users bring them, made clean or refused with the cause."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Function = Callable[[Array], Array]


def number(name: str, value: Any) -> float:
    """One finite real number."""
    array = np.asarray(value)
    if array.ndim or array.dtype.kind not in "iuf" or not np.isfinite(array):
        raise ValueError(f"{name} must be one finite real number, not {value!r}")
    return float(array)


def positive(name: str, value: Any) -> float:
    """One number above zero."""
    if number(name, value) <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return float(value)


def count(name: str, value: Any) -> int:
    """A whole number above zero; 1e5 is one."""
    if positive(name, value) % 1:
        raise ValueError(f"{name} must be a whole number, not {value}")
    return int(value)


def real(name: str, values: Any) -> Array:
    """An array of real numbers, not copied if it is one already."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries: drop those rows, or fill them")
    try:
        array = np.asarray(values.toarray() if sparse.issparse(values) else values)
        if array.dtype == object:
            array = array.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a full array of real numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype.name}")
    return array


def vector(name: str, values: Any, rows: int | None = None) -> Array:
    """A finite float64 copy of a list, row or column; with one entry for each of A's `rows`, if given."""
    array = real(name, values)
    if sum(length != 1 for length in array.shape) > 1 or array.size == 0:
        raise ValueError(f"{name} must be one row or one column of numbers, but has shape {array.shape}")
    array = array.astype(float).ravel()
    if rows is not None and array.size != rows:
        raise ValueError(
            f"{name} has {array.size} entries but A has {rows} rows. A is n x d, with one row "
            "for each measurement: is it transposed?"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} has NaN or infinity at index {np.argmin(np.isfinite(array))}")
    return array


def generator(seed: Any) -> np.random.Generator:
    """A Generator that can spawn, from a seed, a Generator or a RandomState."""
    legacy = isinstance(seed, np.random.RandomState)
    return np.random.default_rng(seed.randint(2**31, size=4) if legacy else seed)


def require_elementwise(name: str, function: Callable, *points: Array) -> None:
    """Refuse a function whose value at one point depends on the others. Integrals over it would be wrong."""
    whole, third = function(*points), len(points[0]) // 3 + 1
    for part in slice(third), slice(-third, None):
        if not np.allclose(function(*(each[part] for each in points)), whole[part], 1e-6, 1e-300, True):
            raise ValueError(
                f"{name} must act entry by entry, and not at random. Replace a statistic of the "
                "whole array, such as its mean or a quantile, by a number"
            )
