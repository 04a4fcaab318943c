"""Where a channel's y can fall, in the forms that reading data and integrating over y need."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..numerics.inputs import Array, Function


class Support(NamedTuple):
    """The numbers from `low` to `high`, or only the `whole` ones. `rule` tells a user so, of a wrong y."""

    low: float
    high: float
    whole: bool
    rule: str = ""

    def contains(self, y: Array) -> Array:
        """True or False, in the shape of y."""
        inside = (y >= self.low) & (y <= self.high)
        return inside & (y % 1 == 0) if self.whole else inside


SUPPORTS = {
    "reals": Support(-np.inf, np.inf, False),
    "positive": Support(0, np.inf, False, "y must not be negative, but has {:g}"),
    "integers": Support(-np.inf, np.inf, True, "y must be whole numbers, not {:g}: is it in other units?"),
    "counts": Support(0, np.inf, True, "y must be counts 0, 1, 2, ..., not {:g}: is it in other units?"),
    "labels": Support(0, 1, True, "y must have the labels 0 and 1, not {:g}; for -1/+1 labels pass y > 0"),
}


class Stretch(NamedTuple):
    """A part of the law of Y, as an integral or a sum over a variable t, which is y itself unless told."""

    breaks: Array  # (k,): ends of panels in t, close enough that no feature hides between their nodes
    whole: bool = False  # whether it is a sum over the whole numbers
    y: Function = np.asarray  # at each t
    density: Function | None = None  # of t, where it is not the channel's own density of y
    tol: float = 0.0  # the finest tolerance that the density deserves


class Sharpness(IntEnum):
    """How much one y can add about a G that is already known to a tiny variance nu: nu^(-value/2)."""

    SMOOTH = 0  # a bounded amount
    EDGES = 1  # like 1/sqrt(nu): the likelihood jumps somewhere, and y tells on which side G is
    EXACT = 2  # like 1/nu: some y give G away
