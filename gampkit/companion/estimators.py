"""The estimators that a sweep can run. Each knows how it is computed, its limit, and its look in a plot."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..algorithms.bayes_gamp import refine
from ..algorithms.combination import TOL, Pair
from ..algorithms.convergence import ConvergenceWarning
from ..model.channel import Channel
from ..model.prior import Prior
from ..model.recognised import Recognised
from ..numerics.inputs import Array, numbers, real, widest
from ..theory.bayes import START_FLOOR, bayes_limit
from ..theory.prediction import Prediction
from ..theory.public import predict
from .style import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, SKY, Look, own_look
from .trials import GAMP_STEPS


@dataclass
class Theory:
    """The predictions at one delta, each made when an estimator first asks. `options` are `predict`'s."""

    channel: Channel
    delta: float
    prior: Prior | str | None = None
    options: dict[str, Any] = field(default_factory=lambda: {"floor": "auto"})
    design: str = "gaussian"

    @cached_property
    def asked(self) -> Prediction:
        return self._predict(**self.options)

    @cached_property
    def joint(self) -> Prediction:
        return self._predict(**self.options | {"t_linear": "joint"})

    @cached_property
    def of_gamp(self) -> Prediction:
        """`bayes_gamp`'s own start; or the default estimators if they are asked for, to share their xs."""
        is_default = self.asked.preprocessing is self._predict(floor="auto").preprocessing
        return self.asked if is_default else self._predict(floor=START_FLOOR)

    def _predict(self, **options: Any) -> Prediction:
        return predict(self.channel, self.delta, prior=self.prior, design=self.design, **options)


class Outcome(NamedTuple):
    estimate: Array  # (d,)
    converged: bool


class Trial:
    """One A and y, and the work on them that estimators share. It does not have x."""

    def __init__(self, A: Any, y: Array, theory: Theory, tol: float = TOL) -> None:
        self.A, self.y, self.theory = A, y, theory
        self.asked = Pair(Recognised(A, theory.asked.design), y, theory.asked, tol)

    @cached_property
    def joint(self) -> Pair:
        return Pair(self.asked.design, self.y, self.theory.joint, self.asked.tol, shares_with=self.asked)

    @cached_property
    def of_gamp(self) -> Pair:
        if self.theory.of_gamp.preprocessing is self.theory.asked.preprocessing:
            return self.asked
        return Pair(self.asked.design, self.y, self.theory.of_gamp, self.asked.tol)

    def outcome(self, estimate: Array, converged: bool) -> Outcome:
        """From an estimate as a Pair holds it."""
        return Outcome(self.asked.field.from_parts(estimate), converged)


@dataclass(frozen=True)
class Estimator(ABC):
    name: str
    look: Look | None  # a user's own estimator gets one from the plot
    steps: ClassVar[float] = 0  # of a solver of its own, beyond the eigen-solve that all share
    needs_xs: ClassVar[bool] = True  # that of the preprocessing which was asked for
    runs_last: ClassVar[bool] = False

    @abstractmethod
    def limit(self, theory: Theory) -> float:
        """Its overlap as d -> inf; NaN if that is not known."""

    @abstractmethod
    def run(self, trial: Trial) -> Outcome: ...


class Linear(Estimator):
    needs_xs = False

    def limit(self, theory: Theory) -> float:
        return theory.asked.linear

    def run(self, trial: Trial) -> Outcome:
        return trial.outcome(trial.asked.linear, converged=True)


class Spectral(Estimator):
    def limit(self, theory: Theory) -> float:
        return theory.asked.spectral

    def run(self, trial: Trial) -> Outcome:
        return trial.outcome(trial.asked.spectral, trial.asked.solved.top.converged)


class Combined(Estimator):
    def limit(self, theory: Theory) -> float:
        return theory.asked.combined

    def run(self, trial: Trial) -> Outcome:
        return trial.outcome(trial.asked.combined, trial.asked.converged(trial.theory.asked.weights))


class BayesCombined(Estimator):
    def limit(self, theory: Theory) -> float:
        return theory.asked.bayes

    def run(self, trial: Trial) -> Outcome:
        return trial.outcome(trial.asked.bayes, trial.asked.converged(trial.theory.asked.weights))


class JointlyTuned(Estimator):
    def limit(self, theory: Theory) -> float:
        return theory.joint.combined

    def run(self, trial: Trial) -> Outcome:
        return trial.outcome(trial.joint.combined, trial.joint.converged(trial.theory.joint.weights))


