"""A user's function of one variable, from text or from a callable. Text is never run as code.

simpleeval walks the text's syntax tree, and refuses whatever the three tables here do not list.
"""

import ast
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special
from simpleeval import FunctionNotDefined, InvalidExpression, NameNotDefined, SimpleEval

from .inputs import TINY, Array, Function

MAX_LENGTH = 1000  # characters; with MAX_DEPTH, this keeps the walk far inside Python's stack
MAX_DEPTH = 50
REMEMBERED = 256  # texts. A Formula holds only its own, so that it can be pickled
_BY_PRODUCTS = range(3, 9)  # for these exponents, multiplying is ten times as fast as numpy's power
_SAME_VALUE = 1e-6  # relative; a vectorised routine may round differently on another length


def _power(base: Any, exponent: Any) -> Any:
    if np.ndim(exponent) == 0 and exponent in _BY_PRODUCTS:
        return base * _power(base, exponent - 1)
    return base**exponent


def _unary(function: Callable) -> Callable:
    return lambda a: function(a)  # numpy would take a second argument for its output


def _comparison(test: Callable) -> Callable:
    return lambda a, b: 1.0 * test(a, b)  # booleans would add up as a logical or


_FROM_NUMPY = np.sign, np.sqrt, np.exp, np.log, np.tanh, np.sin, np.cos, np.floor, np.square
_FUNCTIONS: dict[str, Callable] = {
    **{function.__name__: _unary(function) for function in _FROM_NUMPY},
    "abs": _unary(np.abs),
    "erf": _unary(special.erf),
    "sigmoid": _unary(special.expit),
    "relu": lambda a: np.maximum(a, 0),
    "max": lambda a, b, *more: functools.reduce(np.maximum, (a, b, *more)),
    "min": lambda a, b, *more: functools.reduce(np.minimum, (a, b, *more)),
    "clip": lambda a, low, high: np.clip(a, low, high),
    "where": lambda test, a, b: np.where(test, a, b),
}
_OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: _power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: _comparison(np.less),
    ast.LtE: _comparison(np.less_equal),
    ast.Gt: _comparison(np.greater),
    ast.GtE: _comparison(np.greater_equal),
    ast.Eq: _comparison(np.equal),
    ast.NotEq: _comparison(np.not_equal),
}
_SYNTAX = ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Name
_SPELLINGS = {  # what papers, MATLAB and numpy users type, and what it means
    r"[−–]": "-",
    r"[×·]|\.\*": "*",
    r"\.?\^": "**",
    "²": "**2",
    "³": "**3",
    "≤": "<=",
    "≥": ">=",
    "π": "pi",
    r"\s+": " ",
    r"\b(np|numpy|math)\.": "",
    r"\b(max|min)imum\b": r"\1",
}


class Formula:
    """An elementwise function. `name` is what errors call it; text may use any one of the `letters`."""

    def __init__(self, source: str | Callable, name: str, letters: str) -> None:
        self.source, self.name, self.letters = source, name, letters
        if isinstance(source, str):
            try:
                _read_text(source, letters)
            except ValueError as error:
                raise ValueError(f"cannot read {name} {source!r:.80}: {error}") from None
        elif not callable(source):
            raise ValueError(f"{name} must be text in {letters[0]} or a callable, not {source!r}")

    def __repr__(self) -> str:
        return repr(self.source) if isinstance(self.source, str) else getattr(self.source, "__name__", "f")

    def __call__(self, points: Any) -> Array:
        """One float for each point, in the points' shape."""
        points = np.asarray(points, float)
        with np.errstate(all="ignore"):
            if callable(self.source):
                values = self._call(self.source, points)
            else:
                values = _read_text(self.source, self.letters)(points)
        values = np.asarray(values)
        if values.dtype.kind not in "biuf":
            raise ValueError(f"{self.name} must give real numbers, not {values.dtype.name}")
        if values.ndim == 0:
            return np.full(points.shape, values, float)
        if values.size != points.size:
            raise ValueError(f"{self.name} must give one number for each {self.letters[0]}")
        return values.astype(float, copy=False).reshape(points.shape)

    def _call(self, function: Callable, points: Array) -> Any:
        try:
            values = function(points.flatten())  # a copy: the callable may work in place
            if np.ndim(values):
                return values
        except (TypeError, ValueError):
            pass  # it takes only scalars; a real fault shows again below
        try:
            return [function(point) for point in points.ravel().tolist()]
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"{self.name} fails on some real {self.letters[0]}: {error}") from error


