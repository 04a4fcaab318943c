"""In a live kernel, cells run in any order. This follows which settings went into each variable.

A cell that would use a variable from other settings is stopped, and told what to run.
"""

import ast
import contextlib
import re
import traceback
from dataclasses import dataclass, field
from math import inf
from typing import Any, NamedTuple

from IPython.core.error import InputRejected

from . import variables

MARK = "output_dir"  # a kernel is not told a cell's tags, so the parameters cell is known by setting this
INJECTED = "# Parameters\n"  # how papermill begins the cell that it adds
RUN_ABOVE = "choose Run > Run All Above Selected Cell, and then run this one"


class OutOfDate(InputRejected):
    """A cell needs something that the present settings did not make."""

    def _render_traceback_(self) -> list[str]:
        return [f"Out of date: {self}"]


class Origin(NamedTuple):
    """Where a variable that depends on the run came from."""

    cell: int  # the number in the notebook's margin
    era: int  # each change of the settings begins a new one
    settings: frozenset[str]  # those that went into it
    finished: bool = True  # or else the cell stopped first


@dataclass
class Cell:
    """The one that is running."""

    writes: dict[str, int] = field(default_factory=dict)  # the line by which each variable is set
    settings: set[str] = field(default_factory=set)
    uses_run: bool = False


class Cells(ast.NodeTransformer):
    """One for each kernel. IPython shows it each cell before the cell runs, and tells it how that ended."""

    def __init__(self, shell: Any) -> None:
        self._shell, self._history = shell, shell.history_manager.input_hist_parsed
        self.parameters = _parameters_so_far(self._history, shell.user_ns)
        self.run: object = None
        self.current = Cell(writes=variables.writes(ast.parse(self._history[-1])))
        self._origins: dict[str, Origin] = {}
        self._era, self._changed = 0, ""
        self._set_up = Origin(0, 0, frozenset())
        shell.ast_transformers.append(self)
        shell.events.register("pre_run_cell", self._before)
        shell.events.register("post_run_cell", self._after)

    def begin(self, run: object) -> None:
        """A new run has read the parameters, and whatever an earlier one made is out of date."""
        self.run, self._era, self.current.uses_run = run, self._era + 1, True
        self._set_up = Origin(len(self._history) - 1, self._era, frozenset())
        self._require([])

    def use(self, setting: str) -> None:
        self.current.settings.add(setting)
        self.current.uses_run = True

    def visit(self, node: Any) -> Any:
        with contextlib.suppress(SyntaxError):  # IPython reports that itself
            reads = [name for name in variables.reads(node) if name in self._origins]
            if reads:
                self._require(reads)
            self.current.writes |= variables.writes(node)
            self.current.settings.update(*(self._origins[name].settings for name in reads))
            self.current.uses_run |= bool(reads)
        return node

    def _require(self, names: list[str]) -> None:
        """Stop the cell unless every parameter is set, and these variables come from the present ones."""
        unset = [name for name in self.parameters if not self._origins.get(name, self._set_up).finished]
        for name in unset + names:
            origin = self._origins[name]
            if not origin.finished:
                raise OutOfDate(
                    f"cell [{origin.cell}] stopped before it set `{name}`. Mend what stopped it, and run the "
                    f"cells from there to here again: {RUN_ABOVE}."
                )
            if origin.era < self._era:
                first = self._set_up if self._set_up.era < self._era else origin
                since = f"`{self._changed}` changed" if first is self._set_up else "the latest set-up"
                raise OutOfDate(
                    f"`{name}` is from before {since}. Run the cells from [{first.cell}] to here again: "
                    f"{RUN_ABOVE}."
                )

    def _before(self, info: Any) -> None:
        self.current = Cell()

    def _after(self, result: Any) -> None:
        if isinstance(result.error_before_exec, OutOfDate):
            return
        if result.error_before_exec:  # it could not be read, and set nothing
            self.current.writes = dict.fromkeys(re.findall(r"^(\w+) *=", result.info.raw_cell, re.M), 1)
        reached, number = self._line_reached(result), len(self._history) - 1
        if not self.current.uses_run:
            self._take_settings(reached)
        for name, line in self.current.writes.items():
            is_run = self._shell.user_ns.get(name) is self.run
            origin = Origin(
                number, self._era, frozenset(() if is_run else self.current.settings), line < reached
            )
            is_watched = name in self._origins or name in self.parameters
            if self.current.uses_run or (is_watched and not origin.finished):
                self._origins[name] = origin
            else:
                self._origins.pop(name, None)

    def _take_settings(self, reached: float) -> None:
        """A cell that sets a parameter, from nothing that the run made, changes the settings."""
        assigned = _assigned(self._history[-1])
        for name, line in self.current.writes.items():
            if name in self.parameters and line >= reached:
                self._era, self._changed = self._era + 1, name
            elif name in assigned and (name in self.parameters or MARK in assigned) and line < reached:
                value = self._shell.user_ns.get(name)
                if not _same(value, self.parameters.get(name)):
                    self._era, self._changed = self._era + 1, name
                self.parameters[name] = value

    def _line_reached(self, result: Any) -> float:
        if result.success:
            return inf
        frames = traceback.walk_tb(getattr(result.error_in_exec, "__traceback__", None))
        return next((line for frame, line in frames if frame.f_globals is self._shell.user_global_ns), 0)


def _parameters_so_far(history: list[str], values: dict[str, Any]) -> dict[str, Any]:
    cells = [source for source in history if MARK in _assigned(source)]
    if not cells:
        raise ValueError(f"run the notebook's parameters cell first: it is the one that sets {MARK}")
    if history[1].startswith(INJECTED) and cells[-1] != history[1]:
        raise ValueError(
            "papermill put its parameters first, where the notebook's own replace them: tag the cell that "
            f"sets {MARK} as `parameters`"
        )
    names = [name for source in cells for name in _assigned(source)]
    for name in names:
        if name not in values:
            raise ValueError(f"the parameters cell stopped before it set {name}: mend it, and run it again")
    return {name: values[name] for name in names}


def _assigned(source: str) -> list[str]:
    try:
        return [name for name in variables.assignments(source) if name.isidentifier()]
    except SyntaxError:
        return []


def _same(a: Any, b: Any) -> bool:
    return a is b or (isinstance(a, str | int | float | list) and repr(a) == repr(b))
