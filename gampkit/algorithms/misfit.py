"""Does the theory apply to this A and y? Tests that use only products, and name the likely cause."""

from typing import NamedTuple

import numpy as np

from ..model.design import PROBES, Design, fixed_rng
from ..model.inputs import Array
from ..model.rows import Rows
from ..theory.law import law
from ..theory.limits import Prediction

STEPS = 6
SMALLEST = 20  # a design with fewer rows or columns has too few entries to judge
_UNRELATED = "y has more noise than stated, or comes from another link, or its order is not that of A's rows"


class Test(NamedTuple):
    name: str
    value: float
    limit: float
    cause: str

    @property
    def passed(self) -> bool:
        return bool(self.value <= self.limit)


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
    rows = design.row_powers / design.scale**2
    left, right, squares = Rows(n, float), Rows(d, float), np.zeros((STEPS, 2))
    new = fixed_rng(2).standard_normal(d)
    norm = right.project_out(new)[1]
    for step in range(STEPS):
        for side, (here, there, product) in enumerate(
            [(right, left, design.dot), (left, right, design.tdot)]
        ):
            here.append(new := new / (norm or 1))
            new = product(new) / design.scale
            norm = there.project_out(new)[1]
            squares[step, side] = norm**2
    degrees = np.array([n, d - 1]) - np.arange(STEPS)[:, None]
    entries = squares / degrees / (squares.sum() / degrees.sum())
    limits = 1.2 + 8 / np.sqrt(degrees)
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


def law_tests(design: Design, y: Array, limit: Prediction) -> list[Test]:
    """The Kolmogorov distance of y from its law, allowing for y that were stored in float32."""
    own = law(limit.rule.channel)
    order = np.argsort(own.y)
    nodes, below, y = own.y[order], np.r_[0, np.cumsum(own.p[order])], np.sort(y)
    slack = 1e-7 * np.abs(nodes) + 1e-8 * limit.rule.channel.link.spread
    at = np.r_[nodes - slack, nodes + slack]
    expected = below[np.searchsorted(nodes, at)]
    if limit.rule.channel.noise_std and not limit.rule.channel.deterministic:  # a node stands mid-step
        at, expected = nodes, (below[1:] + below[:-1]) / 2
    distance = np.abs(np.searchsorted(y, at) / y.size - expected).max()
    cause = (
        f"y is in other units or has other labels, or has another link or noise level, than {limit.rule.channel}: "
        f"its middle 90% spans [{y[y.size // 20]:.3g}, {y[-1 - y.size // 20]:.3g}], where the channel gives "
        "[{:.3g}, {:.3g}] for A x ~ N(0, 1)".format(*nodes[np.searchsorted(below[1:], [0.05, 0.95])])
    )
    return [
        Test("distance of y from its law", distance, np.sqrt(0.03**2 + 6 / design.n + 3 / design.d), cause)
    ]


def linear_tests(design: Design, z_l: Array, norm: float, limit: Prediction) -> list[Test]:
    """|xL|^2 is rho_L^2 signal and 1 - rho_L^2 noise. The noise is known, so |xL| gives away rho_L."""
    if min(design.n, design.d) < SMALLEST or limit.linear < 0.1:
        return []
    ratio = (norm / design.scale) ** 2 / (np.mean(z_l**2) / design.delta)
    ratio *= np.exp(6 * np.sqrt(2 / design.d + 4 / design.n))  # at most this, but for one time in 10^5
    return [Test("overlap missing from xL", limit.linear - max(1 - 1 / ratio, 0) ** 0.5, 0.04, _UNRELATED)]


def spectral_tests(design: Design, z_s: Array, product: Array, limit: Prediction) -> list[Test]:
    """The top eigenvalue, sum_i T_s(y_i) (A xs)_i^2 / d, must stand as far from the bulk as predicted."""
    if min(design.n, design.d) < SMALLEST:
        return []
    terms = z_s * (product / design.scale) ** 2 / design.d
    allowed = 0.3 * (limit.top_eigenvalue - limit.bulk_edge) + 10 * np.linalg.norm(terms)
    return [Test("shortfall of the top eigenvalue", limit.top_eigenvalue - terms.sum(), allowed, _UNRELATED)]
