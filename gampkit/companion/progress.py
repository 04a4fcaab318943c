"""Progress bars, where someone is looking: on a terminal or in JupyterLab, and not in a batch's output."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any

TERMINAL = "GAMPKIT_TERMINAL"  # the number of an open file: the runner hands its terminal to the kernel
JUPYTERLAB = "JPY_SESSION_NAME"  # which JupyterLab sets, and papermill does not
QUIET_SECONDS = 0.5  # shorter work shows no bar
BAR = "{desc}: {n} of {total} |{bar:20}| {elapsed}"  # no time to go, since trials differ too much in length


def with_progress(items: Iterable, total: int, label: str) -> Iterator:
    from tqdm import tqdm

    lab = JUPYTERLAB in os.environ
    with _screen(lab) as screen:
        hidden = not (lab or screen.isatty())
        yield from tqdm(
            items, label, total, leave=lab, file=screen, disable=hidden, delay=QUIET_SECONDS, bar_format=BAR
        )


def _screen(lab: bool) -> Any:
    if TERMINAL in os.environ:
        return open(int(os.environ[TERMINAL]), "w", closefd=False)
    return nullcontext(sys.stdout if lab else sys.stderr)  # JupyterLab paints stderr red
