"""Linear, spectral and GAMP estimators for generalized linear models, with their exact limits.

An unknown x of d entries is seen through n measurements y, one for each entry of A @ x. A *channel* says how
each y comes from its entry. `predict` says how well x can be found, `simulate` makes data, `estimate` and
`bayes_gamp` find x, and `sweep` and `plot` set trials beside the theory. `learn` finds x with no channel.

This is a companion to Mondelli, Thrampoulidis and Venkataramanan, "Optimal Combination of Linear and Spectral
Estimators for Generalized Linear Models" (2022). Numbers in brackets are that paper's equations. Examples
assume `import gampkit as gk` and `import numpy as np`.
"""

from .algorithms.bayes_gamp import bayes_gamp
from .algorithms.convergence import ConvergenceWarning
from .algorithms.estimate import diagnose, estimate
from .algorithms.learning.learn import learn
from .algorithms.misfit import MisfitError
from .algorithms.public import gamp, linear_estimator, spectral_estimator
from .companion.plots import plot
from .companion.sweep import sweep
from .model.additive import LinkChannel
from .model.channel import Channel
from .model.diffraction import CodedDiffraction
from .model.discrete import BernoulliChannel, PoissonChannel
from .model.lazy import LazyGaussian
from .model.mixture import MixtureChannel
from .model.prior import Prior
from .model.simulate import overlap, simulate
from .numerics.steps import DivergenceError
from .theory.bayes import bayes_state_evolution, recovery_threshold
from .theory.public import PowerMethod, predict, spectral_threshold, state_evolution

__all__ = [
    "BernoulliChannel",
    "Channel",
    "CodedDiffraction",
    "ConvergenceWarning",
    "DivergenceError",
    "LazyGaussian",
    "LinkChannel",
    "MisfitError",
    "MixtureChannel",
    "PoissonChannel",
    "PowerMethod",
    "Prior",
    "bayes_gamp",
    "bayes_state_evolution",
    "diagnose",
    "estimate",
    "gamp",
    "learn",
    "linear_estimator",
    "overlap",
    "plot",
    "predict",
    "recovery_threshold",
    "simulate",
    "spectral_estimator",
    "spectral_threshold",
    "state_evolution",
    "sweep",
]
