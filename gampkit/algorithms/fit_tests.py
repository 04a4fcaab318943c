"""Does the theory apply to this y? Tests that use only products with A, and name the likely cause.

Each bound joins a departure that costs little overlap to what chance gives at that size.
"""

import functools

import numpy as np
from scipy.special import ndtri

from ..model.channel import Channel
from ..model.design import DESIGN
from ..model.fit_test import SMALLEST, FitTest
from ..model.posterior import FAST
from ..numerics.inputs import Array
from ..numerics.matrix import Matrix
from ..numerics.seeds import fixed_rng
from ..theory.prediction import StartLimit
from ..theory.tabulate import REMEMBERED
from .combination import TOL, Pair
from .start import starting_point

CHANCE = 4.6  # standard errors: clean data pass all but once in 500,000 times
HARMLESS_OVERLAP = 0.06
UNRELATED = "y has far more noise than stated, or a flatter link, or is not in the order of A's rows"

REFERENCE_SIZE, REFERENCE_STRIDE = 2**16, 64  # the channel's law is compared at a thousand quantiles
FLOAT32_SLACK = 1e-7  # relative: y may have been stored in float32
HARMLESS_DISTANCE = 0.03
CHANCE_DISTANCE_N, CHANCE_DISTANCE_D = 6, 3  # times 1/n for the sample of y, and 1/d for the norm of A x

SKEW_LINEAR = 10  # times 1/d: the norm of A^T T_L(y) is skewed at small d

MOST_ROWS = 50_000  # more would not sharpen the test of the residuals
HARMLESS_SHARE = 0.14  # of what y tells about G
SKEW_RESIDUAL_N, SKEW_RESIDUAL_D = 40, 8  # times 1/n and 1/d: the residuals are skewed at small sizes


class MisfitError(ValueError):
    """The theory does not apply to this A and y. The message names the likely cause.

    `estimate` and `bayes_gamp` raise it, unless `check=False`. `diagnose` gives every test's value.

    Examples
    --------
    >>> channel = gk.LinkChannel("abs(g)", 0.1)
    >>> data = gk.simulate(channel, d=200, delta=4, rng=0)
    >>> try:
    ...     gk.estimate(data.A, 10 * data.y, channel)
    ... except gk.MisfitError as error:
    ...     print(error)
    the theory does not apply to these data. Likely cause: y is in other units...
    """


def refuse_failed(tests: list[FitTest]) -> None:
    failed = [f"{t.cause} ({t.name}: {t.value:.3g}, limit {t.limit:.3g})" for t in tests if not t.passed]
    if failed:
        raise MisfitError(
            "the theory does not apply to these data. Likely cause: " + "; or ".join(failed) + ". "
            "check=False estimates all the same, but its predictions will not hold"
        )


def data_tests(A: Matrix, y: Array, channel: Channel) -> list[FitTest]:
    """The tests that need no estimate."""
    return [*DESIGN.tests(A), _distance_from_law(A, y, channel)]


def estimate_tests(pair: Pair, start: StartLimit) -> list[FitTest]:
    """The tests of whether the linear estimate, and this combination, are as good as predicted."""
    if min(pair.A.n, pair.A.d) < SMALLEST:
        return []
    tests = [_missing_linear_overlap(pair)] if pair.linear.any() else []
    if start.rho and (pair.tol > 2 * TOL or not pair.converged(start.weights)):
        start = pair.limit.start("linear")  # only a true eigenvector has a known memory term
    return [*tests, _excess_residual(pair, start)] if start.rho else tests


def _distance_from_law(A: Matrix, y: Array, channel: Channel) -> FitTest:
    """Kolmogorov's distance between the sample y and the channel's law."""
    law, y = _reference(channel), np.sort(y)
    at = law[np.r_[0 : law.size : REFERENCE_STRIDE, -1]]
    slack = FLOAT32_SLACK * (np.abs(at) + np.ptp(_middle(law)) / 10)
    excess = np.searchsorted(y, at - slack) / y.size - np.searchsorted(law, at) / law.size
    lack = np.searchsorted(law, at, "right") / law.size - np.searchsorted(y, at + slack, "right") / y.size
    seen, expected = ("[{:.3g}, {:.3g}]".format(*_middle(sample)) for sample in (y, law))
    cause = (
        f"y is in other units, or has other labels, another link or other noise than {channel}: "
        f"its middle 90% spans {seen}, where the channel gives {expected} for A x ~ N(0, 1)"
    )
    bound = np.sqrt(HARMLESS_DISTANCE**2 + CHANCE_DISTANCE_N / A.n + CHANCE_DISTANCE_D / A.d)
    return FitTest("distance of y from its law", max(excess.max(), lack.max()), bound, cause)


def _middle(ordered: Array) -> Array:
    """The ends of the middle 90% of a sorted sample, shape (2,)."""
    twentieth = ordered.size // 20
    return ordered[[twentieth, -1 - twentieth]]


@functools.lru_cache(REMEMBERED)
def _reference(channel: Channel) -> Array:
    """A sorted sample of y, over evenly spread quantiles of G."""
    g = ndtri((np.arange(REFERENCE_SIZE) + 0.5) / REFERENCE_SIZE)
    return np.sort(channel.sample(g, fixed_rng("reference sample")))


def _missing_linear_overlap(pair: Pair) -> FitTest:
    """A^T T_L(y) is signal plus a noise of known size, so its norm gives away its overlap."""
    A, z_l, rho = pair.standard, pair.z.z_l, pair.limit.linear
    over_noise = (z_l @ A.rough.dot(pair.linear)) ** 2 / (A.d * z_l @ z_l)  # 1/(1 - rho^2)
    seen = np.sqrt(1 - 1 / max(over_noise, 1))
    chance = np.exp(CHANCE * np.sqrt(2 / A.d + 2 / A.n) + SKEW_LINEAR / A.d)
    lowest = np.sqrt(max(1 - (1 - rho**2) * chance, 0))
    return FitTest("missing linear overlap", rho - seen, np.hypot(HARMLESS_OVERLAP, rho - lowest), UNRELATED)


def _excess_residual(pair: Pair, start: StartLimit) -> FitTest:
    """An estimate gives each row a P with G | P ~ N(P, nu). Given y too, E[(G - P)^2] must still be nu."""
    A, first = pair.standard, starting_point(pair, start)
    p = start.rho * (A.rough.dot(first.v) - first.g / np.sqrt(A.delta))
    nu = 1 - start.rho**2
    rows = np.linspace(0, A.n - 1, min(A.n, MOST_ROWS)).astype(int)
    given = pair.limit.channel.posterior(pair.y[rows], FAST)(p[rows], nu)

    told = 1 - given.variance.mean() / nu
    harmless = min(HARMLESS_OVERLAP, HARMLESS_SHARE * told) / nu
    chance = CHANCE * np.sqrt(2 / rows.size + 0.5 / A.d)  # each row's ratio has variance at most 2
    skew = SKEW_RESIDUAL_N / rows.size + SKEW_RESIDUAL_D / A.d
    excess = np.mean(given.mean**2 + given.variance) / nu - 1
    return FitTest("excess residual", excess, np.hypot(harmless, chance + skew), UNRELATED)
