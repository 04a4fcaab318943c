"""`gampkit reproduce`: notebooks in turn, on papermill, with trials in parallel inside each."""

import logging
import os
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError

from ..companion.progress import JUPYTERLAB, TERMINAL
from . import catalogue
from .catalogue import Notebook
from .gallery import PAGES
from .kernel import OwnKernel
from .manifest import read_manifest
from .output import Folder, folder_name
from .page import page, told
from .parameters import convert
from .scheduler import DESTINATION, JOBS, SCHEDULER, connect

MISSED = "CheckFailure"  # a missed limit is a result, and its files must show


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the command line asks for."""

    notebooks: list[str]
    quick: bool
    parameters: dict[str, str]
    output: Path | None
    jobs: int | None
    scheduler: str | None


class Folders(NamedTuple):
    figures: Folder
    executed: Folder  # for the notebooks with their outputs


def reproduce(request: Request) -> list[str]:
    """Run the notebooks, and return what failed and why. Bad input is refused before any of them starts."""
    notebooks = [catalogue.find(each) for each in request.notebooks] or catalogue.available()
    for notebook in notebooks:
        if notebook.has_run and "output_dir" not in notebook.defaults:
            raise ValueError(
                f"{notebook.path} would save nothing: tag the cell that sets output_dir as `parameters`"
            )
    values = _read_parameters(notebooks, request.parameters)
    figures, executed = folders(notebooks, request.quick, values, request.output)
    names = [f"{name}.{kind}" for each in notebooks for name in each.writes for kind in ("csv", "pdf", "png")]
    figures.claim([*names, *PAGES, *(f"{each.name}.md" for each in notebooks)])
    executed.claim(each.path.name for each in notebooks)
    _prepare_kernels(request, figures)

    failures = []
    for notebook in notebooks:
        print(f"running {notebook.path}", flush=True)
        own = {name: value for name, value in values.items() if name in notebook.defaults}
        start = time.perf_counter()
        cause = _run(notebook, (notebook.quick if request.quick else {}) | own, figures, executed)
        print(f"  {'FAILED after' if cause else 'done in'} {time.perf_counter() - start:.0f} s", flush=True)
        if cause:
            failures.append(f"{notebook.name} failed (see {executed.path / notebook.path.name}): {cause}")
    print(f"results are in {figures.path}", flush=True)
    return failures


def _prepare_kernels(request: Request, figures: Folder) -> None:
    """Kernels inherit this environment, and learn from it where to run trials and to show their progress."""
    if request.scheduler:
        connect(request.scheduler).close()
    terminal = os.dup(sys.stderr.fileno()) if os.name == "posix" and sys.stderr.isatty() else None
    settings = {
        JOBS: request.jobs,
        SCHEDULER: request.scheduler,
        TERMINAL: terminal,
        DESTINATION: figures.path,
    }
    os.environ.update({name: str(value) for name, value in settings.items() if value})
    os.environ.pop(JUPYTERLAB, None)
    logging.getLogger("papermill").setLevel(logging.ERROR)


def _read_parameters(notebooks: list[Notebook], given: dict[str, str]) -> dict[str, Any]:
    declared = {name for notebook in notebooks for name in notebook.defaults} - {"output_dir"}
    for name in given:
        if name not in declared:
            hint = "use --output" if name == "output_dir" else f"they take {', '.join(sorted(declared))}"
            raise ValueError(f"none of these notebooks takes a parameter {name!r}; {hint}")
    if given.get("noise") and "noise_std" in given:
        raise ValueError("give noise_std, for Gaussian noise, or noise, for any other; not both")
    return {name: convert(name, value) for name, value in given.items()}


def folders(notebooks: list[Notebook], quick: bool, values: dict, output: Path | None) -> Folders:
    """Only a default run in the checkout writes the published figures."""
    if output:
        return Folders(Folder(output), Folder(output))
    changed = {
        name: value
        for notebook in notebooks
        for name, value in values.items()
        if value != (notebook.defaults | (notebook.quick if quick else {})).get(name, value)
    }
    build = Folder(Path("build", folder_name(changed, quick)))
    in_checkout = Path("gampkit/runner/reproduce.py").is_file()
    published = all(each.path.resolve().parent == Path("notebooks").resolve() for each in notebooks)
    is_default = in_checkout and published and not (changed or quick)
    return Folders(Folder(Path("figures")) if is_default else build, build)


def _run(notebook: Notebook, values: dict, figures: Folder, executed: Folder) -> str:
    """Run one notebook, and say why it failed if it did. Its files appear only once it has ended."""
    with figures.staging() as files, executed.staging() as copy:
        if "output_dir" in notebook.defaults:
            values = values | {"output_dir": str(files)}
        try:
            cause = _execute(notebook, values, copy / notebook.path.name)
        except KeyboardInterrupt:
            if read_manifest(figures.path).results.keys() & notebook.writes:
                _record(notebook, "it was interrupted", figures, files)
            raise
        (files / f"{notebook.name}.md").write_text(page(copy / notebook.path.name), encoding="utf-8")
        for finding in told(copy / notebook.path.name):
            print(textwrap.indent(finding, "  "), flush=True)
        with executed.update(copy):
            pass
        _record(notebook, cause, figures, files)
    return cause


def _execute(notebook: Notebook, values: dict, copy: Path) -> str:
    try:
        papermill.execute_notebook(
            *(str(path).replace("{", "{{").replace("}", "}}") for path in (notebook.path, copy)),
            parameters=values,
            kernel_name="python3",
            progress_bar=False,
            kernel_manager_class=OwnKernel,
        )
    except papermill.PapermillExecutionError as error:
        return f"{error.ename}: {error.evalue}" if error.traceback else _last_complaint(copy)
    except DeadKernelError:
        return "its kernel died, perhaps for lack of memory"
    return ""


def _last_complaint(copy: Path) -> str:
    """IPython only prints some errors, such as an unknown magic."""
    outputs = [output for cell in nbformat.read(copy, 4).cells for output in cell.get("outputs", [])]
    printed = "".join(output.text for output in outputs if output.get("name") == "stderr")
    return printed.strip().rpartition("\n")[2] or "a cell failed"


def _record(notebook: Notebook, cause: str, figures: Folder, files: Path) -> None:
    """Move a notebook's files in, unless it broke; and let the folder show how it ended."""
    with figures.staging() as nothing:
        taken = files if not cause or cause.startswith(MISSED) else nothing
        new = read_manifest(taken).results
        with figures.update(taken, gallery=True) as manifest:
            for name, result in new.items():
                own = result.model_copy(update={"notebook": notebook.name})
                manifest.put_result(name, own, has_figure=(taken / f"{name}.png").exists())
            for name in (
                () if cause else manifest.made_by(notebook.name).intersection(notebook.writes) - new.keys()
            ):
                manifest.drop_result(name)  # this run's settings have no such result
            manifest.failures.pop(notebook.name, None)
            if taken is files:
                manifest.pages[notebook.name] = notebook.title
            else:
                manifest.drop_page(notebook.name)
            if cause:
                earlier = manifest.made_by(notebook.name).union(notebook.writes) - new.keys()
                manifest.fail(notebook.name, cause, earlier)
