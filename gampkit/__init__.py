"""Linear, spectral and GAMP estimators for generalized linear models, with their exact limits.

A companion to Mondelli, Thrampoulidis and Venkataramanan, "Optimal Combination of Linear and Spectral
Estimators for Generalized Linear Models" (2022). Numbers in brackets are that paper's equations.
"""

from .algorithms.bayes_gamp import bayes_gamp
from .algorithms.combination import diagnose, estimate
from .algorithms.estimators import ConvergenceWarning, linear_estimator, spectral_estimator
from .algorithms.gamp import gamp
from .algorithms.misfit import MisfitError
from .companion.sweep import sweep
from .model.channels import BernoulliChannel, LinkChannel, PoissonChannel
from .model.lazy import LazyGaussian
from .model.prior import Prior
from .model.simulate import overlap, simulate
from .theory.bayes import bayes_state_evolution, recovery_threshold
from .theory.limits import predict, spectral_threshold
from .theory.power_method import PowerMethod
from .theory.state_evolution import DivergenceError, state_evolution

__all__ = [
    "BernoulliChannel",
    "ConvergenceWarning",
    "DivergenceError",
    "LazyGaussian",
    "LinkChannel",
    "MisfitError",
    "PoissonChannel",
    "PowerMethod",
    "Prior",
    "bayes_gamp",
    "bayes_state_evolution",
    "diagnose",
    "estimate",
    "gamp",
    "linear_estimator",
    "overlap",
    "predict",
    "recovery_threshold",
    "simulate",
    "spectral_estimator",
    "spectral_threshold",
    "state_evolution",
    "sweep",
]
