"""Notebook parameters, from whatever form a shell, YAML or papermill delivers them in.

pydantic converts and checks each value. What is written here is which kind each name has.
"""

import ast
import contextlib
import itertools
import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, TypeAdapter, ValidationError

from ..companion.trials import MOST_TRIALS
from ..model.additive import LinkChannel
from ..model.channel import Channel
from ..model.design import read_design
from ..model.noise_text import read_terms
from ..model.prior import read_prior
from ..numerics.formula import Formula

_COMMAS_IN_NUMBERS = (
    r"\d,0\d",  # 1,05
    r"^\W*\d{1,3}(,\d{3})+\W*$",  # 2,500
    r"^(?=.*;).*\d,\d",  # 0,5; 1,5
    r"^(?!.*\.)(?=.*\d,?\s+\d).*\d,\d",  # 1,5 2,5
)
_POINTS_FOR_THOUSANDS = r"\s*\d{1,3}(\.\d{3})+\s*"
SMALLEST_FLOAT_SIZE = 100  # papermill turns 2.000 into 2.0 and 2e2 into 200.0, and nobody types 2e1
_OUTER_BRACKETS = r"\[(.*)\]|\((['\"].*|[^()]*,[^()]*)\)"  # but not those of (g + 1)*(g - 1)


def convert(name: str, value: Any) -> Any:
    """The value that the parameter of this name stands for; refused if it is wrong or ambiguous."""
    if name == "channel" and isinstance(value, Channel):
        return value
    try:
        return TypeAdapter(_KINDS.get(name, _Literal)).validate_python(value)
    except ValidationError as failure:
        error = failure.errors()[0]
    if error["type"] == "value_error":
        raise ValueError(f"{name}: {error['ctx']['error']}")
    rule = error["msg"].replace("Input should", "must").replace("greater than 0", "positive")
    rule = rule.replace("less than or equal to", "at most")
    raise ValueError(f"{name} {rule}, not {value!r}")


def _literal(value: Any) -> Any:
    """What Python reads in the text, or else the text."""
    if isinstance(value, str):
        with contextlib.suppress(SyntaxError, ValueError):
            text = value.strip().replace("−", "-")
            return ast.literal_eval(text.title() if text.lower() in ("true", "false") else text)
    return value


def _number(value: Any) -> Any:
    if isinstance(_literal(value), bool) or "," in str(value):
        raise ValueError(f"write one number, such as 0.5 or 1e5, with no commas; not {value!r}")
    return _literal(value)


