"""`gampkit reproduce`: notebooks in turn, on papermill, with trials in parallel inside each."""

import logging
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from . import catalogue
from .catalogue import Notebook
from .cluster import JOBS, SCHEDULER, connect
from .output import PAGES, Folder, folder_name
from .parallel import TERMINAL
from .parameters import convert


class _OwnKernel(AsyncKernelManager):
    """Always this Python, whichever kernels the user has installed; on private sockets if it can be."""

    def __init__(self, **options: Any) -> None:
        if os.name == "posix":
            self._sockets = tempfile.TemporaryDirectory()
            options |= {"transport": "ipc", "ip": os.path.join(self._sockets.name, "kernel")}
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)


def reproduce(
    wanted: list[str],
    quick: bool,
    given: dict[str, str],
    output: Path | None,
    jobs: int | None,
    scheduler: str | None,
) -> list[str]:
    """Run the notebooks, and return what failed and why. Bad input is refused before any of them starts."""
    notebooks = [catalogue.find(each) for each in wanted] or catalogue.available()
    values = _read_parameters(notebooks, given)
    figures, executed = _folders(notebooks, quick, values, output)
    names = [f"{name}.{kind}" for each in notebooks for name in each.writes for kind in ("csv", "pdf", "png")]
    figures.claim([*names, *PAGES])
    executed.claim(each.path.name for each in notebooks)
    if scheduler:
        connect(scheduler).close()
    terminal = os.ttyname(2) if os.name == "posix" and sys.stderr.isatty() else None
    os.environ.update(
        {key: str(v) for key, v in {JOBS: jobs, SCHEDULER: scheduler, TERMINAL: terminal}.items() if v}
    )
    os.environ.pop("JPY_SESSION_NAME", None)
    logging.getLogger("papermill").setLevel(logging.ERROR)

    failures = []
    for notebook in notebooks:
        print(f"running {notebook.path}", flush=True)
        own = {name: value for name, value in values.items() if name in notebook.defaults}
        start = time.perf_counter()
        cause = _execute(notebook, (notebook.quick if quick else {}) | own, figures, executed)
        print(f"  {'FAILED after' if cause else 'done in'} {time.perf_counter() - start:.0f} s", flush=True)
        if cause:
            failures.append(f"{notebook.name} failed (see {executed.path / notebook.path.name}): {cause}")
    print(f"results are in {figures.path}", flush=True)
    return failures


def _read_parameters(notebooks: list[Notebook], given: dict[str, str]) -> dict[str, Any]:
    declared = {name for notebook in notebooks for name in notebook.defaults} - {"output_dir"}
    for name in given:
        if name not in declared:
            hint = "use --output" if name == "output_dir" else f"they take {', '.join(sorted(declared))}"
            raise ValueError(f"none of these notebooks takes a parameter {name!r}; {hint}")
    return {name: convert(name, value) for name, value in given.items()}


def _folders(
    notebooks: list[Notebook], quick: bool, values: dict, output: Path | None
) -> tuple[Folder, Folder]:
    """Where the figures go, and where the executed notebooks do."""
    if output:
        return Folder(output), Folder(output)
    changed = {
        name: value
        for notebook in notebooks
        for name, value in values.items()
        if value != (notebook.defaults | (notebook.quick if quick else {})).get(name, value)
    }
    build = Folder(Path("build", folder_name(changed, quick)))
    in_checkout = Path("gampkit/companion/runner.py").is_file()
    published = all(each.path.resolve().parent == Path("notebooks").resolve() for each in notebooks)
    return Folder(Path("figures")) if in_checkout and published and not (changed or quick) else build, build


def _execute(notebook: Notebook, values: dict, figures: Folder, executed: Folder) -> str:
    """Run one notebook, and say why it failed if it did. Its files appear only once it has ended."""
    figures.path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=figures.path, prefix=".") as temporary:
        staging, copy, cause = Path(temporary, "files"), Path(temporary, notebook.path.name), ""
        staging.mkdir()
        if "output_dir" in notebook.defaults:
            values = values | {"output_dir": str(staging)}
        try:
            papermill.execute_notebook(
                *(str(path).replace("{", "{{").replace("}", "}}") for path in (notebook.path, copy)),
                parameters=values,
                kernel_name="python3",
                progress_bar=False,
                kernel_manager_class=_OwnKernel,
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as error:
            cause = f"{error.ename}: {error.evalue}"
        except DeadKernelError:
            cause = "its kernel died, perhaps for lack of memory"
        executed.take([copy])
        if not cause or cause.startswith("CheckFailure"):  # a missed limit is a result, and must show
            figures.take(staging.iterdir())
            figures.write_pages(staging)
    return cause
