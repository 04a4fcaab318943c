"""What every notebook does: read its parameters, set the style, and save figures with their numbers."""

import functools
import io
import os
import platform
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import Image, Markdown, Pretty, display
from matplotlib.figure import Figure

from ..companion import typeset
from ..companion.checks import CheckFailure
from ..companion.cluster import ClusterError
from ..companion.parallel import stop_workers
from ..companion.style import STYLE
from ..model.additive import LinkChannel
from ..model.channel import Channel
from ..model.discrete import BernoulliChannel, PoissonChannel
from ..model.mixture import MixtureChannel
from ..model.noise import read_noise
from ..model.noise_text import Term, read_terms
from ..numerics.inputs import Array
from . import datafile
from .cells import Cells
from .manifest import Result, judged_rows
from .output import Folder, digest
from .page import SHOWN, TOLD
from .parameters import convert
from .scheduler import DESTINATION, JOBS, SCHEDULER, connect
from .tables import as_csv

PNG_DPI = 160  # sharp on a screen; the PDF is for print
NOT_SETTINGS = "output_dir", "style"  # they change no number
PACKAGES = "gampkit", "numpy", "scipy", "matplotlib", "pandas"  # those whose versions can change a figure
MEANING_OF_LINK = {"bernoulli": "labels that are 1 with probability", "poisson": "counts with mean"}
REFUSALS = ValueError, OSError, MemoryError, CheckFailure, ClusterError  # their messages say all there is


class Run:
    """One run of the notebook of this name. Each parameter is an attribute, converted and checked."""

    def __init__(self, notebook: str = "notebook") -> None:
        self._notebook, self._saved = notebook, set[str]()
        self._cells = _prepare_kernel()
        self._cells.begin(self)
        self._settings = {name: convert(name, value) for name, value in self._cells.parameters.items()}
        plt.switch_backend("module://matplotlib_inline.backend_inline")  # first, since it sets a style
        plt.style.use(["default", STYLE, self._settings.get("style") or {}])
        if SCHEDULER in os.environ:
            self._client = connect(os.environ[SCHEDULER])
            joblib.parallel_config(backend="dask")
        if JOBS in os.environ:
            joblib.parallel_config(n_jobs=int(os.environ[JOBS]))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._settings:
            raise AttributeError(f"{name} is not a parameter of this run")
        self._cells.use(name)
        return self._settings[name]

    def has_channel(self) -> bool:
        return bool(self.link) or isinstance(self.channel, Channel)

    def make_channel(self, usual_link: str = "") -> Channel:
        """The parameter `channel` if it is one; or else one of that kind, from `link` and the noise."""
        if isinstance(self.channel, Channel):
            return self.channel
        link = self._link(usual_link)
        if self.channel != "gaussian":
            if self.noise:
                raise ValueError(f"a {self.channel} channel has no added noise, but noise is {self.noise!r}")
            return BernoulliChannel(link) if self.channel == "bernoulli" else PoissonChannel(link)
        if not self.noise:
            return LinkChannel(link, self.noise_std)
        parts = [(share, LinkChannel(link, noise=law)) for share, law in self._noise_terms()]
        return MixtureChannel(parts) if len(parts) > 1 else parts[0][1]

    def describe_channel(self, usual_link: str = "") -> str:
        """The same channel in words and mathematics, for a title."""
        if isinstance(self.channel, Channel):
            return "your own channel"
        link = typeset.function(self._link(usual_link))
        if self.channel != "gaussian":
            return f"{MEANING_OF_LINK[self.channel]} {link}"
        if not self.noise:
            return typeset.model(self._link(usual_link), self.noise_std)
        laws = [f"{share:.0%} " * (share < 1) + typeset.law(law) for share, law in self._noise_terms()]
        return f"{link},  noise {' and '.join(laws)}"

    def read_file(self) -> tuple[Any, Array, Array | None]:
        """A, y and x from the parameter `file`. Its digest becomes a setting, since a name can be reused."""
        A, y, x, notes = datafile.load(self.file, self.matrix, self.response, self.ignore)
        self._settings["file_digest"] = f"sha256:{digest(Path(self.file).expanduser())}"
        self._cells.use("file_digest")
        self.tell(*notes)
        return A, y, x

    def tell(self, *findings: object) -> None:
        """Show them here; and in the terminal too, under `gampkit reproduce`."""
        for each in findings:
            display(Pretty(str(each)), metadata={TOLD: True})

    def withdraw(self, name: str) -> None:
        """Take an earlier run's result out of the folder, if this run has none of that name to replace it."""
        if self.output_dir:
            folder = self._folder()
            with folder.staging() as staging, folder.update(staging) as manifest:
                manifest.drop_result(name)

    def save(self, name: str, figure: Figure | None, table: pd.DataFrame, caption: str = "") -> None:
        """Show the figure and its caption. With an `output_dir`, write NAME.png, .pdf and .csv."""
        if figure:
            png = _as_png(figure, caption)
            display(Image(png, width=round(figure.get_figwidth() * figure.dpi)), metadata={SHOWN: name})
            display(Markdown(f"**Figure `{name}`.** {caption}"))
            plt.close(figure)
        if not self.output_dir:
            return
        settings = self._used_settings()
        table = table.assign(**{key: value for key, value in settings.items() if key not in table})
        result = Result(
            notebook=self._notebook,
            caption=caption,
            settings=settings,
            software=_software(),
            checks=judged_rows(name, table),
        )
        folder = self._folder()
        with folder.staging() as staging:
            (staging / f"{name}.csv").write_text(as_csv(table), encoding="utf-8")
            if figure:
                (staging / f"{name}.png").write_bytes(png)
                figure.savefig(staging / f"{name}.pdf", metadata={"CreationDate": None})
            with folder.update(staging) as manifest:
                manifest.put_result(name, result, has_figure=bool(figure))
                manifest.drop_page(self._notebook)
                if not any(manifest.results[each].outdated for each in manifest.made_by(self._notebook)):
                    manifest.failures.pop(self._notebook, None)
        self._saved.add(name)
        place = Path(os.environ.get(DESTINATION) or folder.path.resolve())
        display(
            Pretty(f"Saved {place / name}.csv" + (", .pdf and .png" if figure else "")), metadata={SHOWN: ""}
        )

    def record_failure(self, error: BaseException) -> None:
        """Leave word in the folder, so that the files of an earlier run are not taken for this one's."""
        if self._cells.parameters["output_dir"]:
            folder = self._folder()
            with folder.staging() as staging, folder.update(staging) as manifest:
                earlier = manifest.made_by(self._notebook) - self._saved
                manifest.drop_page(self._notebook)
                manifest.fail(self._notebook, f"{type(error).__name__}: {error}", earlier)

    def _link(self, usual: str) -> Any:
        """The link that is used is the one on record."""
        self._settings["link"] = self.link or usual
        return self.link

    def _noise_terms(self) -> list[Term]:
        return read_terms(self.noise) if isinstance(self.noise, str) else [Term(1.0, self.noise)]

    def _folder(self) -> Folder:
        return Folder(Path(convert("output_dir", self._cells.parameters["output_dir"])).expanduser())

    def _used_settings(self) -> dict[str, str]:
        """Those that went into this cell, directly or through the variables that it took from others."""
        used = self._cells.current.settings.difference(NOT_SETTINGS)
        texts = {name: _as_text(value) for name, value in self._settings.items() if name in used}
        return {name: text for name, text in texts.items() if text}