def _whole_number(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(_POINTS_FOR_THOUSANDS, value):
        raise ValueError(f"{value!r} is ambiguous: write a whole number with no point, such as 2000 or 2")
    return _number(value)


def _size(value: Any) -> Any:
    is_small_float = isinstance(value, float) and value < SMALLEST_FLOAT_SIZE
    return _whole_number(f"{value:.3f}" if is_small_float else value)


def _items(value: Any, at_spaces: bool = False) -> list:
    """The items of `a, b`, `[a, b]` or `(a, b)`; a comma inside a function's brackets does not count."""
    if not isinstance(value, str):
        items = list(value) if hasattr(value, "__iter__") else [value]
    elif at_spaces and re.search("|".join(_COMMAS_IN_NUMBERS), value):
        raise ValueError(f"{value!r} is ambiguous: write numbers like 1000 and 0.5, in [a, b]")
    else:
        brackets = re.fullmatch(_OUTER_BRACKETS, value.strip(), re.DOTALL)
        items = [""]
        for part in re.split(
            r"([,;\s])" if at_spaces else "([,;])", brackets[0][1:-1] if brackets else value
        ):
            is_break = re.fullmatch(r"[,;\s]", part) and items[-1].count("(") == items[-1].count(")")
            items[-1:] = [items[-1], ""] if is_break else [items[-1] + part]
        for a, b in itertools.pairwise(items):
            if not at_spaces and a[-1:].isdigit() and b[:1].isdigit() and f"{a},{b}" in value:
                raise ValueError(f"{value!r} is ambiguous: write 0.5 for a half, and a space between items")
        items = [item.strip().strip("'\"") for item in items if item.strip()]
    if not items:
        raise ValueError("the list is empty")
    return items


def _names(value: Any) -> list:
    items = value if isinstance(value, list | tuple) else str(value or "").strip("[]").split(",")
    return [name for item in items if (name := str(item).strip().strip("'\""))]


def _accepted_by(check: Callable[[Any], object]) -> Any:
    """The kind of whatever `check` does not refuse. The value stays as it is, so that a CSV can record it."""

    def accept(value: Any) -> Any:
        check(value)
        return value

    return Annotated[Any, AfterValidator(accept)]


def _check_preprocessing(words: tuple[str, ...], value: Any) -> None:
    if str(value).strip().lower() not in words:
        Formula(value, "the function", "y")


def _check_noise(value: Any) -> None:
    if isinstance(value, str) and value:
        read_terms(value)


def _check_style(value: Any) -> None:
    import matplotlib.style

    try:
        with matplotlib.style.context(value or {}):
            pass
    except OSError:
        raise ValueError(f"{value!r} is not a matplotlib style, such as ggplot, or a file") from None


def _kind_of_channel(value: Any) -> str:
    kind = str(value).strip().lower().removesuffix("channel")
    return "gaussian" if kind == "link" else kind


_Literal = Annotated[Any, BeforeValidator(_literal)]
_Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else str(value))]
_Flag = Annotated[bool, BeforeValidator(lambda value: str(value).strip())]
_Positive = Annotated[FiniteFloat, Field(gt=0), BeforeValidator(_number)]
_NotNegative = Annotated[FiniteFloat, Field(ge=0), BeforeValidator(_number)]
_Count = Annotated[int, Field(gt=0), BeforeValidator(_whole_number)]
_Size = Annotated[int, Field(gt=0), BeforeValidator(_size)]
_Link: Any = _accepted_by(partial(LinkChannel, noise_std=0))
_Prior: Any = _accepted_by(read_prior)
_NUMBERS, _TEXTS = (
    BeforeValidator(partial(_items, at_spaces=True)),
    BeforeValidator(partial(_items, at_spaces=False)),
)

_KINDS: dict[str, Any] = {
    "seed": Annotated[int, Field(ge=0), BeforeValidator(_whole_number)],
    **dict.fromkeys(("output_dir", "file", "matrix", "response"), _Text),
    "ignore": Annotated[list[_Text], BeforeValidator(_names)],
    "style": _accepted_by(_check_style),
    "channel": Annotated[Literal["gaussian", "bernoulli", "poisson"], BeforeValidator(_kind_of_channel)],
    "link": _accepted_by(lambda link: link == "" or LinkChannel(link)),
    "links": Annotated[list[_Link], _TEXTS],
    "noise": _accepted_by(_check_noise),
    "noise_std": _NotNegative,
    "noise_stds": Annotated[list[_NotNegative], _NUMBERS],
    "prior": _Prior,
    "priors": Annotated[list[_Prior], _TEXTS],
    "t_linear": _accepted_by(partial(_check_preprocessing, ("optimal", "joint"))),
    "t_spectral": _accepted_by(partial(_check_preprocessing, ("optimal",))),
    "design": _accepted_by(read_design),
    **dict.fromkeys(("delta", "photons"), _Positive),
    "deltas": Annotated[list[_Positive], _NUMBERS],
    "dimensions": Annotated[list[_Size], _NUMBERS],
    **dict.fromkeys(("shrink", "side", "frames"), _Count),
    **dict.fromkeys(("d", "dense_d", "gain_d", "calibration"), _Size),
    **dict.fromkeys(("trials", "calibration_trials"), Annotated[_Count, Field(le=MOST_TRIALS)]),
    **dict.fromkeys(("lazy", "check"), _Flag),
}
