"""The one way in which algorithms see A: products with A and A^T, whatever kind of matrix it is."""

from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from .inputs import Array, Function, real
from .lazy import LazyGaussian
from .machine import blas_threads, free_memory

PROBES = 16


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
        self.dtype: np.dtype = np.dtype(np.float32 if A.dtype in (np.float16, np.float32) else float)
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

    @property
    def rough(self) -> "Design":
        """A in float32, where that is over twice as fast and the copy fits; otherwise A itself."""
        return self._copy or self

    @cached_property
    def _copy(self) -> "Design | None":
        A = self.A
        if not isinstance(A, np.ndarray) or A.dtype == np.float32 or A.nbytes > free_memory():
            return None
        with np.errstate(over="ignore"):
            return Design(A.astype(np.float32)) if 1e-6 < np.abs(A[:4]).max() < 1e6 else None

    def gram(self, weights: Array) -> Function:
        """v -> A^T diag(weights) A v."""
        A, weights = self.A, weights.astype(self.dtype)
        if self.lazy:
            return partial(A.gram, weights)
        if not isinstance(A, np.ndarray) or not A.flags.c_contiguous:
            return lambda v: self.tdot(weights * self.dot(v))
        # A and A^T both pass over a block while it is in cache. BLAS shares out only the larger blocks.
        height = (2**19 if blas_threads() == 1 else 2**21) // A[0].nbytes + 1
        blocks = [(A[i : i + height], weights[i : i + height]) for i in range(0, self.n, height)]

        def product(v: Array) -> Array:
            v, total = v.astype(A.dtype, copy=False), np.zeros(self.d, A.dtype)
            with np.errstate(all="ignore"):
                for block, w in blocks:
                    total += (w * (block @ v)) @ block
            return _finite(total)

        return product

    @cached_property
    def row_powers(self) -> Array:
        """For each row, an estimate of its squared norm from fixed orthonormal probes."""
        probes = np.linalg.qr(fixed_rng(1).standard_normal((self.d, min(PROBES, self.d))))[0]
        return self.d * np.mean(nonzero(self.rough.dot(probes)) ** 2, axis=1)

    @cached_property
    def scale(self) -> float:
        """c such that the entries of A/c have variance 1/d; exact if their variance is 1/d, 1 or 1/n."""
        power = 1.0 if self.lazy else float(self.row_powers.mean())
        slack = 5 * np.sqrt(2 / (self.n * min(PROBES, self.d)))
        usual = [each for each in (1, self.d, 1 / self.delta) if abs(np.log(power / each)) < slack]
        return float(np.sqrt([*usual, power][0]))


def fixed_rng(stream: int) -> np.random.Generator:
    """Random numbers that make a call repeatable, and that no seed of a user's gives for A or x."""
    return np.random.default_rng([0x67616D70, 0x6B6974, stream])


def nonzero(product: Array) -> Array:
    if not product.any():
        raise ValueError("A is all zero, or its rows cancel under these weights")
    return product


def _finite(product: Array) -> Array:
    if not np.isfinite(product).all():
        raise ValueError("A has NaN or infinite entries, or entries so large that a product overflows")
    return product
