"""Each limit of Section 5 as a measurement that can fail. Every function here returns rows of one table."""

from .bayes import BAYES_MODELS, bayes_checks
from .designs import DESIGN_MODELS, design_checks
from .exact import identity_checks, recursion_checks
from .figure import exact_figure, ladder_figure
from .iteration import lemma6_checks, state_checks
from .ladder import Ladder
from .models import MODELS, Model
from .published import published_checks
from .theorem import theorem_checks
from .verdict import CheckFailure, require

__all__ = [
    "BAYES_MODELS",
    "DESIGN_MODELS",
    "MODELS",
    "CheckFailure",
    "Ladder",
    "Model",
    "bayes_checks",
    "design_checks",
    "exact_figure",
    "identity_checks",
    "ladder_figure",
    "lemma6_checks",
    "published_checks",
    "recursion_checks",
    "require",
    "state_checks",
    "theorem_checks",
]
