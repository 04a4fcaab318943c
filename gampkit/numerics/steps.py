"""A user's function of the step t and of vectors, guarded so that a mistake or a blow-up is named."""

from collections.abc import Callable

import numpy as np

from .inputs import Array, real

BLOWN_UP = 1e30  # far above any real iterate, and still inside float32
DIFFERENCE_STEP = 1e-5  # of the entries' size: near the cube root of rounding, as suits a central difference
STRADDLING = 50  # a wide difference straddles any one place from about this many entries,
LEAST_WIDE_STEP, MOST_WIDE_STEP = 1e-3, 0.1  # within these bounds on its step
STEEPER = 2  # a Lipschitz function has no difference this much steeper than all its slopes
HIT = 10  # nor a slope this much steeper than all its differences
MATERIAL = 0.01  # of the function's size: a mean slope that is off by less leaves the iterates in their law


class DivergenceError(ArithmeticError):
    """An iteration blew up. `gamp` and `state_evolution` raise it, and its message names the step.

    Examples
    --------
    >>> data = gk.simulate(gk.LinkChannel("g"), d=100, delta=2, rng=0)
    >>> try:
    ...     gk.gamp(data.A, data.y, f=lambda t, v: v**5, g=lambda t, u, y: 10 * u + y, steps=50)
    ... except gk.DivergenceError as error:
    ...     print(error)
    diverged at step ...
    """


class StepFunction:
    """function(t, at, *more), where `at` and each of `more` have one shape, and so has the result."""

    def __init__(self, function: Callable, name: str) -> None:
        if isinstance(function, np.ufunc):  # it would take its second argument for `out`
            raise ValueError(f"{name} takes the step first: write lambda t, v: np.{function.__name__}(v)")
        self.function, self.name = function, name

    def __call__(self, t: int, at: Array, *more: Array) -> Array:
        copies = [each.copy() for each in (at, *more)]  # the function may work in place
        with np.errstate(all="ignore"):
            values = real(self.name, self.function(t, *copies))
        if values.ndim and values.shape != at.shape:
            raise ValueError(
                f"{self.name} must act entry by entry, but turned shape {at.shape} into {values.shape}"
            )
        return bounded(np.broadcast_to(values, at.shape).astype(float), self.name, t)

    def slope(self, t: int, at: Array, *more: Array) -> Array:
        """The derivative in `at`, by a central difference."""
        step = DIFFERENCE_STEP * (np.abs(at).mean() or 1)
        return (self(t, at + step, *more) - self(t, at - step, *more)) / (2 * step)

    def jumps(self, slopes: Array, t: int, at: Array, *more: Array) -> bool:
        """Whether the slopes at these entries miss how the function rises between them.

        A wide difference sees a jump from every entry near it. Slopes see it from none, or hugely from one.
        """
        size = np.abs(at).mean() or 1
        step = size * np.clip(STRADDLING / at.size, LEAST_WIDE_STEP, MOST_WIDE_STEP)
        above, below = self(t, at + step, *more), self(t, at - step, *more)
        wide = (above - below) / (2 * step)
        if abs(wide.mean() - slopes.mean()) * size <= MATERIAL * np.abs(above).mean():
            return False
        beside = [self.slope(t, at + side * step, *more) for side in (-1, 1)]  # a kink may lie just beyond
        steepest_wide = np.abs(wide).max()
        hit = np.abs(slopes).max() > HIT * steepest_wide
        return bool(hit or steepest_wide > STEEPER * np.abs([slopes, *beside]).max())


def bounded(values: Array, name: str, t: int) -> Array:
    """The values, unless the iteration has blown up."""
    if not (values.max() < BLOWN_UP and values.min() > -BLOWN_UP):
        raise DivergenceError(
            f"diverged at step {t}: {name} reached {np.abs(values).max():.3g}. "
            "f and g must be Lipschitz, and scaled for an A with entries of variance 1/d"
        )
    return values
