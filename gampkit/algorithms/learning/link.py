"""The mean of y as a smooth function of A x, for predictions."""

import numpy as np
from scipy import sparse

from ...numerics.inputs import Array
from ...numerics.splines import roughness, splines

SPLINES, REACH = 24, 3.3  # deviations: enough for a kink, and for nearly every row
PENALTIES = 10.0 ** np.arange(-2, 6, 0.5)
RIDGE = 1e-9


class LearntLink:
    """A penalised spline, by generalised cross-validation. It stays inside the range of y."""

    def __init__(self, index: Array, y: Array) -> None:
        """Each row's `index`, shape (n,), must be free of its own y, as that of a new row is."""
        self._centre, self._scale = index.mean(), index.std() or np.inf  # with no index, y has one mean
        self._low, self._high = y.min(), y.max()
        self._mean, self._span = y.mean(), self._high - self._low or 1
        share = (y - self._mean) / self._span
        B = self._basis(index)
        gram, sums = (B.T @ B).toarray(), B.T @ share

        def fit(penalty: float) -> tuple[float, Array]:
            inverse = np.linalg.inv(gram + penalty * roughness(SPLINES) + RIDGE * np.eye(SPLINES))
            coefficients = inverse @ sums
            squares = share @ share - coefficients @ (2 * sums - gram @ coefficients)
            return squares / max(y.size - np.log(y.size) / 2 * np.sum(inverse * gram), 1) ** 2, coefficients

        self._coefficients = min(map(fit, PENALTIES), key=lambda each: each[0])[1]

    def __call__(self, index: Array) -> Array:
        return (self._mean + self._span * (self._basis(index) @ self._coefficients)).clip(
            self._low, self._high
        )

    def _basis(self, index: Array) -> sparse.csr_array:
        return splines((index - self._centre) / self._scale, SPLINES, -REACH, REACH).matrix()
