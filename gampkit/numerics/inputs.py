"""Numbers and arrays as users bring them, made clean or refused with the cause."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]
Function = Callable[[Array], Array]

TINY = 1e-300  # stands in for 0 under a division or a logarithm
FLOAT32_SLACK = 1e-7  # relative: a user's numbers may have been stored in float32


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


def count(name: str, value: Any, least: int = 1) -> int:
    """A whole number; 1e5 is one."""
    if number(name, value) % 1:
        raise ValueError(f"{name} must be a whole number, not {value}")
    if value < least:
        raise ValueError(f"{name} must be {'positive' if least else '0 or more'}, not {value}")
    return int(value)


def real(name: str, values: Any) -> Array:
    """An array of real numbers, of any shape. It is not copied if it is one already."""
    array = numbers(name, values)
    if array.dtype.kind == "c":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype.name}")
    return array


def numbers(name: str, values: Any) -> Array:
    """The same, but they may be complex."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries: drop those rows, or fill them")
    try:
        array = np.asarray(values.toarray() if sparse.issparse(values) else values)
        if array.dtype == object:
            array = array.astype(complex if any(map(np.iscomplexobj, array.flat)) else float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a full array of numbers: {error}") from None
    if array.dtype.kind not in "biufc":
        raise ValueError(f"{name} must hold numbers, not {array.dtype.name}")
    return array


def widest(dtype: np.dtype) -> type:
    """The type in which results are kept."""
    return complex if dtype.kind == "c" else float


def vector(name: str, values: Any, rows: int | None = None, read: Callable = real) -> Array:
    """A finite copy of a list, row or column in double precision, with shape (rows,) if A's are given."""
    array = read(name, values)
    long_axes = sum(length != 1 for length in array.shape)
    if long_axes > 1 or array.size == 0:
        raise ValueError(f"{name} must be one row or one column of numbers, but has shape {array.shape}")
    array = array.astype(widest(array.dtype)).ravel()
    if rows is not None and array.size != rows:
        raise ValueError(
            f"{name} has {array.size} entries but A has {rows} rows. A is n x d, with one row "
            "for each measurement: is it transposed?"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"{name} has NaN or infinity at index {np.argmin(np.isfinite(array))}")
    return array
