"""The one way in which algorithms see A: products with A and A^T, whatever kind of matrix it is.

For a complex A, A^T stands for the conjugate transpose.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from . import machine
from .inputs import Array, Function, numbers, widest
from .lanczos import Products, Recurrence
from .lazy import LazyOperator
from .seeds import fixed_rng

PROBES = 16  # products that estimate the rows' norms; as one block, they cost about as much as three
COLUMN_PROBES = 7  # enough that no two columns agree on all by chance
SINGLE_RANGE = 1e-6, 1e6  # entries of this size leave float32 room for products and their squares
SAMPLED_ROWS = 4  # enough to see the size of the entries
ONE_THREAD_BLOCK = 2**19  # bytes of rows that stay in one core's cache between A and A^T
THREADED_BLOCK = 2**21  # BLAS shares out only blocks this large
ROUNDED_BLOCK = 2**25  # bytes that are rounded at once where there is no room for a whole copy


class ColumnSketch(NamedTuple):
    sums: Array  # (d,): of each column
    probed: Array  # (d, COLUMN_PROBES): each column's products with fixed random vectors


class Matrix:
    """An n x d sparse matrix, and the base of all. Products are in double precision. A is never changed."""

    lazy = False
    parts = 1  # rows, or columns, that stand for one of the user's

    def __init__(self, A: Any, dtype: np.dtype) -> None:
        self._A, self.dtype = A, dtype
        self.n, self.d = A.shape
        self.delta = self.n / self.d

    def dot(self, v: Array) -> Array:
        """A v: from shape (d,) to shape (n,), or from (d, k) to (n, k)."""
        return self._product(self._A.dot, v)

    def tdot(self, u: Array) -> Array:
        """A^T u: from shape (n,) to shape (d,), or from (n, k) to (d, k)."""
        return self._product(self._A.T.dot, u.conj()).conj()

    def gram(self, weights: Array) -> Function:
        """v -> A^T diag(weights) A v, for weights of shape (n,) and of moderate size."""
        return lambda v: self.tdot(weights * self.dot(v))

    def recurrence(self, weights: Array, start: Array) -> Recurrence:
        """Lanczos's for that product, from a start of shape (d,) and of moderate size."""
        return Products(self.gram(weights), start, self.dtype)

    @property
    def products_left(self) -> float:
        return np.inf

    @property
    def rough(self) -> "Matrix":
        """A form of A that is good to float32's rounding, and as fast as any."""
        return self

    @property
    def row_degrees(self) -> int:
        """How many of a row's coordinates `row_powers` sees."""
        return min(PROBES, self.d)

    @cached_property
    def row_powers(self) -> Array:
        """An estimate of each row's squared norm, shape (n,), from fixed orthonormal probes."""
        gaussian = fixed_rng("row probes").standard_normal((self.d, self.row_degrees))
        probes = gaussian @ np.linalg.inv(np.linalg.cholesky(gaussian.T @ gaussian, upper=True))  # its Q
        return self.d * np.mean(np.abs(nonzero(self.rough.dot(probes))) ** 2, axis=1)

    @cached_property
    def column_sketch(self) -> ColumnSketch:
        probes = fixed_rng("column probes").random((self.n, 1 + COLUMN_PROBES), np.float32) - 0.5
        probes[:, 0] = 1
        products = self.rough.tdot(probes)
        return ColumnSketch(products[:, 0], products[:, 1:])

    def _product(self, times: Function, vector: Array) -> Array:
        with np.errstate(all="ignore"):
            product = numbers("A", times(vector.astype(self.dtype, copy=False)))
        if product.dtype.kind == "c" and self.dtype.kind != "c":
            raise ValueError("the LinearOperator A gives complex products: make it with dtype=complex")
        return _finite(product.astype(widest(self.dtype), copy=False))