def require_elementwise(name: str, function: Callable, *points: Array) -> None:
    """Refuse a function whose value at one point depends on the others. Integrals over it would be wrong.

    Each of the `points` is one argument of the function, with shape (k,).
    """
    whole = function(*points)
    third = len(points[0]) // 3 + 1
    for part in slice(third), slice(-third, None):
        alone = function(*(argument[part] for argument in points))
        if not np.allclose(alone, whole[part], rtol=_SAME_VALUE, atol=TINY, equal_nan=True):
            raise ValueError(
                f"{name} must act entry by entry, and not at random. Replace a statistic of the "
                "whole array, such as its mean or a quantile, by a number"
            )


@functools.lru_cache(REMEMBERED)
def _read_text(text: str, letters: str) -> Function:
    """The function that a text stands for. Each node of its tree becomes a function of the points."""
    tree = parse(text, letters)
    known = f"text knows {letters[0]}, pi, numbers, + - * / **, comparisons and {', '.join(_FUNCTIONS)}"
    names = dict.fromkeys(letters, lambda x: x) | {"pi": lambda x: np.float64(np.pi)}
    reader = SimpleEval(_composing(_OPERATORS), _composing(_FUNCTIONS), names)
    reader.nodes = {kind: reader.nodes[kind] for kind in _SYNTAX} | {ast.Constant: _constant}
    try:
        function = reader.eval(text, tree)
        with np.errstate(all="ignore"):
            function(np.ones(2)) + 0
    except NameNotDefined as error:
        raise ValueError(f"{error.name!r} is unknown; {known}") from None
    except FunctionNotDefined as error:
        raise ValueError(f"{error.func_name!r} is not a function; {known}") from None
    except InvalidExpression:
        raise ValueError(known) from None
    except TypeError:
        arguments = "max or min takes 2 arguments or more, clip or where takes 3, and any other takes 1"
        raise ValueError(f"a function has the wrong arguments: {arguments}") from None
    return function


def parse(text: str, letters: str) -> ast.expr:
    """The syntax tree of a text as users type it."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"it is longer than {MAX_LENGTH} characters; pass a callable")
    x, text = letters[0], text.lower()
    for typed, meant in _SPELLINGS.items():
        text = re.sub(typed, meant, text)
    text = text.strip()
    try:
        tree = ast.parse(text, mode="eval").body
        depth = _depth(tree)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ValueError(_syntax_fault(text, x)) from None
    if any(_has_decimal_comma(node, text) for node in ast.walk(tree)):
        raise ValueError(
            "a comma between digits is ambiguous: write decimals with a point, as in 0.4, and put a space "
            "after a comma between arguments"
        )
    if depth > MAX_DEPTH:
        raise ValueError(f"it is nested deeper than {MAX_DEPTH}; pass a callable")
    if any(map(_joins_comparisons, ast.walk(tree))):
        raise ValueError(f"join comparisons by a product, as in (-1 < {x}) * ({x} < 1)")
    used = [letter for letter in letters if re.search(rf"\b{letter}\b", text)]
    if len(used) > 1:
        raise ValueError(f"it mixes the variables {' and '.join(used)}; use {x} alone")
    return tree


def _syntax_fault(text: str, x: str) -> str:
    if text.count("(") > text.count(")"):
        return "a bracket is opened and never closed"
    if text.count("(") < text.count(")"):
        return "a bracket is closed that was never opened"
    return f"write it like 0.3*{x} + abs({x}), not 0.3{x} or |{x}|"


def _has_decimal_comma(node: ast.AST, text: str) -> bool:
    """As in 0,4*g or max(g, -0,4*g). In clip(g,0,1) or max(0,2*g), the count of arguments leaves no doubt."""
    if isinstance(node, ast.Tuple):
        parts = node.elts
    elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("max", "min") and len(node.args) > 2:
        parts = node.args
    else:
        return False
    joints = (text.encode()[(part.end_col_offset or 0) - 1 :] for part in parts[:-1])
    return any(re.match(rb"\d,\d", joint) for joint in joints)


def _composing(table: dict) -> dict:
    """Each operation on values, as an operation on the functions that give those values."""

    def composing(operation: Callable) -> Callable:
        return lambda *parts: lambda x: operation(*(part(x) for part in parts))

    return {key: composing(operation) for key, operation in table.items()}


def _constant(node: ast.Constant) -> Callable:
    """Numbers are floats, so that no power runs long. Going through text turns a huge integer into inf."""
    if not isinstance(node.value, int | float):
        raise ValueError(f"{node.value!r} is not a real number")
    value = np.float64(str(node.value + 0))
    return lambda x: value


def _depth(node: ast.AST) -> int:
    return max((1 + _depth(child) for child in ast.iter_child_nodes(node)), default=0)


def _joins_comparisons(node: ast.AST) -> bool:
    is_chain = isinstance(node, ast.Compare) and len(node.ops) > 1
    return is_chain or isinstance(node, ast.BitAnd | ast.BitOr | ast.BoolOp)
