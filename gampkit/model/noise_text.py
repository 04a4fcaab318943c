"""Noise as text: `laplace:0.3`, `t:3:0.2`, `uniform(-1, 2)`, or a mixture, `0.9*norm:0.1 + 0.1*norm:3`."""

import ast
import re
from typing import Any, NamedTuple

_FORMS = "write it like laplace:0.3 (name:scale), t:3:0.2 (name:shape:scale) or uniform(loc=-1, scale=2)"
_NAMES = {"gaussian": "norm", "normal": "norm", "student": "t"}
_PLUS = r"(?<!\de)\+"  # but not that of 1e+3
_TERM = r"(?:(?P<share>[\d.e+-]+)\s*\*?\s*)?(?P<law>[a-z].*)"


class Term(NamedTuple):
    share: float
    law: Any  # frozen


def read_terms(text: str) -> list[Term]:
    """Each law of a sum, with its share."""
    parts = [re.fullmatch(_TERM, part.strip()) for part in re.split(_PLUS, text.lower().replace("−", "-"))]
    terms = [part for part in parts if part]
    if len(terms) < len(parts):
        raise ValueError(f"cannot read the noise {text!r}: {_FORMS}")
    if len(terms) > 1 and not all(term["share"] for term in terms):
        raise ValueError(
            f"each law in the noise {text!r} needs its share of the rows, as in 0.9*norm:0.1 + 0.1*norm:3"
        )
    if len(terms) == 1 and terms[0]["share"]:
        raise ValueError(f"the noise {text!r} has a share but no second law; for a scale, {_FORMS}")
    return [Term(float(term["share"] or 1), read_law(term["law"])) for term in terms]


def read_law(text: str) -> Any:
    """One frozen law of scipy.stats. Only its name and plain numbers are taken from the text."""
    from scipy import stats

    if re.search(_PLUS, text.lower()):
        raise ValueError(
            f"the noise {text!r} is a mixture: make a channel for each law, and a MixtureChannel of them"
        )
    call = _as_call(text)
    name = ast.unparse(call.func)
    family = getattr(stats, _NAMES.get(name, name), None)
    if not isinstance(family, stats.rv_continuous):
        raise ValueError(
            f"the noise {name!r} is not a continuous law of scipy.stats, such as laplace, t or cauchy"
        )
    if name == "uniform" and ":" in text:
        raise ValueError(
            f"the noise {text!r} is ambiguous: write uniform(loc=-1, scale=2) for noise on [-1, 1]"
        )
    try:
        numbers = [float(ast.literal_eval(node)) for node in call.args]
        named = {str(word.arg): float(ast.literal_eval(word.value)) for word in call.keywords}
        if ":" in text and len(numbers) != family.numargs:
            raise TypeError
        return family(*numbers, **named)
    except (TypeError, ValueError):
        shapes = f"{name} takes {family.shapes + ' and then ' if family.shapes else ''}a scale"
        raise ValueError(f"cannot read the noise {text!r}: {shapes}; {_FORMS}") from None


def _as_call(text: str) -> ast.Call:
    """`t:3:0.2` as the syntax of `t(3, scale=0.2)`."""
    source = re.sub(r"\b(scipy\.)?stats\.", "", text.lower().replace("−", "-").strip())
    if "(" not in source:
        name, *numbers = source.split(":")
        scale = [f"scale={last}" for last in numbers[-1:]]
        source = f"{name}({', '.join(numbers[:-1] + scale)})"
    try:
        call = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        call = None
    if not isinstance(call, ast.Call) or (":" in text and "," in text):
        raise ValueError(f"cannot read the noise {text!r}: {_FORMS}")
    return call
