"""What every notebook does: read its parameters, set the style, and save figures with their numbers."""

import os
import tempfile
from pathlib import Path
from typing import Any

import joblib
import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from .cluster import JOBS, SCHEDULER, connect
from .parameters import convert
from .plots import STYLE


class Run:
    """One run of a notebook. Each parameter is an attribute, converted and checked."""

    def __init__(self, **parameters: Any) -> None:
        self._settings = {name: convert(name, value) for name, value in parameters.items()}
        plt.switch_backend("module://matplotlib_inline.backend_inline")  # first, since it sets a style
        plt.style.use(["default", STYLE, *filter(None, [self.style])])
        workers: dict[str, Any] = {"n_jobs": int(os.environ[JOBS])} if JOBS in os.environ else {}
        if SCHEDULER in os.environ:
            self._client = connect(os.environ[SCHEDULER])
            workers = {"backend": "dask"}
        if workers:
            joblib.parallel_config(**workers)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._settings:
            raise AttributeError(f"{name} is not a parameter of this run")
        return self._settings[name]

    def save(self, name: str, figure: Figure | None, table: pd.DataFrame, caption: str = "") -> None:
        """Show the figure. With an `output_dir`, write NAME.png, NAME.pdf, and NAME.csv with its settings."""
        if figure:
            display(figure)
            plt.close(figure)
        if not self.output_dir:
            return
        settings = {
            key: "; ".join(map(str, value)) if isinstance(value, list) else str(value)
            for key, value in self._settings.items()
            if key not in ("output_dir", "style", *table)
        }
        folder = Path(self.output_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            dir=folder, prefix="."
        ) as staging:  # so no file is ever half written
            table.assign(**settings).to_csv(Path(staging, f"{name}.csv"), index=False, float_format="%.10g")
            if figure:
                figure.savefig(Path(staging, f"{name}.png"), dpi=160, metadata={"Description": caption})
                figure.savefig(Path(staging, f"{name}.pdf"), metadata={"CreationDate": None})
            for path in Path(staging).iterdir():
                path.replace(folder / path.name)
