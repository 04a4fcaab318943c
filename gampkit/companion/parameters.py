"""Notebook parameters, from whatever form a shell, YAML or papermill delivers them in."""

import ast
import contextlib
import re
from collections.abc import Callable
from typing import Any

from ..model import inputs
from ..model.channels import BernoulliChannel, Channel, LinkChannel, PoissonChannel
from ..model.formula import Formula
from ..model.link import Link
from ..model.prior import Prior, read_prior

Reader = Callable[[str, Any], Any]
CHANNELS = ("gaussian", "bernoulli", "poisson")


def convert(name: str, value: Any) -> Any:
    """The value that the parameter of this name stands for; refused if it is wrong or ambiguous."""
    return _READERS.get(name, _literal)(name, value)


def make_channel(kind: str, link: str | Callable, noise_std: float) -> Channel:
    """The channel of that kind. Only the gaussian one uses `noise_std`."""
    if kind == "gaussian":
        return LinkChannel(link, noise_std)
    return BernoulliChannel(link) if kind == "bernoulli" else PoissonChannel(link)


def _literal(name: str, value: Any) -> Any:
    if isinstance(value, str):
        with contextlib.suppress(SyntaxError, ValueError):
            return ast.literal_eval(value.title() if value.lower() in ("true", "false") else value)
    return value


def _number(name: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(value.replace("−", "-"))
    raise ValueError(f"{name} must be one number, such as 0.5 or 1e5 (with no commas), not {value!r}")


def _positive(name: str, value: Any) -> float:
    return inputs.positive(name, _number(name, value))


def _count(name: str, value: Any) -> int:
    return inputs.count(name, _number(name, value))


def _not_negative(name: str, value: Any) -> float:
    if (value := inputs.number(name, _number(name, value))) < 0:
        raise ValueError(f"{name} must not be negative, but is {value}")
    return value


def _seed(name: str, value: Any) -> int:
    if _not_negative(name, value) % 1:
        raise ValueError(f"{name} must be a whole number, not {value}")
    return int(_number(name, value))


def _flag(name: str, value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "1", "false", "no", "0"):
        raise ValueError(f"{name} must be true or false, not {value!r}")
    return word in ("true", "yes", "1")


def _text(name: str, value: Any) -> str:
    return "" if value is None else str(value)


def _style(name: str, value: Any) -> str:
    if value:
        import matplotlib.style

        try:
            with matplotlib.style.context(value):
                pass
        except OSError:
            raise ValueError(
                f"style must be a matplotlib style, such as ggplot, or a file: not {value!r}"
            ) from None
    return _text(name, value)


def _link(name: str, value: Any) -> Any:
    Link(value)
    return value


def _preprocessing(name: str, value: Any) -> Any:
    words = ("optimal", "joint") if name == "t_linear" else ("optimal",)
    if str(value).strip().lower() not in words:
        Formula(value, name, "y")
    return value


def _prior(name: str, value: Any) -> str | Prior:
    read_prior(value)
    return value


def _channel(name: str, value: Any) -> str:
    kind = str(value).strip().lower().removesuffix("channel")
    if kind not in (*CHANNELS, "link"):
        raise ValueError(f"channel must be one of {', '.join(CHANNELS)}, not {value!r}")
    return "gaussian" if kind == "link" else kind


def _list_of(read: Reader) -> Reader:
    def read_list(name: str, value: Any) -> list:
        if isinstance(value, str):
            if re.search(r"\d,0\d|^\s*\d{1,3}(,\d{3})+\s*$", value) or (
                ";" in value and re.search(r"\d,\d", value) and name != "links"
            ):
                raise ValueError(
                    f"{name} = {value!r} is ambiguous: write numbers like 1000 and 0.5, in [a, b]"
                )
            value = _split(value, at_spaces=name not in ("links", "priors"))
        items = list(value) if hasattr(value, "__iter__") else [value]
        if not items:
            raise ValueError(f"{name} is empty")
        return [read(name, item) for item in items]

    return read_list


def _split(text: str, at_spaces: bool) -> list[str]:
    """The items of `a, b`, `[a, b]` or `(a, b)`; a comma inside a function's brackets does not count."""
    text = text.strip()
    if text[:1] == "[" and text[-1:] == "]" or re.fullmatch(r"\((['\"].*|[^()]*,[^()]*)\)", text):
        text = text[1:-1]
    items, depth = [""], 0
    for letter in text:
        depth += (letter == "(") - (letter == ")")
        if depth == 0 and (letter in ",;" or (at_spaces and letter.isspace())):
            items.append("")
        else:
            items[-1] += letter
    return [item.strip().strip("'\"") for item in items if item.strip()]


_READERS: dict[str, Reader] = {
    "seed": _seed,
    "output_dir": _text,
    "file": _text,
    "style": _style,
    "link": _link,
    "links": _list_of(_link),
    "channel": _channel,
    "noise_std": _not_negative,
    "noise_stds": _list_of(_not_negative),
    "prior": _prior,
    "priors": _list_of(_prior),
    "t_linear": _preprocessing,
    "t_spectral": _preprocessing,
    "delta": _positive,
    "deltas": _list_of(_positive),
    "dimensions": _list_of(_count),
    **dict.fromkeys(("d", "dense_d", "trials", "calibration", "calibration_trials", "shrink"), _count),
    **dict.fromkeys(("lazy", "check"), _flag),
}