class Operator(Matrix):
    """A LinearOperator. It may offer a faster form of itself as `in_single_precision`."""

    def tdot(self, u: Array) -> Array:
        if u.ndim == 2:  # scipy's own loop hides a missing rmatvec
            return np.array([self.tdot(column) for column in u.T]).T
        try:
            return self._product(self._A.rmatvec, u)
        except NotImplementedError:
            raise ValueError("the LinearOperator A needs rmatvec, the product with its transpose") from None

    def gram(self, weights: Array) -> Function:
        if self.dtype.kind != "c":
            return super().gram(weights)
        A, weights = self._A, weights.astype(np.finfo(self.dtype).dtype)  # an image in its own precision
        return lambda v: self.tdot(weights * A.matvec(v.astype(self.dtype, copy=False)))

    @cached_property
    def rough(self) -> Matrix:  # type: ignore[override]
        return as_matrix(self._A.in_single_precision()) if hasattr(self._A, "in_single_precision") else self


class Dense(Matrix):
    """An array, contiguous in either order."""

    def gram(self, weights: Array) -> Function:
        return self._gram_in_one_pass(weights) if self._A.flags.c_contiguous else super().gram(weights)

    def tdot(self, u: Array) -> Array:
        with np.errstate(all="ignore"):  # BLAS is faster this way round
            product = u.T.conj().astype(self.dtype, copy=False) @ self._A
        return _finite(product.T.conj().astype(widest(self.dtype)))

    @property
    def row_degrees(self) -> int:
        return self.d

    @cached_property
    def row_powers(self) -> Array:
        with np.errstate(all="ignore"):
            powers = [np.vecdot(block, block).real for _, block in self.rough._blocks(ROUNDED_BLOCK)]
        return nonzero(_finite(np.concatenate(powers))).astype(float)

    @property
    def rough(self) -> "Dense":
        return self._rounded or self

    @cached_property
    def _rounded(self) -> "Rounded | None":
        smallest, largest = SINGLE_RANGE
        in_range = smallest < np.abs(self._A[:SAMPLED_ROWS]).max() < largest
        return Rounded(self._A) if in_range and self.dtype != _single(self.dtype) else None

    def _blocks(self, size: int) -> Iterator[tuple[slice, Array]]:
        """Some rows at a time, of about `size` bytes, in this matrix's precision."""
        height = size // (self.d * self.dtype.itemsize) + 1
        for first in range(0, self.n, height):
            rows = slice(first, first + height)
            yield rows, np.ascontiguousarray(self._A[rows], self.dtype)

    def _gram_in_one_pass(self, weights: Array) -> Function:
        size = ONE_THREAD_BLOCK if machine.blas_threads() == 1 else THREADED_BLOCK
        weights = weights.astype(np.finfo(self.dtype).dtype)

        def product(v: Array) -> Array:
            v = v.astype(self.dtype, copy=False)
            total = np.zeros(self.d, self.dtype)
            with np.errstate(all="ignore"):
                for rows, block in self._blocks(size):
                    total += (weights[rows] * (block @ v)).conj() @ block
            return _finite(total.conj())

        return product


