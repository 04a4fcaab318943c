"""Links, priors and noise as mathematics, for the titles and legends of figures."""

import ast
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ..model.prior import Prior, read_prior
from ..numerics.formula import parse

BREAK = "$$"  # closes the mathematics and opens it again: `wrap` may end a line here
MOST_LINES = 3  # a longer title ends in dots, and the CSV has all of it
PHRASE, SUM, QUOTIENT, PRODUCT, POWER, ATOM = range(6)  # how tightly each kind of term holds together

_INFIX = {ast.Add: "+", ast.Sub: "-", ast.Lt: "<", ast.LtE: r"\leq", ast.Gt: ">", ast.GtE: r"\geq"}
_INFIX |= {ast.Eq: "=", ast.NotEq: r"\neq"}
_LAWS = {"norm": "Gaussian", "t": "Student's $t$"}


class _Term(NamedTuple):
    tex: str
    holds: int

    def within(self, context: int) -> str:
        return self.tex if self.holds >= context else f"({self.tex})"


def function(source: str | Callable, name: str = "f", letter: str = "g") -> str:
    """Such as f(g) = max(g, -0.4g), from the text that a link or a preprocessing function was typed as."""
    if not isinstance(source, str):
        return f"your own ${name}({letter})$"
    return f"${name}({letter}) = {BREAK}{_term(parse(source, letter), letter).tex}$"


def prior(given: Prior | str | None) -> str:
    kind, _, value = str(read_prior(given)).partition(":")
    names = {
        "gaussian": "Gaussian prior",
        "binary": f"binary prior, $P(X = 1) = {value}$",
        "sparse": f"sparse prior, $P(X \\neq 0) = {value}$",
    }
    return names.get(kind, "your own prior")


def noise(std: float) -> str:
    return f"noise $\\sigma = {_number(std)}$" if std else "no noise"


def law(frozen: Any) -> str:
    """A law of scipy.stats, with its numbers."""
    name = _LAWS.get(frozen.dist.name, frozen.dist.name.capitalize())
    numbers = [f"{value:g}" for value in frozen.args] + [
        f"{key} {value:g}" for key, value in frozen.kwds.items()
    ]
    return f"{name} ({', '.join(numbers)})" if numbers else name


def model(link: str | Callable, noise_std: float, delta: float | None = None, signal: Any = None) -> str:
    """A link with Gaussian noise; and its delta and prior, where the figure has only one."""
    parts = [function(link), noise(noise_std)]
    parts += [f"$\\delta = {delta:g}$"] if delta else []
    parts += [prior(signal)] if signal else []
    return ",  ".join(parts)


def trials(count: int, d: int) -> str:
    """What the lines and the dots of a figure are."""
    return f"Lines: $d \\to \\infty$. Dots: means of {count} trials at $d$ = {d:,}, with standard errors."


def wrap(text: str, inches: float) -> str:
    """The text in lines of at most this width, at the size of a title."""
    lines = [""]
    for word in re.findall(r" *(?:\$[^$]*\$[,.:;]?|[^ $]+)", text):
        word = word if _width(word) <= inches else r"$\ldots$"
        longer = (lines[-1] + word).replace(BREAK, "")
        if _width(longer) <= inches:
            lines[-1] = longer
        elif len(lines) < MOST_LINES:
            lines.append(word.lstrip())
        else:
            return "\n".join(lines) + "…"
    return "\n".join(lines)


def _width(text: str) -> float:
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=rcParams["axes.titlesize"])
    return text_to_path.get_text_width_height_descent(text, font, ismath="$" in text)[0] / 72


def _term(node: ast.AST, letter: str) -> _Term:
    def part(child: ast.AST) -> _Term:
        return _term(child, letter)

    match node:
        case ast.Constant(value=int(value) | float(value)):
            tex = _number(value)
            return _Term(tex, PRODUCT if "^" in tex else ATOM)
        case ast.Name(id=name):
            return _Term(r"\pi " if name == "pi" else letter, ATOM)
        case ast.UnaryOp(op=op, operand=operand):
            sign = "{-}" if isinstance(op, ast.USub) else ""
            return _Term(sign + part(operand).within(PRODUCT), PRODUCT)
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            test = f"{part(left).within(SUM)} {_INFIX[type(op)]} {BREAK}{part(right).within(SUM)}"
            return _Term(rf"\mathbf{{1}}[{test}]", ATOM)
        case ast.BinOp(left=left, op=op, right=right):
            return _binary(part(left), op, part(right))
        case ast.Call(func=ast.Name(id=name), args=args):
            return _call(name, [part(each) for each in args])
    raise ValueError(f"{ast.unparse(node)} is not a formula")


def _binary(a: _Term, op: ast.operator, b: _Term) -> _Term:
    if b.tex.startswith("{-}") and not isinstance(op, ast.Pow):
        b = b._replace(holds=PHRASE)
    match op:
        case ast.Pow():
            return _Term(f"{a.within(ATOM)}^{{{b.tex.replace(BREAK, '')}}}", POWER)
        case ast.Div():
            return _Term(f"{a.within(QUOTIENT)}/{BREAK}{b.within(POWER)}", QUOTIENT)
        case ast.Mult():
            left, right = a.within(PRODUCT), b.within(PRODUCT)
            is_coefficient = left[-1].isdigit() and "^" not in left and not right[0].isdigit()
            sign = r"\," * right.startswith("\\") if is_coefficient else rf" \cdot {BREAK}"
            return _Term(f"{left}{sign}{right}", PRODUCT)
    right = b.within(QUOTIENT if isinstance(op, ast.Sub) else SUM)
    return _Term(f"{a.within(SUM)} {_INFIX[type(op)]} {BREAK}{right}", SUM)


def _call(name: str, parts: list[_Term]) -> _Term:
    first = parts[0]
    match name:
        case "abs":
            return _Term(f"|{first.tex}|", ATOM)
        case "floor":
            return _Term(rf"\lfloor {first.tex}\rfloor ", ATOM)
        case "square":
            return _Term(f"{first.within(ATOM)}^2", POWER)
        case "sqrt":
            return _Term(rf"\sqrt{{{first.tex.replace(BREAK, '')}}}", POWER)
        case "where":
            test = re.sub(r"^\\mathbf\{1\}\[([^[]*)\]$", r"\1", first.tex)
            words = rf"\ {BREAK}\mathrm{{if}}\ {test},\ {BREAK}\mathrm{{else}}\ "
            return _Term(parts[1].within(SUM) + words + parts[2].tex, PHRASE)
    arguments = f", {BREAK}".join(each.within(SUM) for each in parts)
    return _Term(rf"\mathrm{{{name}}}({arguments})", ATOM)


def _number(value: float) -> str:
    digits, _, exponent = f"{value:.10g}".partition("e")
    if not exponent:
        return digits
    return ("" if digits == "1" else rf"{digits} \cdot ") + f"10^{{{int(exponent)}}}"
