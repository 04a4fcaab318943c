"""What `learn` returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from ...numerics.inputs import Array
from ..measure import Interval, Measured, read_level
from .link import LearntLink
from .read import read_columns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LearntFit:
    """The direction on which y depends, and the link, both learnt from the data.

    Attributes
    ----------
    x : array of shape (d,)
        In the units of A's columns, and scaled so that A @ x has variance 1 over the rows that were used. Its
        sign makes y rise with A @ x on the whole. A column that was left out has 0.
    measured : (value, error)
        The correlation of A @ x with the true one, as the data show it; and its standard error.
    found : bool
        Whether y depends on A by more than chance. If not, x is a guess.
    converged : bool
    message : str
        Why the run stopped, and which rows and columns were left out.
    set_aside : array of int
        The rows that were not used, counted from 0: they repeat another, or lie far out.
    index : array of shape (n,)
        Each row's entry of the centred A @ x, as the other rows predict it; NaN if it was set aside.
    link : callable
        The mean of y as a function of that index.
    """

    x: Array
    measured: Measured
    found: bool
    converged: bool
    message: str
    set_aside: Array
    index: Array
    link: LearntLink
    _names: list | None  # of the columns
    _offset: float  # the mean of A @ x
    _unbiased: Array  # (d,)
    _errors: Array  # (d,): inf for a column that was left out
    _degrees: float

    def interval(self, level: float = 0.95) -> Interval:
        """An interval for each entry of x, for the sign that was returned.

        Parameters
        ----------
        level : float, default 0.95
            The share of the entries that their intervals cover.

        Returns
        -------
        low, high : arrays of shape (d,)
            In the units of `.x`. They are centred on an unbiased estimate, which `.x` shrinks. They are
            infinite for a column that was left out.

        Examples
        --------
        >>> data = gk.simulate(gk.PoissonChannel("exp(g)"), d=400, delta=5, rng=0)
        >>> low, high = gk.learn(data.A, data.y).interval(0.9)
        >>> print(np.mean((low < data.x) & (data.x < high)).round(1))
        0.9
        """
        half = stdtrit(self._degrees, (1 + read_level(level)) / 2) * self._errors
        return Interval(self._unbiased - half, self._unbiased + half)

    def predict(self, A: Any) -> Array:
        """The mean of y for new rows.

        Parameters
        ----------
        A : array or DataFrame, of shape (k, d)
            If both it and the data that were fitted have names for their columns, they are matched by name.

        Returns
        -------
        array of shape (k,)
            For labels 0 and 1, it is the probability of a 1.

        Examples
        --------
        >>> data = gk.simulate(gk.LinkChannel("abs(g)", 0.1), d=50, delta=40, rng=0)
        >>> fit = gk.learn(data.A[:1500], data.y[:1500])
        >>> print(np.std(data.y[1500:] - fit.predict(data.A[1500:])).round(1))
        0.1
        """
        return self.link(read_columns(A, self._names, self.x.size) @ self.x - self._offset)

    def table(self) -> "pd.DataFrame":
        """A row for each column of A, by its name or number: `x`, and its 95% interval from `low` to `high`.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> data = gk.simulate(gk.LinkChannel("tanh(g)", 0.1), d=3, delta=500, rng=0)
        >>> gk.learn(data.A, data.y).table().shape
        (3, 3)
        """
        import pandas as pd

        names = pd.Index(self._names or range(self.x.size), name="column", tupleize_cols=False)
        return pd.DataFrame({"x": self.x, **self.interval()._asdict()}, names)

    def __repr__(self) -> str:
        n = np.isfinite(self.index).sum()
        return (
            f"LearntFit from {n} rows and {self.x.size} columns: measured overlap {self.measured}\n  "
            f"{self.message}"
        )
