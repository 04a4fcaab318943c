"""Does the theory apply to this y? Its law must be the channel's, and the estimates as good as predicted.

Each bound joins a departure that costs little overlap to what chance gives at that size.
"""

import functools
from math import log, sqrt

import numpy as np

from ..model.channel import Channel
from ..model.fit_test import FitTest
from ..numerics.inputs import FLOAT32_SLACK, TINY, Array
from ..numerics.seeds import fixed_rng
from ..theory.combination import LINEAR, SPECTRAL, Weights
from ..theory.spectral import Z_of
from ..theory.tabulate import REMEMBERED
from .combination import Pair
from .measure import View, echo
from .outliers import blame_far_rows

CHANCE = 4.8  # standard errors: clean data pass all but once in a million times
HARMLESS = 0.05  # of overlap
SKEW = 20  # times 1/d and 1/n: at small sizes, chance has a longer tail than a Gaussian's
TRY_LEARN = "If nobody knows the channel, use gk.learn"
UNRELATED = (
    "y has more noise than stated, or another or a flatter link, or is not in the order of A's rows. "
    f"{TRY_LEARN}"
)

REFERENCE_SIZE, REFERENCE_STRIDE = 2**16, 64  # the channel's law is compared at a thousand quantiles
HARMLESS_DISTANCE = 0.03
CHANCE_DISTANCE_N, CHANCE_DISTANCE_D = 6, 3  # times 1/n for the sample of y, and 1/d for the norm of A x

FEWEST_SPIKES, IN_SPIKES, MANY_ENTRIES = 5, 0.45, 100  # 5 of 100 Gaussian entries hold 0.27 of the square
EVEN_COLUMN = 0.4  # a wave has half the kurtosis of a Gaussian

REFUTED = 20  # a true prior explains v worse than a Gaussian, by this log-likelihood, once in e^20 times
WRONG_ENTRIES = 4  # over d: what chance can cost in overlap, when a prior commits to a few wrong entries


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
    """Raise if any test failed, with each cause once."""
    evidence: dict[str, list[str]] = {}
    for test in tests:
        if not test.passed:
            evidence.setdefault(test.cause, []).append(
                f"{test.name}: {test.value:.3g}, limit {test.limit:.3g}"
            )
    if evidence:
        causes = ". Or: ".join(f"{cause} ({'; '.join(found)})" for cause, found in evidence.items())
        raise MisfitError(
            f"the theory does not apply to these data. Likely cause: {causes}. "
            "check=False estimates all the same, but its predictions will not hold"
        )


def distance_from_law(pair: Pair) -> FitTest:
    """Kolmogorov's distance between the sample y and the channel's law."""
    channel = pair.limit.channel
    law, y = _reference(channel), np.sort(pair.y)
    at = law[np.r_[0 : law.size : REFERENCE_STRIDE, -1]]
    slack = FLOAT32_SLACK * (np.abs(at) + np.ptp(_middle(law)))
    excess = np.searchsorted(y, at - slack) / y.size - np.searchsorted(law, at) / law.size
    lack = np.searchsorted(law, at, "right") / law.size - np.searchsorted(y, at + slack, "right") / y.size
    seen, expected = ("[{:.3g}, {:.3g}]".format(*_middle(sample)) for sample in (y, law))
    cause = (
        f"y is in other units, or has other labels, another link or other noise than {channel}: "
        f"its middle 90% spans {seen}, where the channel gives {expected} for A x ~ N(0, 1). {TRY_LEARN}"
    )
    if not (y % 1).any() and y[0] >= 0 and not channel.is_atom(y).any():
        kind, name = ("labels", "Bernoulli") if y[-1] <= 1 else ("counts", "Poisson")
        cause += f". If y are {kind}, use {name}Channel: in a notebook, set channel to {name.lower()}"
    if pair.limit.c:
        cause += ". Or A x is not Gaussian: a transform with no random mask leaves an image's structure in it"
    bound = sqrt(HARMLESS_DISTANCE**2 + CHANCE_DISTANCE_N / y.size + CHANCE_DISTANCE_D / pair.A.d)
    return FitTest("distance of y from its law", max(excess.max(), lack.max()), bound, cause)


def _middle(ordered: Array) -> Array:
    """The ends of the middle 90% of a sorted sample, shape (2,)."""
    twentieth = ordered.size // 20
    return ordered[[twentieth, -1 - twentieth]]


@functools.lru_cache(REMEMBERED)
def _reference(channel: Channel) -> Array:
    """A sorted sample of y, over evenly spread quantiles of G."""
    g = channel.field.quantile((np.arange(REFERENCE_SIZE) + 0.5) / REFERENCE_SIZE)
    return np.sort(channel.sample(g, fixed_rng("reference sample")))


