"""A table as measured, made into a design of the theory: centred and scaled, or whitened.

For Gaussian rows of any covariance, the Q of A = Q R is exactly an orthogonal design.
"""

from collections.abc import Callable
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from ...model.design import Design
from ...model.recognised import Recognised
from ...numerics.inputs import TINY, Array
from ...numerics.seeds import fixed_rng
from .rows import first_of_each, has_wild_cell, is_near_copy

CONSTANT = 1e-14  # a column that varies by less than this share of its size shows only rounding
DEPENDENT = 1e-6  # so does one with less than this share outside the others' span, once stored in float32
FAR, FAR_CHANCE, FAR_SKEW = 2, 8, 20  # times the median size; over sqrt(d); over d. Gaussian rows stay below
MOST_FAR = 0.2  # of the rows: more are no outliers, but the law of the rows


class Frame(NamedTuple):
    """The `rows` and `columns` of A that are used, as a `design` = (A - centre)/scale R^-1."""

    rows: Array
    columns: Array
    centre: Array
    scale: Array
    design: Recognised
    R: Array | None  # None if the columns are only scaled
    sizes: Array  # of each row, beside the others
    degrees: float  # of the chi-square that the sizes of Gaussian rows follow
    constant: Array  # the columns that are left out as such
    copies: Array = np.zeros(0, int)  # the rows that are left out as nearly copies of others

    def coefficients(self, x: Array) -> Array:
        """For the used columns in their own units, from those of the design: shape (d,), or (d, k)."""
        return ((x if self.R is None else solve_triangular(self.R, x, check_finite=False)).T / self.scale).T

    def remake(self, A: Array, rows: Array) -> "Frame":
        """A frame of this kind, on other rows."""
        can_whiten = self.R is not None and rows.size > self.columns.size + 1
        return _whitened(A, rows) if can_whiten else _scaled(A, rows)

    @property
    def entries(self) -> Array:
        return self.design.given._A

    @property
    def dispersion(self) -> float:
        chance = 1 + FAR_CHANCE * sqrt((2 + 12 / self.degrees) / self.sizes.size)
        return float(self.sizes.var() / self.sizes.mean() ** 2 - 2 / self.degrees * chance)

    @property
    def near_copies(self) -> Array:
        """Whether each row is one. With few spare rows, the cosine is that of the parts outside A's span."""
        entries = self.entries
        n, d = entries.shape
        squares = np.einsum("ij,ij->i", entries, entries)
        if self.R is None or n > 2 * d:
            return is_near_copy(entries, np.sqrt(squares) + TINY, d)
        return is_near_copy(entries, np.sqrt(np.abs((n - 1) / d - squares)) + TINY, n - d - 1)

    @property
    def far(self) -> Array:
        """Whether each row lies far out."""
        bound = FAR + FAR_CHANCE / sqrt(self.degrees) + FAR_SKEW / self.degrees
        return self.sizes > bound * np.median(self.sizes)


class Table:
    """The distinct rows of A, shape (n, d), in each frame."""

    def __init__(self, A: Array) -> None:
        self.A = A
        self.distinct = first_of_each(A)

    @cached_property
    def scaled(self) -> Frame:
        return self._cleaned(_scaled)

    @cached_property
    def whitened(self) -> Frame:
        return self._cleaned(_whitened)

    def _cleaned(self, make: Callable[[Array, Array], Frame]) -> Frame:
        tame = self.distinct[~has_wild_cell(self.A)[self.distinct]]
        frame = self._without_far_rows(make, tame if self._leaves_most(tame.size) else self.distinct)
        if frame.far.any() or not (is_copy := frame.near_copies).any():
            return frame
        rows = frame.rows[~is_copy]
        make = make if rows.size > frame.columns.size + 1 else _scaled
        return self._without_far_rows(make, rows)._replace(copies=frame.rows[is_copy])

    def _without_far_rows(self, make: Callable[[Array, Array], Frame], rows: Array) -> Frame:
        """One far row can hide another. If too many go, the last frame still has some."""
        frame = make(self.A, rows)
        while frame.far.any() and (~frame.far).sum() >= (1 - MOST_FAR) * rows.size:
            frame = make(self.A, frame.rows[~frame.far])
        return frame

    def _leaves_most(self, rows: int) -> bool:
        return rows >= (1 - MOST_FAR) * self.distinct.size


class _Standard(NamedTuple):
    """Columns with mean 0 and norm 1."""

    entries: Array
    columns: Array
    centre: Array
    scale: Array
    constant: Array

    def keep(self, which: Array) -> "_Standard":
        if which.size < 2:
            raise ValueError(
                "A needs two columns that vary and differ: with fewer, there is no direction to find"
            )
        if which.size == self.columns.size:
            return self
        return _Standard(
            self.entries[:, which], self.columns[which], self.centre[which], self.scale[which], self.constant
        )


def _standard(A: Array, rows: Array) -> _Standard:
    entries = A[rows]
    low, high = entries.min(axis=0), entries.max(axis=0)
    varies = high - low > CONSTANT * np.maximum(high, -low)
    centre, span = entries.mean(axis=0), np.where(varies, high - low, 1)
    entries -= centre
    entries /= span  # so that no square overflows
    norms = np.sqrt(np.einsum("ij,ij->j", entries, entries)) + ~varies
    entries /= norms
    whole = _Standard(entries, np.arange(A.shape[1]), centre, span * norms, np.flatnonzero(~varies))
    return whole.keep(np.flatnonzero(varies))


def _scaled(A: Array, rows: Array) -> Frame:
    standard = _standard(A, rows)
    probe = fixed_rng("column probes").standard_normal((2, rows.size))
    prints = np.abs(probe @ standard.entries)
    order = np.argsort(prints[0], kind="stable")
    new = np.r_[True, np.abs(np.diff(prints[:, order])).max(axis=0) > DEPENDENT]
    firsts = np.sort(np.minimum.reduceat(order, np.flatnonzero(new)))  # of each set of equal columns
    entries, columns, centre, scale, constant = standard.keep(firsts)

    root = sqrt(rows.size / columns.size)
    entries *= root
    sizes = np.einsum("ij,ij->i", entries, entries)
    design = Recognised(entries, Design.GAUSSIAN, centred=True)
    return Frame(rows, columns, centre, scale / root, design, None, sizes, columns.size, constant)


def _whitened(A: Array, rows: Array) -> Frame:
    standard = _standard(A, rows)
    Q, R = qr(standard.entries, mode="economic", check_finite=False)
    if (dependent := np.abs(R.diagonal()) < DEPENDENT).any():
        standard = standard.keep(np.flatnonzero(~dependent))
        Q, R = qr(standard.entries, mode="economic", check_finite=False)
    _, columns, centre, scale, constant = standard

    n, d = Q.shape
    leverages = np.einsum("ij,ij->i", Q, Q)
    sizes = leverages / np.maximum(1 - 1 / n - leverages, DEPENDENT)
    Q *= sqrt(n / d)
    design = Recognised(Q, Design.ORTHOGONAL, centred=True)
    degrees = 1 / (1 / d + 1 / max(n - d - 5, 1))
    return Frame(rows, columns, centre, scale / sqrt(n / d), design, R, sizes, degrees, constant)
