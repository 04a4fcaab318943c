"""Which variables a cell's code sets, and which it takes from other cells."""

import ast
import dis
from collections.abc import Iterator
from types import CodeType


def assignments(source: str) -> dict[str, ast.expr]:
    """The names that a cell's own lines assign, each with the syntax of its value."""
    found = {}
    for line in ast.parse(source).body:
        if isinstance(line, ast.Assign | ast.AnnAssign) and line.value:
            target = line.targets[0] if isinstance(line, ast.Assign) else line.target
            found[ast.unparse(target)] = line.value
    return found


def writes(cell: ast.Module) -> dict[str, int]:
    """The variables that a cell sets, each with the line by which it is set."""
    return {step.argval: line for step, line in _steps(cell) if step.opname == "STORE_NAME"}


def reads(cell: ast.Module) -> Iterator[str]:
    """The variables that a cell takes from earlier cells."""
    ever_set, set_so_far = writes(cell), set()
    for step, _ in _steps(cell):
        if step.opname == "STORE_NAME":
            set_so_far.add(step.argval)
        elif step.opname == "LOAD_NAME" and step.argval not in set_so_far:
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from (name for name in _globals(step.argval) if name not in ever_set)


def _globals(function: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(function):
        if step.opname == "LOAD_GLOBAL":
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals(step.argval)


def _steps(cell: ast.Module) -> Iterator[tuple[dis.Instruction, int]]:
    """Python's own steps for a cell, in order, each with its statement's last line. Imports are left out."""
    for statement in cell.body:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            code = compile(ast.Module([statement], []), "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            yield from ((step, statement.end_lineno or 0) for step in dis.get_instructions(code))
