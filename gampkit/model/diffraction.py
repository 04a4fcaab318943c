"""Coded diffraction patterns: the design of Fourier optics. This goes beyond the paper."""

import copy
from math import prod
from typing import Any

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator

from ..numerics.inputs import Array, count
from ..numerics.seeds import generator


class CodedDiffraction(LinearOperator):
    """A unitary design: an image passes through each of some random masks, and is then Fourier transformed.

    Each mask turns every pixel by its own uniform phase. `A @ x` takes the flattened image, and gives the
    patterns one after another. The entries of A have squared size 1/d, and delta is the number of masks.

    Parameters
    ----------
    shape : int or tuple of ints
        Of the image, in any number of dimensions.
    masks : int
        How many patterns are taken.
    rng : int or numpy.random.Generator, optional
        The source of the masks.

    Attributes
    ----------
    masks : array of shape (masks, *shape)

    Examples
    --------
    >>> A = gk.CodedDiffraction((32, 32), masks=4, rng=0)
    >>> image = np.sign(np.sin(np.arange(32 * 32)) + 0.5)  # with mean square 1
    >>> fit = gk.bayes_gamp(A, abs(A @ image), gk.LinkChannel("abs(g)"))
    >>> fit.prediction.design, round(gk.overlap(fit.x, image), 6)
    ('unitary', 1.0)
    """

    def __init__(self, shape: Any, masks: int, rng: Any = None) -> None:
        sides = tuple(count("each side of shape", side) for side in np.atleast_1d(shape))
        if not sides:
            raise ValueError("shape must have at least one side")
        self.masks = np.exp(2j * np.pi * generator(rng).random((count("masks", masks), *sides)))
        self._axes = tuple(range(1, self.masks.ndim))
        super().__init__(complex, (self.masks.size, prod(sides)))

    def in_single_precision(self) -> "CodedDiffraction":
        """The same design in complex64, which is twice as fast."""
        rough = copy.copy(self)
        rough.masks, rough.dtype = self.masks.astype(np.complex64), np.dtype(np.complex64)
        return rough

    def _matvec(self, x: Array) -> Array:
        masked = self.masks * x.reshape(self.masks.shape[1:])
        return fft.fftn(masked, axes=self._axes, norm="ortho", overwrite_x=True).ravel()

    def _rmatvec(self, u: Array) -> Array:
        patterns = fft.ifftn(u.reshape(self.masks.shape), axes=self._axes, norm="ortho")
        np.conjugate(patterns, out=patterns)
        patterns *= self.masks
        return patterns.sum(axis=0).conj().ravel()
