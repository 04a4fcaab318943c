"""Our limits against values that other people published, or that their software gives."""

from collections.abc import Iterator
from math import inf

import pandas as pd

from ...model.additive import LinkChannel
from ...theory.bayes import bayes_state_evolution, recovery_threshold
from ...theory.public import spectral_threshold
from ..trials import Row
from .claims import PUBLISHED
from .exact import QUADRATURE
from .verdict import Measure, row_of, verdict

THREE_DECIMALS = 5e-4  # the rounding of a value that is given to three
TABULATED = 1e-5  # the accuracy of our Bayes-optimal state evolution, which interpolates a table

MONDELLI = "Mondelli and Montanari, COLT 2018"
BARBIER = "Barbier, Krzakala, Macris, Miolane and Zdeborová, PNAS 2019, as quoted by Aubin et al., PMLR 107"
TREE_AMP = "Tree-AMP, the software of Baker, Aubin, Krzakala and Zdeborová"

RECOVERY_THRESHOLDS = [  # with no noise: link, prior, value and source
    ("abs(g)", "gaussian", 1.128, BARBIER),
    ("sign(g)", "binary:0.5", 1.493, TREE_AMP),
    ("g", "sparse:0.5", 0.686, TREE_AMP),
]
FINAL_ERRORS = [  # from running Tree-AMP, and rescaled to E[X^2] = 1: link, noise, prior, delta and error
    ("g", 0.2, "sparse:0.25", 0.3, 0.57626969),
    ("g", 0.2, "sparse:0.25", 1, 0.02562899),
    ("sign(g)", 0, "sparse:0.25", 2, 0.08593320),
    ("sign(g)", 0, "gaussian", 1, 0.51373636),
    ("sign(g)", 0, "binary:0.5", 1, 0.43928526),
]


def published_checks() -> pd.DataFrame:
    """`predicted` is our value, and `measured` that of the `source`."""
    return pd.DataFrame(list(_rows()))


def _rows() -> Iterator[Row]:
    for link in "g**2", "abs(g)":
        ours = spectral_threshold(LinkChannel(link))
        yield _row(Measure("spectral threshold", PUBLISHED, ours, 1 / 2), link, QUADRATURE, MONDELLI)
    for link, prior, theirs, source in RECOVERY_THRESHOLDS:
        ours = recovery_threshold(LinkChannel(link), prior=prior)
        yield _row(
            Measure("recovery threshold", PUBLISHED, ours, theirs), f"{link}; {prior}", THREE_DECIMALS, source
        )
    for link, noise, prior, delta, theirs in FINAL_ERRORS:
        ours = bayes_state_evolution(LinkChannel(link, noise), delta, prior=prior).mse[-1]
        model = f"{link}; {prior}; noise {noise}; delta {delta}"
        yield _row(Measure("final error of GAMP", PUBLISHED, ours, theirs), model, TABULATED, TREE_AMP)


def _row(measure: Measure, model: str, tolerance: float, source: str) -> Row:
    return row_of(measure, model, inf, 1) | verdict(measure, tolerance, tolerance) | {"source": source}