def shortfalls(pair: Pair, weights: Weights) -> list[FitTest]:
    """For each estimator in a combination: how far its measured overlap is below the predicted one."""
    limit, law, tests = pair.limit, pair.limit.preprocessing.law, []
    if weights.linear and limit.linear and pair.measurable(LINEAR):
        g2 = limit.tuning(law.z_l, law.z_s, limit.lambda_star) ** 2
        tests.append(_shortfall("linear", pair, LINEAR, g2, K=0))
    if weights.spectral and limit.spectral and pair.measurable(SPECTRAL):
        Z2 = Z_of(law, limit.lambda_star, limit.c) ** 2
        g2 = Z2 * (1 + limit.spectral**2 * (law.m2 - 1))
        tests.append(_shortfall("spectral", pair, SPECTRAL, g2, K=echo((limit.delta - limit.c) * law.E(Z2))))
    return tests


def _shortfall(name: str, pair: Pair, weights: Weights, g2: Array, *, K: float) -> FitTest:
    """Chance moves the logarithm of the share of noise, 1 - overlap^2, by a nearly Gaussian amount.

    g2 is the model's square of the memory term, at the nodes of its law of Y. K is the estimator's echo.
    """
    free, E = 1 - pair.limit.c / pair.A.delta, pair.limit.preprocessing.law.E
    n, d = free * pair.y.size, free * pair.A.d
    rho = pair.limit.overlap_of(weights)
    noise = 1 - rho**2
    from_entries = (4 * rho**2 * noise + 2 * noise**2) * (1 + K) / d
    from_rows = rho**4 * E((g2 / E(g2)) ** 2) / n
    chance = CHANCE * sqrt(from_entries + from_rows) + SKEW * (1 + K) * (sqrt(noise) / d + 1 / n)
    lowest = sqrt(1 - np.exp(min(log(max(noise, TINY)) + chance, 0)))
    test = FitTest(
        f"missing {name} overlap",
        rho - pair.measured(weights).value,
        np.hypot(HARMLESS, rho - lowest),
        UNRELATED,
    )
    if test.passed:
        return test
    return test._replace(cause=blame_far_rows(pair.y, pair.limit.preprocessing.law) or UNRELATED)


def prior_tests(pair: Pair, view: View) -> list[FitTest]:
    """Whether the prior's posterior mean of a view is as good as the prior itself claims."""
    prior = pair.limit.prior
    if prior.is_gaussian or not pair.limit.combined or not view.clear:
        return []
    given = prior.posterior(view.v, view.mu, view.tau)
    F = float(np.mean(given.mean**2))
    claimed = sqrt(F / (F + float(given.variance.mean())))
    found = view.overlap_of(given.mean, slopes=given.variance * view.mu / view.tau)
    as_if_gaussian = -view.v.size / 2 * (log(2 * np.pi * view.power) + 1)
    mirrored = prior.posterior(-view.v, view.mu, view.tau)  # a wrong sign is not the prior's fault
    refuted = as_if_gaussian - max(given.log_mass.sum(), mirrored.log_mass.sum()) > REFUTED
    chance = 0 if refuted else CHANCE * found.error
    bound = np.hypot(HARMLESS, chance + WRONG_ENTRIES / view.v.size)
    cause = f"x does not follow the prior {prior}. If its law is not known, leave the prior out"
    return [FitTest("overlap that the prior overstates", claimed - found.value, bound, cause)]


def spike_tests(pair: Pair, weights: Weights) -> list[FitTest]:
    """Phase retrieval by a transform needs an x that is spread out: a few waves add up to no Gaussian."""
    if pair.A.lazy or not (
        pair.limit.c and pair.limit.preprocessing.even and pair.limit.spectral and weights.spectral
    ):
        return []
    v = pair.spectral
    sizes = pair.field.seen(v) ** 2
    largest = np.sort(sizes)[-FEWEST_SPIKES:].sum() / sizes.sum()
    if largest < IN_SPIKES or sizes.size < MANY_ENTRIES:
        return []
    column = pair.field.seen(pair.A.dot(1.0 * (np.arange(v.size) == np.abs(v).argmax()))) ** 2
    kurtosis = np.mean(column**2) / np.mean(column) ** 2 / (1 + 2 / pair.A.parts)
    cause = (
        "x rests on a few entries, and A's columns are waves, so A x is not Gaussian and other x fit y "
        "as well"
    )
    return [FitTest("evenness of the leading column", 1 - kurtosis, EVEN_COLUMN, cause)]
