"""A user's table of numbers, with the names of its columns if it has any."""

from typing import Any

import numpy as np

from ...numerics.inputs import Array, real


def names_of(A: Any) -> list | None:
    return list(A.columns) if hasattr(A, "columns") else None


def name_of(column: int, names: list | None) -> str:
    return repr(names[column]) if names else str(column)


def read_table(A: Any) -> Array:
    """Finite numbers, shape (n, d)."""
    if hasattr(A, "matvec"):
        raise ValueError("learn needs the entries of A, and an operator has none: pass an array")
    names = names_of(A)
    if hasattr(A, "select_dtypes"):
        words = A.select_dtypes(exclude=["number", "bool"]).columns
        for name in words:
            real(f"column {name!r} of A", A[name])
        A = A.astype(float)
    table = real("A", A).astype(float, copy=False)
    if table.ndim != 2 or not table.size:
        raise ValueError(f"A must be an n x d matrix, but has shape {table.shape}")
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        raise ValueError(
            f"A has NaN or infinity in row {row}, counted from 0, and column "
            f"{name_of(column, names)}: drop such rows, or fill them"
        )
    return table


def read_columns(A: Any, names: list | None, d: int) -> Array:
    """New rows, shape (k, d), of a table that had these columns. One row may come as a vector."""
    if hasattr(A, "to_frame") and not A.index.equals(A.reset_index(drop=True).index):
        A = A.to_frame().T
    if names and (given := names_of(A)) and given != names:
        if missing := [name for name in names if name not in given]:
            raise ValueError(f"A has no column {missing[0]!r}, which the fit has")
        A = A[names]
    table = read_table(np.atleast_2d(A) if np.ndim(A) == 1 else A)
    if table.shape[1] != d:
        raise ValueError(f"A has {table.shape[1]} columns, but the fit has {d}")
    return table
