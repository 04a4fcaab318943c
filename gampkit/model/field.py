"""Real or complex numbers: what that changes about G and x. The complex case goes beyond the paper.

A complex entry is circular, and has the same mean square as a real one. A channel sees only |G|. The
algorithms hold a complex vector as pairs of reals, so only the two posteriors need to know of pairs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike
from scipy.special import ndtri

from ..numerics.inputs import Array
from ..numerics.pairs import from_pairs, resized, sizes
from ..numerics.quadrature import Moments, normal_pdf
from .posterior import Posterior, WindowPosterior
from .radial import RadialPosterior

EntryPosterior = Callable[[Array, float], Moments]  # of the real entries of G, as a function of P and nu


@dataclass(frozen=True)
class Real:
    parts: ClassVar[int] = 1  # real numbers in one entry
    least: ClassVar[float] = -np.inf  # of what a link sees
    posterior: ClassVar[type[WindowPosterior]] = WindowPosterior
    ambiguity: ClassVar[str] = "sign"

    def dtype(self, precision: DTypeLike) -> np.dtype:
        return np.finfo(precision).dtype  # type: ignore[arg-type]

    def normals(
        self, shape: tuple[int, ...], rng: np.random.Generator, precision: DTypeLike = float
    ) -> Array:
        """Gaussian entries of mean square 1."""
        return rng.standard_normal(shape, self.dtype(precision))

    def from_parts(self, v: Array) -> Array:
        """A vector as users have it, from the form in which the algorithms hold it."""
        return v

    def seen(self, v: Array) -> Array:
        """What the link sees of each entry of G, from that same form."""
        return v

    def density(self, g: Array) -> Array:
        """Of what a link sees, spread over the whole line."""
        return normal_pdf(g)

    def log_density(self, p: Array, power: float) -> Array:
        """The same for a belief P of this mean square, from `least` on, and short of a constant."""
        return -p * p / (2 * power)

    def quantile(self, share: Array) -> Array:
        return ndtri(share)

    def by_entry(self, posterior: Posterior) -> EntryPosterior:
        return posterior


class Complex(Real):
    parts, least, posterior, ambiguity = 2, 0.0, RadialPosterior, "a phase"

    def dtype(self, precision: DTypeLike) -> np.dtype:
        return np.result_type(precision, np.complex64)

    def normals(
        self, shape: tuple[int, ...], rng: np.random.Generator, precision: DTypeLike = float
    ) -> Array:
        pairs = REAL.normals((*shape, 2), rng, precision)
        pairs *= 0.5**0.5
        return pairs.view(self.dtype(precision))[..., 0]

    def from_parts(self, v: Array) -> Array:
        return from_pairs(v)

    def seen(self, v: Array) -> Array:
        return sizes(v)

    def density(self, g: Array) -> Array:
        return np.abs(g) * np.exp(-g * g)

    def log_density(self, p: Array, power: float) -> Array:
        return np.log(p) - p * p / power

    def quantile(self, share: Array) -> Array:
        return np.sqrt(-np.log1p(-share))

    def by_entry(self, posterior: Posterior) -> EntryPosterior:
        """Both parts of an entry get its variance. `log_mass` stays one for each y."""

        def of_pairs(P: Array, nu: float) -> Moments:
            p = self.seen(P)
            along = posterior(p, nu)
            return Moments(along.log_mass, resized(P, p, along.mean), np.repeat(along.variance, 2))

        return of_pairs


REAL, COMPLEX = Real(), Complex()