@dataclass(frozen=True)
class Gamp(Estimator):
    start: str
    steps = GAMP_STEPS
    needs_xs = False

    def limit(self, theory: Theory) -> float:
        return float(bayes_limit(theory.of_gamp, self.start).overlap[-1])

    def run(self, trial: Trial) -> Outcome:
        fit = refine(trial.of_gamp, self.start)
        return Outcome(fit.x, fit.converged)


@dataclass(frozen=True)
class Own(Estimator):
    """A user's function(A, y). It runs last: its products would change what a lazy A gives the others."""

    function: Callable
    steps = GAMP_STEPS
    needs_xs = False
    runs_last = True

    def limit(self, theory: Theory) -> float:
        return np.nan

    def run(self, trial: Trial) -> Outcome:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            result = self._call(trial)
        others = [each for each in caught if not issubclass(each.category, ConvergenceWarning)]
        for each in others:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
        if not np.isfinite(result).all():  # it found no direction, and that trial counts too
            return Outcome(np.zeros(result.size), converged=False)
        return Outcome(result, converged=len(others) == len(caught))

    def _call(self, trial: Trial) -> Array:
        A, d = trial.A, trial.A.shape[1]
        if not trial.asked.A.lazy:
            A = A.view()
            A.flags.writeable = False  # the next estimator gets the same A
        try:
            result = self.function(A, trial.y.copy())
        except (AttributeError, IndexError, NotImplementedError, TypeError, ValueError) as error:
            if not trial.asked.A.lazy:
                raise
            raise ValueError(
                f"{self.name} failed with {error!r}. A sweep's A is lazy: it has only `shape` and the "
                "products A @ v and A.T @ u. If the estimator needs a stored matrix, pass lazy=False"
            ) from error
        read = numbers if A.dtype.kind == "c" else real
        result = read(f"the result of {self.name}", [] if result is None else result)
        if result.size != d or result.squeeze().ndim > 1:
            raise ValueError(
                f"{self.name} must return one vector of d = {d} entries, not shape {result.shape}"
            )
        return result.ravel().astype(widest(result.dtype))


ESTIMATORS = {
    estimator.name: estimator
    for estimator in (
        Linear("linear", Look("linear", BLUE, "o", "--")),
        Spectral("spectral", Look("spectral", ORANGE, "s", "-.")),
        Combined("combined", Look("combined", GREEN, "^", "-")),
        BayesCombined("bayes", Look("Bayes combination", PINK, "D", ":")),
        JointlyTuned("joint", Look("jointly tuned", RED, "v", (0, (5, 1, 1, 1, 1, 1)))),
        Gamp("gamp", Look("GAMP, combined start", INK, "P", "-"), start="combined"),
        Gamp("gamp_linear", Look("GAMP, linear start", SKY, "x", (0, (2, 2))), start="linear"),
        Gamp("gamp_spectral", Look("GAMP, spectral start", GREY, "+", (0, (1, 3))), start="spectral"),
    )
}
LOOKS = {name: estimator.look for name, estimator in ESTIMATORS.items() if estimator.look}
OF_THEOREM_1 = "linear", "spectral", "combined", "bayes"


def read_estimators(given: Iterable[str | Callable] | str | Callable) -> list[Estimator]:
    """From names and functions, in their order and without repeats."""
    items = [given] if isinstance(given, str) or callable(given) else list(given)
    if not items or not all(
        callable(item) or (isinstance(item, str) and item in ESTIMATORS) for item in items
    ):
        raise ValueError(
            f"estimators must be functions of (A, y), or among {', '.join(ESTIMATORS)}; not {items}"
        )
    chosen: dict[str, Estimator] = {}
    for item in items:
        estimator = ESTIMATORS[item] if isinstance(item, str) else _own(item)
        if (ESTIMATORS | chosen).get(estimator.name, estimator) != estimator:
            raise ValueError(
                f"two estimators are called {estimator.name!r}: give your function a __name__ of its own"
            )
        chosen[estimator.name] = estimator
    return list(chosen.values())


def _own(function: Any) -> Own:
    named = function if hasattr(function, "__name__") else getattr(function, "func", type(function))
    name = getattr(named, "__name__", type(named).__name__)
    return Own(name, None, function)


def looks_for(names: Iterable[str]) -> dict[str, Look]:
    """A look for each name in a table. Users' own estimators are labelled by name, and all differ."""
    own = {name: own_look(name, index) for index, name in enumerate(n for n in names if n not in LOOKS)}
    return LOOKS | own
