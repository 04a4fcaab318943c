"""GAMP's g, learnt from the pairs (P, y) that each step has in hand.

The best g is the derivative in P of log p(y | P). Integrating by parts, E[(g - d/dP log p(P, y))^2] is
2 E[g^2/2 + dg/dP] plus a constant (Hyvarinen 2005). So least squares over splines finds it, with no density.
"""

import numpy as np
from scipy.special import softmax

from ...numerics.inputs import Array
from ...numerics.quadrature import Moments
from ...numerics.seeds import fixed_rng
from ...numerics.splines import Basis, indicators, roughness, splines
from .response import Response

FOLDS = 5  # each row gets the g of the other folds. With its own y in the fit, pure noise measures 0.9
PER_CUBE_ROOT = 1.6  # splines, for the cube root of n
FEWEST_SPLINES, MOST_SPLINES = 6, 14  # in each of P and y
REACH = 2.5  # deviations, beyond which few rows are left to bend g
PENALTIES = 10.0 ** np.r_[-2:4, 5]  # on roughness, in rows' worth: from hardly any, to a g that is bilinear
RIDGE = 1e-6  # for splines that no row reaches
CLOSE_CALL = 2  # a penalty that loses by this many parameters' worth still gets 1/e of the winner's say
FRESH_CALLS = 4  # after these, that say is averaged over ever more steps, or it could go round in circles
MOST_ROWS = 50_000  # more would not change 200 coefficients


class LearntChannel:
    """Stands in for a channel's posterior of G, in `message_passing.step`."""

    def __init__(self, y: Response) -> None:
        n = y.t.size
        self._size = size = int(np.clip(round(PER_CUBE_ROOT * n ** (1 / 3)), FEWEST_SPLINES, MOST_SPLINES))
        self._plain = y.plain
        if y.values <= FEWEST_SPLINES:
            self._of_y, bends = indicators(y.labels, y.values), np.zeros((y.values, y.values))
        else:
            self._of_y = splines(y.t, size, max(y.t.min(), -REACH), min(y.t.max(), REACH))
            bends = roughness(size)
        penalty = np.kron(roughness(size), np.eye(len(bends))) + np.kron(np.eye(size), bends)
        self._penalty = np.pad(penalty, (0, 1))

        self._say, self._calls = np.zeros(PENALTIES.size), 0  # each penalty's share in g

        order = fixed_rng("folds").permutation(n)
        self._fold = order % FOLDS
        self._rows = [np.flatnonzero((self._fold == fold) & (order < MOST_ROWS)) for fold in range(FOLDS)]

    def __call__(self, P: Array, nu: float) -> Moments:
        """Moments that give this g and its slopes, times a factor that the step divides out.

        The factor makes y seem to remove half of nu. The step would not trust a gain that is not positive.
        """
        scale = float(P.std())
        g, slopes = self._score((P - P.mean()) / scale)
        factor = -1 / (2 * slopes.mean())
        return Moments(np.full(P.size, np.nan), factor * scale * g, nu * (1 + factor * slopes))

    def _score(self, p: Array) -> tuple[Array, Array]:
        """g and dg/dp at each row, for a standardised p."""
        of_p = splines(p, self._size, -REACH, REACH)
        basis = of_p.times(self._of_y).beside(self._plain)  # y itself makes a linear model exact
        g, slopes = _evaluate(basis, self._coefficients(basis)[self._fold[:, None], basis.columns])

        # What p alone explains is the slope of p's own density, and would lead to any direction of A that is
        # not Gaussian.
        B = of_p.matrix()
        stiffness = roughness(of_p.size) / (self._say @ (1 / PENALTIES))  # less than g had
        of_p_alone = np.linalg.solve((B.T @ B).toarray() + stiffness + RIDGE * np.eye(of_p.size), B.T @ g)
        own, own_slopes = _evaluate(of_p, of_p_alone[of_p.columns])
        return g - own, slopes - own_slopes

    def _coefficients(self, basis: Basis) -> Array:
        """Shape (FOLDS, size). A penalty has the more say, the better it does on the rows left out."""
        grams, sums = (
            np.array(each) for each in zip(*(_totals(basis, rows) for rows in self._rows), strict=True)
        )
        others = grams.sum(axis=0) - grams + RIDGE * np.eye(basis.size)
        targets = (sums - sums.sum(axis=0))[..., None]
        solutions = [np.linalg.solve(others + each * self._penalty, targets) for each in PENALTIES]
        fits = np.array(solutions)[..., 0]

        losses = np.sum(fits * ((grams @ fits[..., None])[..., 0] / 2 + sums), axis=(1, 2))
        one_parameter = 2 * max(-losses.min() / sum(map(len, self._rows)), 1 / 2)  # E[g^2]
        say = softmax(-losses / (CLOSE_CALL * one_parameter))
        self._calls += 1
        self._say += min(FRESH_CALLS / self._calls, 1) * (say - self._say)
        return np.tensordot(self._say, fits, 1)


def _totals(basis: Basis, rows: Array) -> tuple[Array, Array]:
    """Over these rows: the products of the functions, and their slopes."""
    B = basis.matrix(rows)
    return (B.T @ B).toarray(), np.bincount(
        basis.columns[rows].ravel(), basis.slopes[rows].ravel(), basis.size
    )


def _evaluate(basis: Basis, coefficients: Array) -> tuple[Array, Array]:
    values, slopes = (np.einsum("ij,ij->i", each, coefficients) for each in (basis.values, basis.slopes))
    return values, slopes
