"""The one way in which algorithms see A: products with A and A^T, whatever kind of matrix it is."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from .inputs import Array, Function, free_memory, real
from .lazy import LazyGaussian

PROBES = 16
BLOCK_BYTES = 2**22  # of a dense matrix; A and A^T both pass over a block while it is in cache


class Design:
    """An array, a sparse matrix, a LinearOperator or a lazy design. The caller's A is never written to."""

    def __init__(self, A: Any) -> None:
        if sparse.issparse(A):
            A = A.tocsr()
        elif hasattr(A, "matvec"):
            A = aslinearoperator(A)
        else:
            A = real("A", A)
        if len(A.shape) != 2 or 0 in A.shape:
            raise ValueError(f"A must be an n x d matrix, but has shape {A.shape}")
        if np.dtype(A.dtype).kind == "c":
            raise ValueError("A must hold real numbers, not complex ones")
        self.dtype = np.dtype(np.float32 if A.dtype in (np.float16, np.float32) else float)
        if not isinstance(A, LinearOperator):
            strided = isinstance(A, np.ndarray) and not A.flags.forc
            A = A.astype(self.dtype, copy=strided)
        self.A, self.lazy = A, isinstance(A, LazyGaussian)
        self.n, self.d = A.shape
        self.delta = self.n / self.d

    @property
    def products_left(self) -> float:
        return self.A.products_left if self.lazy else np.inf

    def dot(self, v: Array) -> Array:
        """A v."""
        return self._product(self.A, v)

    def tdot(self, u: Array) -> Array:
        """A^T u."""
        try:
            return self._product(self.A.T, u)
        except NotImplementedError:
            raise ValueError("the LinearOperator A needs rmatvec, the product with its transpose") from None

    def _product(self, matrix: Any, vector: Array) -> Array:
        if self.lazy:
            return (matrix @ vector).astype(float)
        with np.errstate(all="ignore"):
            return _finite(real("A", matrix @ vector.astype(self.dtype, copy=False)).astype(float))

    def gram(self, weights: Array, rough: bool) -> tuple[Function, np.dtype]:
        """v -> A^T diag(weights) A v and its precision, which is float32 if `rough` will do and is faster."""
        if isinstance(self.A, np.ndarray):
            return self._dense_gram(weights, rough)
        if self.lazy:
            weights = weights.astype(self.dtype)
            return lambda v: self.A.rmatvec(weights * self.A.matvec(v)), self.dtype
        return lambda v: self.tdot(weights * self.dot(v)), self.dtype

    def _dense_gram(self, weights: Array, rough: bool) -> tuple[Function, np.dtype]:
        A = self.A
        if rough and A.dtype != np.float32 and 1e-6 < np.abs(A[:4]).max() < 1e6 and A.nbytes < free_memory():
            with np.errstate(over="ignore"):
                A = A.astype(np.float32)
        height = BLOCK_BYTES // A[0].nbytes + 1 if A.flags.c_contiguous else self.n
        weights = weights.astype(A.dtype)
        blocks = [(A[i : i + height], weights[i : i + height]) for i in range(0, self.n, height)]

        def product(v: Array) -> Array:
            v, total = v.astype(A.dtype, copy=False), np.zeros(self.d, A.dtype)
            with np.errstate(all="ignore"):
                for block, w in blocks:
                    total += (w * (block @ v)) @ block
            return _finite(total)

        return product, A.dtype

    @cached_property
    def row_powers(self) -> Array:
        """For each row, an estimate of its squared norm from fixed orthonormal probes."""
        probes = np.linalg.qr(fixed_rng(1).standard_normal((self.d, min(PROBES, self.d))))[0]
        return self.d * np.mean(self.dot(probes) ** 2, axis=1)

    @cached_property
    def scale(self) -> float:
        """c such that the entries of A/c have variance 1/d."""
        scale = 1.0 if self.lazy else float(np.sqrt(self.row_powers.mean()))
        if scale == 0:
            raise ValueError("A is all zero")
        return scale


def fixed_rng(stream: int) -> np.random.Generator:
    """Random numbers that make a call repeatable, and that no seed of a user's gives for A or x."""
    return np.random.default_rng([0x67616D70, 0x6B6974, stream])


def _finite(product: Array) -> Array:
    if not np.isfinite(product).all():
        raise ValueError("A has NaN or infinite entries, or entries so large that a product overflows")
    return product
