"""A simulated visual neuron under correlated noise, on which `learn` meets the classical estimators."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..algorithms.convergence import ConvergenceWarning
from ..algorithms.learning.learn import learn
from ..model.channel import Channel
from ..numerics.inputs import Array
from . import classical
from .parallel import Job, run_jobs
from .style import BLUE, GREEN, GREY, INK, ORANGE, PINK, Look

NEIGHBOURS = 0.5  # the correlation of two adjacent pixels
GREY_LEVEL, CONTRAST = 128, 30
WIDTH, STRIPES, TILT = 0.18, 3, 0.5  # of the field: a share of the side, cycles across it, and radians
COPIES = 6  # of A, that the estimators hold at once

ESTIMATORS: dict[str, Callable] = {
    "spike-triggered average": classical.weighted_mean,
    "whitened average": classical.least_squares,
    "whitened covariance": classical.principal_hessian_direction,
    "sliced inverse regression": classical.sliced_inverse_regression,
    "sliced average variance": classical.sliced_average_variance,
    "learn": lambda A, y: learn(A, y).x,
}
LOOKS = {
    name: Look(name, colour, marker)
    for name, colour, marker in zip(ESTIMATORS, (GREY, BLUE, ORANGE, GREEN, PINK, INK), "xos^DP", strict=True)
}


class Neuron:
    """Its receptive field `x`, shape (side^2,), is a Gabor patch, scaled so that A x has variance 1."""

    def __init__(self, channel: Channel, side: int) -> None:
        self.channel, self.side = channel, side
        down, across = (np.mgrid[:side, :side] - (side - 1) / 2) / side
        stripes = np.cos(2 * np.pi * STRIPES * (across * np.cos(TILT) + down * np.sin(TILT)))
        field = (stripes * np.exp(-(down**2 + across**2) / (2 * WIDTH**2))).ravel()
        along_a_side = np.linalg.cholesky(
            NEIGHBOURS ** np.abs(np.subtract.outer(np.arange(side), np.arange(side)))
        )
        self._blur = CONTRAST * np.kron(along_a_side, along_a_side).T
        self.x = field / np.linalg.norm(self._blur @ field)

    def record(self, frames: int, seed: Any) -> tuple[Array, Array]:
        """The frames as the rows of A, and the counts y."""
        rng = np.random.default_rng(seed)
        noise = rng.standard_normal((frames, self.x.size)) @ self._blur
        return GREY_LEVEL + noise, self.channel.sample(noise @ self.x, rng)

    def score(self, A: Array, fields: dict[str, Array]) -> pd.DataFrame:
        """The `overlap` of each `estimator`, and the `sign` that would turn it to the true field."""
        found = np.array([np.corrcoef(A @ field, A @ self.x)[0, 1] for field in fields.values()])
        return pd.DataFrame({"estimator": list(fields), "overlap": np.abs(found), "sign": np.sign(found)})

    def compare(self, lengths: Sequence[int], *, trials: int, seed: int) -> pd.DataFrame:
        """The `error` of each estimator in each `trial`, at each number of `frames`."""

        def one(frames: int, trial: int, seed: np.random.SeedSequence) -> pd.DataFrame:
            A, y = self.record(frames, seed)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # such a run counts
                table = self.score(A, {name: estimator(A, y) for name, estimator in ESTIMATORS.items()})
            return table.drop(columns="sign").assign(error=1 - table.overlap**2, frames=frames, trial=trial)

        jobs = [
            Job(partial(one, frames, trial), COPIES * frames * self.x.nbytes)
            for frames in lengths
            for trial in range(trials)
        ]
        return pd.concat(run_jobs(jobs, seed, label="recordings"), ignore_index=True)

    def draw(self, ax: Axes, field: Array, title: str) -> None:
        largest = np.abs(field).max()
        ax.imshow(field.reshape(self.side, self.side), cmap="RdBu_r", vmin=-largest, vmax=largest)
        ax.set_title(title)
