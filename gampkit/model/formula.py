"""A user's function of one variable, from text or from a callable. Text is never run as code."""

import ast
import functools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special
from simpleeval import InvalidExpression, SimpleEval

from .inputs import Array

MAX_LENGTH, MAX_DEPTH = 1000, 50


def _as_float(test: Callable) -> Callable:
    return lambda a, b: 1.0 * test(a, b)


def _power(base: Any, exponent: Any) -> Any:
    base = np.asarray(base, float)
    if np.ndim(exponent) == 0 and exponent in range(3, 9):  # numpy's general power is ten times slower
        return base * _power(base, exponent - 1)
    return base**exponent


_FUNCTIONS: dict[str, Callable] = {
    name: getattr(np, name)
    for name in (
        "abs",
        "sign",
        "sqrt",
        "exp",
        "log",
        "tanh",
        "sin",
        "cos",
        "floor",
        "square",
        "clip",
        "where",
    )
} | {
    "max": lambda *terms: functools.reduce(np.maximum, terms),
    "min": lambda *terms: functools.reduce(np.minimum, terms),
    "relu": lambda a: np.maximum(a, 0),
    "sigmoid": special.expit,
    "erf": special.erf,
}
_ARGUMENTS = {"max": range(2, 100), "min": range(2, 100), "clip": [3], "where": [3]}
_OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: _power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Lt: _as_float(np.less),
    ast.LtE: _as_float(np.less_equal),
    ast.Gt: _as_float(np.greater),
    ast.GtE: _as_float(np.greater_equal),
    ast.Eq: _as_float(np.equal),
    ast.NotEq: _as_float(np.not_equal),
}
_SYNTAX = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Call, ast.Name, ast.Constant, ast.Load, *_OPERATORS)
_SPELLINGS = {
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
    """An elementwise function. `name` is what errors call it; text may use any one of the letters."""

    def __init__(self, source: str | Callable, name: str, letters: str) -> None:
        self.source, self.name, self.letters = source, name, letters
        if isinstance(source, str):
            self._tree = self._parse(source)
        elif not callable(source):
            raise ValueError(f"{name} must be text in {letters[0]} or a callable, not {source!r}")

    def __repr__(self) -> str:
        return repr(self.source) if isinstance(self.source, str) else getattr(self.source, "__name__", "f")

    def __call__(self, points: Any) -> Array:
        points = np.asarray(points, float)
        with np.errstate(all="ignore"):
            values = np.asarray(self._evaluate(points))
        if values.dtype.kind not in "biuf":
            raise ValueError(f"{self.name} must give real numbers, not {values.dtype.name}")
        if values.ndim == 0:
            return np.full(points.shape, values, float)
        if values.size != points.size:
            raise ValueError(f"{self.name} must give one number for each {self.letters[0]}")
        return values.astype(float, copy=False).reshape(points.shape)

    def _evaluate(self, points: Array) -> Any:
        if isinstance(self.source, str):
            names = dict.fromkeys(self.letters, points) | {"pi": np.pi}
            try:
                return SimpleEval(_OPERATORS, _FUNCTIONS, names).eval(self.source, self._tree)
            except InvalidExpression as error:
                raise self._unreadable(str(error)) from None
        try:
            values = self.source(points.flatten())  # a copy: the callable may work in place
            if np.ndim(values):
                return values
        except (TypeError, ValueError):
            pass  # it takes only scalars; a real fault shows again below
        try:
            return [self.source(point) for point in points.ravel().tolist()]
        except (ArithmeticError, TypeError, ValueError) as error:
            raise ValueError(f"{self.name} fails on some real {self.letters[0]}: {error}") from error

    def _unreadable(self, cause: str) -> ValueError:
        return ValueError(f"cannot read {self.name} {self.source!r:.80}: {cause}")

    def _parse(self, text: str) -> ast.expr:
        if len(text) > MAX_LENGTH:
            raise self._unreadable(f"it is longer than {MAX_LENGTH} characters; pass a callable")
        text, x = text.lower(), self.letters[0]
        for typed, meant in _SPELLINGS.items():
            text = re.sub(typed, meant, text)
        try:
            tree = ast.parse(text.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._unreadable(f"write it like 0.3*{x} + abs({x}), not 0.3{x} or |{x}|") from None
        used: set[str] = set()
        self._inspect(tree, 0, used)
        if len(used) > 1:
            raise self._unreadable(f"it mixes the variables {' and '.join(sorted(used))}; use {x} alone")
        return tree

    def _inspect(self, node: ast.AST, depth: int, used: set[str]) -> None:
        """Refuse all but arithmetic, and make numbers floats so that no power runs long."""
        x = self.letters[0]
        known = f"text knows {x}, pi, numbers, + - * / **, comparisons and {', '.join(_FUNCTIONS)}"
        children = list(ast.iter_child_nodes(node))
        if depth > MAX_DEPTH:
            raise self._unreadable(f"it is nested deeper than {MAX_DEPTH}; pass a callable")
        if isinstance(node, ast.BitAnd | ast.BitOr | ast.BoolOp) or len(getattr(node, "ops", "")) > 1:
            raise self._unreadable(f"join comparisons by a product, as in (-1 < {x}) * ({x} < 1)")
        if not isinstance(node, _SYNTAX):
            raise self._unreadable(known)
        if isinstance(node, ast.Constant):
            if not isinstance(node.value, int | float):
                raise self._unreadable(f"{node.value!r} is not a real number")
            node.value = float(str(node.value + 0))
        elif isinstance(node, ast.Name) and node.id != "pi":
            if node.id not in list(self.letters):
                raise self._unreadable(f"{node.id!r} is unknown; {known}")
            used.add(node.id)
        elif isinstance(node, ast.Call):
            function = ast.unparse(children.pop(0))
            if function not in _FUNCTIONS:
                raise self._unreadable(f"{function!r} is not a function; {known}")
            allowed = _ARGUMENTS.get(function, [1])
            if len(node.args) not in allowed:
                raise self._unreadable(f"{function} takes {allowed[0]} argument(s), not {len(node.args)}")
        for child in children:
            self._inspect(child, depth + 1, used)