class Rounded(Dense):
    """A float64 array as float32 holds it, in which products are over twice as fast.

    With no room for a copy, each block is rounded anew when it is needed. That is slower, and gives the same
    bits, so that no result depends on how much memory is free.
    """

    def __init__(self, A: Array) -> None:
        with np.errstate(over="ignore"):
            held = A.astype(_single(A.dtype), order="C") if A.nbytes <= machine.free_memory() else A
        super().__init__(held, _single(A.dtype))

    def gram(self, weights: Array) -> Function:
        return self._gram_in_one_pass(weights)

    def dot(self, v: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.concatenate([self._product(block.dot, v) for _, block in self._blocks(ROUNDED_BLOCK)])

    def tdot(self, u: Array) -> Array:
        with np.errstate(all="ignore"):
            parts = [Dense(block, self.dtype).tdot(u[rows]) for rows, block in self._blocks(ROUNDED_BLOCK)]
        return np.sum(parts, axis=0)


class Lazy(Matrix):
    """A matrix that is drawn as it is asked for. It minds its own scale and its own memory."""

    lazy = True

    def recurrence(self, weights: Array, start: Array) -> Recurrence:
        return self._A.recurrence(weights.astype(np.finfo(self.dtype).dtype), start.astype(self.dtype))

    @property
    def products_left(self) -> float:
        return self._A.products_left

    def tdot(self, u: Array) -> Array:
        return self._product(self._A.H.dot, u)

    def _product(self, times: Function, vector: Array) -> Array:
        return times(vector).astype(widest(self.dtype))


class Scaled(Matrix):
    """Another Matrix, divided by `scale`."""

    def __init__(self, unscaled: Matrix, scale: float) -> None:
        super().__init__(unscaled._A, unscaled.dtype)
        self.unscaled, self.scale, self.lazy = unscaled, scale, unscaled.lazy
        self.n, self.d, self.parts = unscaled.n, unscaled.d, unscaled.parts

    def dot(self, v: Array) -> Array:
        return self.unscaled.dot(v) / self.scale

    def tdot(self, u: Array) -> Array:
        return self.unscaled.tdot(u) / self.scale

    def gram(self, weights: Array) -> Function:
        return self.unscaled.gram(weights / self.scale**2)

    @property
    def products_left(self) -> float:
        return self.unscaled.products_left

    @property
    def rough(self) -> "Scaled":
        return Scaled(self.unscaled.rough, self.scale)


class PlusOuter(Matrix):
    """Another real Matrix, plus the outer product of a `column`, shape (n,), and a `row`, shape (d,)."""

    def __init__(self, plain: Matrix, column: Array, row: Array) -> None:
        super().__init__(plain._A, plain.dtype)
        self.plain, self.column, self.row = plain, column, row

    def dot(self, v: Array) -> Array:
        return self.plain.dot(v) + np.multiply.outer(self.column, self.row @ v)

    def tdot(self, u: Array) -> Array:
        return self.plain.tdot(u) + np.multiply.outer(self.row, self.column @ u)

    def gram(self, weights: Array) -> Function:
        plain, summed, row = self.plain.gram(weights), self.plain.tdot(weights * self.column), self.row
        total = weights @ self.column**2
        return lambda v: plain(v) + summed * (row @ v) + row * (summed @ v + total * (row @ v))

    @property
    def rough(self) -> Matrix:
        rough = self.plain.rough
        return self if rough is self.plain else PlusOuter(rough, self.column, self.row)


def as_matrix(A: Any) -> Matrix:
    """A user's A, which may be anything like an array, a sparse matrix, an operator or a lazy design."""
    if sparse.issparse(A):
        A = A.tocsr()
    elif hasattr(A, "matvec"):
        A = aslinearoperator(A)
    else:
        A = numbers("A", A)
    if len(A.shape) != 2 or 0 in A.shape:
        raise ValueError(f"A must be an n x d matrix, but has shape {A.shape}")

    given = np.dtype(A.dtype)
    dtype = _single(given) if given in (np.float16, _single(given)) else np.dtype(widest(given))
    if isinstance(A, np.ndarray):
        return Dense(A.astype(dtype, copy=not A.flags.forc), dtype)
    if sparse.issparse(A):
        return Matrix(A.astype(dtype, copy=False), dtype)
    return Lazy(A, dtype) if isinstance(A, LazyOperator) else Operator(A, dtype)


def rescaled(x: Array) -> Array:
    """x, of shape (d,), with norm sqrt(d); unless it is zero."""
    return x * (np.sqrt(x.size) / (np.linalg.norm(x) or 1))


def nonzero(product: Array) -> Array:
    """The product with A, unless it shows that A has nothing to give."""
    if not product.any():
        raise ValueError("A is all zero, or its rows cancel under these weights")
    return product


def _single(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.complex64 if dtype.kind == "c" else np.float32)


def _finite(product: Array) -> Array:
    if not np.isfinite(product).all():
        raise ValueError("A has NaN or infinite entries, or entries so large that a product overflows")
    return product
