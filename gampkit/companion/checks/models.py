"""The models on which the limits are checked."""

from typing import NamedTuple

import numpy as np

from ...model.additive import LinkChannel
from ...model.design import Design, read_design
from ...model.prior import read_prior
from ...numerics.inputs import Array
from ...theory.prediction import Prediction
from ...theory.public import PowerMethod, predict
from .. import typeset
from ..trials import Setting

CLIP = -1, 0.5  # of the optimal T_s: the proof needs it bounded, and its top is then reached at any d
# The noises of the two estimators are correlated by +0.45 on one link, and by -0.26 on the other. So on each,
# a formula that left out their correlation would fail.
LEANING, FOLDED = "max(g, -0.4*g)", "where(abs(g) < 1, g, abs(g))"


class Recipe(NamedTuple):
    """The arguments of a Model, which takes some milliseconds to make."""

    link: str
    prior: str


# The first two, which between them have both links and both priors, are the ones that can climb to d = 10^6.
MODELS = [
    Recipe(LEANING, "binary:0.3"),
    Recipe(FOLDED, "gaussian"),
    Recipe(LEANING, "gaussian"),
    Recipe(FOLDED, "binary:0.3"),
]


class Model:
    """A link with Gaussian noise, a prior and a delta. Its T_s is the optimal one, clipped to [-1, 0.5].

    Parameters
    ----------
    link, noise_std
        As in `LinkChannel`. On the paper's design, both estimators must overlap with x.
    prior : Prior or str
    delta : float
    design : str
    """

    def __init__(
        self, link: str, prior: str, noise_std: float = 0.2, delta: float = 3.0, design: str = "gaussian"
    ) -> None:
        self.delta, self.design = delta, read_design(design)
        self.name = f"{link}; {prior}{self.design.aside}"
        self.title = typeset.model(link, noise_std, delta, prior)
        self.channel, self.prior = LinkChannel(link, noise_std), read_prior(prior)
        self._optimal = predict(self.channel, delta, design=design)
        if self.design == Design.GAUSSIAN and not (self._optimal.linear and self._optimal.spectral):
            raise ValueError(f"the proof needs both estimators to overlap with x, but here: {self._optimal}")

    def __str__(self) -> str:
        return self.name

    def t_spectral(self, y: Array) -> Array:
        return np.clip(self._optimal.t_spectral(y), *CLIP)

    def limit(self, delta: float | None = None, design: str | None = None) -> Prediction:
        delta, design = delta or self.delta, design or self.design
        return predict(self.channel, delta, prior=self.prior, t_spectral=self.t_spectral, design=design)

    def power_method(self, scale: float = 1.0, sign: int = 1) -> PowerMethod:
        return PowerMethod(self.channel, self.delta, t_spectral=self.t_spectral, scale=scale, sign=sign)

    def setting(self, d: int, delta: float | None = None) -> Setting:
        return Setting(self.channel, delta or self.delta, d, prior=self.prior, design=self.design)