@functools.cache
def _prepare_kernel() -> Cells:
    shell = get_ipython()
    if shell is None:
        raise ValueError("Run() works only in a notebook")
    shell.set_custom_exc(REFUSALS, _show_refusal)
    cells = Cells(shell)

    def after_cell(result: Any) -> None:
        is_plain_batch = result.info.cell_id is None and DESTINATION not in os.environ  # as papermill is
        if is_plain_batch and not result.success and isinstance(cells.run, Run):
            cells.run.record_failure(result.error_before_exec or result.error_in_exec)

    shell.events.register("post_run_cell", after_cell)
    shell.observe(lambda change: stop_workers(), "exit_now")
    return cells


def _show_refusal(shell: Any, kind: type, error: BaseException, trace: Any, tb_offset: Any = None) -> None:
    """With no traceback, if it comes from gampkit."""
    is_own = any(
        frame.f_globals.get("__name__", "").startswith("gampkit") for frame, _ in traceback.walk_tb(trace)
    )
    shell.showtraceback((kind, error, trace), tb_offset=tb_offset, exception_only=is_own)


def _as_png(figure: Figure, caption: str) -> bytes:
    """It fixes the layout too, which takes as long to work out as a drawing does."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=PNG_DPI, metadata={"Description": caption})
    figure.set_layout_engine("none")
    return file.getvalue()


def _software() -> str:
    return ", ".join(
        [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in PACKAGES)]
    )


def _as_text(value: Any) -> str:
    if hasattr(value, "dist"):  # a scipy law, whose own text is only an address
        return repr(read_noise(value)).partition("=")[2]
    if isinstance(value, list):
        return "; ".join(map(_as_text, value))
    return getattr(value, "__name__", None) or str(value)
