"""Each limit of Section 5 as a measurement that can fail. Every function here returns rows of one table."""

from .bayes import BAYES_MODELS, bayes_checks
from .exact import identity_checks, recursion_checks
from .iteration import lemma6_checks, state_checks
from .ladder import Ladder
from .models import MODELS, Model
from .theorem import theorem_checks
from .verdict import CheckFailure, require

__all__ = [
    "BAYES_MODELS",
    "MODELS",
    "CheckFailure",
    "Ladder",
    "Model",
    "bayes_checks",
    "identity_checks",
    "lemma6_checks",
    "recursion_checks",
    "require",
    "state_checks",
    "theorem_checks",
]
