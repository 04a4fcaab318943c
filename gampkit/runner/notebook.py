"""What every notebook does: read its parameters, set the style, and save figures with their numbers."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Any

import joblib
import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from matplotlib.figure import Figure

from ..companion.style import STYLE
from ..model.additive import LinkChannel
from ..model.channel import Channel
from ..model.discrete import BernoulliChannel, PoissonChannel
from ..model.mixture import MixtureChannel
from ..model.noise import read_noise
from ..model.noise_text import read_terms
from .catalogue import assignments
from .cluster import JOBS, SCHEDULER, connect
from .parameters import convert

PNG_DPI = 160  # sharp on a screen; the PDF is for print
CSV_DIGITS = "%.10g"  # beyond the accuracy of any number here
NOT_SETTINGS = "output_dir", "style"  # they change no number


class Run:
    """One run of a notebook. Each name of its parameters cell is an attribute, converted and checked."""

    def __init__(self) -> None:
        self._settings = {name: convert(name, value) for name, value in _parameters().items()}
        plt.switch_backend("module://matplotlib_inline.backend_inline")  # first, since it sets a style
        plt.style.use(["default", STYLE, self._settings.get("style") or {}])
        if SCHEDULER in os.environ:
            self._client = connect(os.environ[SCHEDULER])
            joblib.parallel_config(backend="dask")
        elif JOBS in os.environ:
            joblib.parallel_config(n_jobs=int(os.environ[JOBS]))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._settings:
            raise AttributeError(f"{name} is not a parameter of this run")
        return self._settings[name]

    def make_channel(self) -> Channel:
        """The parameter `channel` if it is one; or else one of that kind, from `link` and the noise."""
        if isinstance(self.channel, Channel):
            return self.channel
        if self.channel != "gaussian":
            if self.noise:
                raise ValueError(f"a {self.channel} channel has no added noise, but noise is {self.noise!r}")
            return BernoulliChannel(self.link) if self.channel == "bernoulli" else PoissonChannel(self.link)
        if not self.noise:
            return LinkChannel(self.link, self.noise_std)
        terms = read_terms(self.noise) if isinstance(self.noise, str) else [(1.0, self.noise)]
        parts = [(share, LinkChannel(self.link, noise=law)) for share, law in terms]
        return MixtureChannel(parts) if len(parts) > 1 else parts[0][1]

    def save(self, name: str, figure: Figure | None, table: pd.DataFrame, caption: str = "") -> None:
        """Show the figure. With an `output_dir`, write NAME.png, NAME.pdf, and NAME.csv with its settings."""
        if figure:
            display(figure)
            plt.close(figure)
        if not self.output_dir:
            return
        columns = {key: _as_text(value) for key, value in self._used_settings().items() if key not in table}
        folder = Path(self.output_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as staging:  # so no file is half written
            table.assign(**columns).to_csv(Path(staging, f"{name}.csv"), index=False, float_format=CSV_DIGITS)
            if figure:
                figure.savefig(Path(staging, f"{name}.png"), dpi=PNG_DPI, metadata={"Description": caption})
                figure.savefig(Path(staging, f"{name}.pdf"), metadata={"CreationDate": None})
            for path in Path(staging).iterdir():
                path.replace(folder / path.name)

    def _used_settings(self) -> dict[str, Any]:
        unused = ["noise_std" if self._settings.get("noise") else "noise", *NOT_SETTINGS]
        if self._settings.get("channel", "gaussian") != "gaussian":
            unused.append("noise_std")
        if isinstance(self._settings.get("channel"), Channel):
            unused += ["link", "noise"]
        return {name: value for name, value in self._settings.items() if name not in unused}


def _parameters() -> dict[str, Any]:
    """The present values of the names in the parameters cell.

    A kernel is not told a cell's tags, so that cell is known by what it sets: `output_dir`.
    """
    shell = get_ipython()
    names: dict[str, Any] = {}
    for source in shell.history_manager.input_hist_parsed if shell else []:
        with contextlib.suppress(SyntaxError):
            assigned = assignments(source)
            names |= assigned if "output_dir" in assigned else {}
    if not names:
        raise ValueError("run the notebook's parameters cell first: it is the one that sets output_dir")
    return {name: shell.user_ns[name] for name in names if name in shell.user_ns}


def _as_text(value: Any) -> str:
    if hasattr(value, "dist"):  # a scipy law, whose own text is only an address
        return repr(read_noise(value)).partition("=")[2]
    return "; ".join(map(str, value)) if isinstance(value, list) else str(value)
