"""Does the theory apply to this A and y? Tests that use only products, and name the likely cause."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..model.channels import Channel
from ..model.design import PROBES, Design, fixed_rng
from ..model.inputs import Array
from ..model.posterior import FAST
from ..model.rows import Rows
from ..theory.limits import Prediction
from .start import Start

STEPS = 6
SMALLEST = 20  # a design with fewer rows or columns has too few entries to judge
MOST_ROWS = 50_000  # more would not sharpen the test of the fit
UNRELATED = "y has far more noise than stated, or a flatter link, or is not in the order of A's rows"


class Test(NamedTuple):
    name: str
    value: float
    limit: float
    cause: str

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.limit)

    def __repr__(self) -> str:
        verdict = "passed" if self.passed else f"FAILED, likely because {self.cause}"
        return f"<{self.name} {self.value:.3g}, limit {self.limit:.3g}: {verdict}>"


class MisfitError(ValueError):
    """The theory does not apply to this A and y."""


def refuse(tests: list[Test]) -> None:
    failed = [f"{t.cause} ({t.name}: {t.value:.3g}, limit {t.limit:.3g})" for t in tests if not t.passed]
    if failed:
        raise MisfitError(
            "the theory does not apply to these data. Likely cause: " + "; or ".join(failed) + ". "
            "check=False estimates all the same, but its predictions will not hold"
        )


def design_tests(design: Design) -> list[Test]:
    """For an i.i.d. A, the squared entries of its Golub-Kahan bidiagonal are independent chi-squares."""
    n, d = design.n, design.d
    if design.lazy or min(n, d) < SMALLEST:
        return []
    rows = design.row_powers / design.row_powers.mean()
    squares = _bidiagonal(design)
    degrees = np.array([n, d - 1]) - np.arange(STEPS)[:, None]
    entries = squares / degrees / (squares.sum() / degrees.sum())
    limits = 1.2 + 8 / np.sqrt(degrees) + 10 / degrees
    worst = np.unravel_index(np.argmax(entries / limits), entries.shape)
    a, b = squares.sum(axis=0) / degrees.sum(axis=0)
    return [
        Test(
            "largest bidiagonal entry",
            entries[worst],
            limits[worst],
            "A has a mean or a common factor; centre its columns",
        ),
        Test(
            "column spread",
            b / a,
            1 + 0.05 * design.delta + 4 * np.sqrt(1 / n + 1 / d),
            "A has uneven or correlated columns; whiten them",
        ),
        Test(
            "row spread",
            (PROBES / 2 * rows.var() - 1) / (PROBES / 2 + 1),
            0.02 + 2 / np.sqrt(n),
            "A has uneven or very sparse rows",
        ),
    ]


def _bidiagonal(design: Design) -> Array:
    """The squared entries (a_j, b_j), from the Lanczos steps on A^T A, whose tridiagonal they factor."""
    gram = design.rough.gram(np.full(design.n, design.scale**-2))
    basis, squares = Rows(design.d, float), np.zeros((STEPS, 2))
    new = fixed_rng(2).standard_normal(design.d)
    norm, b = float(np.linalg.norm(new)), 0.0
    for step in range(STEPS):
        basis.append(new := new / (norm or 1))
        new = gram(new).astype(float)
        weights, norm = basis.project_out(new)
        a = max(weights[-1] - b, 1e-30)
        squares[step] = a, (b := norm**2 / a)
    return squares


def law_tests(design: Design, y: Array, channel: Channel) -> list[Test]:
    """The Kolmogorov distance of y from its law, with the slack that rounding to float32 needs."""
    law, y = _reference(channel), np.sort(y)
    at = law[np.r_[0 : law.size : 64, -1]]
    slack = 1e-7 * np.abs(at) + 1e-8 * channel.link.spread
    excess = np.searchsorted(y, at - slack) / y.size - np.searchsorted(law, at) / law.size
    lack = np.searchsorted(law, at, "right") / law.size - np.searchsorted(y, at + slack, "right") / y.size
    spans = ["[{:.3g}, {:.3g}]".format(*each[[each.size // 20, -1 - each.size // 20]]) for each in (y, law)]
    cause = (
        f"y is in other units, or has other labels, another link or other noise than {channel}: "
        f"its middle 90% spans {spans[0]}, where the channel gives {spans[1]} for A x ~ N(0, 1)"
    )
    allowed = np.sqrt(0.03**2 + 6 / design.n + 3 / design.d)
    return [Test("distance of y from its law", max(excess.max(), lack.max()), allowed, cause)]


@functools.lru_cache(maxsize=16)
def _reference(channel: Channel) -> Array:
    """A sorted sample of y, over evenly spread quantiles of G."""
    return np.sort(channel.sample(ndtri((np.arange(2**16) + 0.5) / 2**16), fixed_rng(3)))


def linear_tests(design: Design, z_l: Array, limit: Prediction, xl: Array) -> list[Test]:
    """A^T T_L(y) is signal plus a noise of known size, so its norm gives away its overlap."""
    if not xl.any() or min(design.n, design.d) < SMALLEST:
        return []
    ratio = (z_l @ design.rough.dot(xl) / design.scale) ** 2 / (design.d * z_l @ z_l)  # 1/(1 - rho_L^2)
    chance = np.exp(4.6 * np.sqrt(2 / design.d + 2 / design.n) + 10 / design.d)
    seen, lowest = (
        np.sqrt(max(1 - noise, 0)) for noise in (1 / max(ratio, 1), (1 - limit.linear**2) * chance)
    )
    return [
        Test("missing linear overlap", limit.linear - seen, np.hypot(0.06, limit.linear - lowest), UNRELATED)
    ]


def fit_tests(design: Design, y: Array, limit: Prediction, start: Start) -> list[Test]:
    """An estimate gives each row a P with G | P ~ N(P, nu). Given y too, E[(G - P)^2] must still be nu.

    Each row's ratio has variance at most 2. An excess that costs little overlap passes: 0.06/nu, or less
    where y tells little about G.
    """
    if start.rho == 0 or min(design.n, design.d) < SMALLEST:
        return []
    n, nu = min(design.n, MOST_ROWS), 1 - start.rho**2
    p = start.rho * (design.rough.dot(start.v) / design.scale - start.g / np.sqrt(design.delta))
    rows = np.linspace(0, design.n - 1, n).astype(int)
    _, shift, variance = limit.rule.channel.posterior(y[rows], FAST)(p[rows], nu)
    harmless = min(0.06, 0.14 * (1 - variance.mean() / nu)) / nu
    allowed = np.hypot(harmless, 4.6 * np.sqrt(2 / n + 0.5 / design.d) + 40 / n + 8 / design.d)
    return [Test("excess residual", np.mean(shift**2 + variance) / nu - 1, allowed, UNRELATED)]
