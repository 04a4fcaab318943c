"""A folder's manifest: which files gampkit wrote, what made each result, and which notebooks failed.

The gallery is made from this alone, so that nothing a user does to a CSV can change what it says of a run.
"""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import pandas as pd
from PIL import Image
from pydantic import BaseModel, ValidationError

from .tables import as_csv

MANIFEST = ".gampkit"
CHECK_NUMBERS = ["d", "trials", "predicted", "measured", "tolerance"]
CHECK_COLUMNS = ["claim", "equation", "model", *CHECK_NUMBERS, "passed", "why", "figure", "seed", "source"]


class Result(BaseModel):
    """One figure or table."""

    notebook: str = ""
    caption: str = ""
    settings: dict[str, str] = {}
    software: str = ""
    checks: list[str] = []  # its judged rows, as the lines of a CSV
    outdated: bool = False  # its notebook has since failed

    def table_of_checks(self) -> pd.DataFrame:
        return pd.read_csv(io.StringIO("\n".join(self.checks)), dtype=str, keep_default_na=False)


class Manifest(BaseModel):
    version: Literal[2] = 2
    files: dict[str, str] = {}  # each one's SHA-256 as it was written, or "" where that is not known
    results: dict[str, Result] = {}
    pages: dict[str, str] = {}  # for each notebook that has a page, its title
    failures: dict[str, str] = {}  # for each notebook whose last run failed, the cause

    def fail(self, notebook: str, cause: str, earlier: Iterable[str]) -> None:
        """The `earlier` results are those that the failed run did not replace."""
        self.failures[notebook] = cause
        for name in self.results.keys() & earlier:
            self.results[name].outdated = True

    def drop_page(self, notebook: str) -> None:
        """A page would show the figures of a later run beside its own text and settings."""
        if self.pages.pop(notebook, None) is not None:
            del self.files[f"{notebook}.md"]

    def drop_result(self, name: str) -> None:
        self.results.pop(name, None)
        for kind in "csv", "pdf", "png":
            self.files.pop(f"{name}.{kind}", None)

    def put_result(self, name: str, result: Result, has_figure: bool) -> None:
        """An earlier figure of that name would pass for this result's."""
        self.results[name] = result
        for kind in () if has_figure else ("pdf", "png"):
            self.files.pop(f"{name}.{kind}", None)

    def made_by(self, notebook: str) -> set[str]:
        return {name for name, result in self.results.items() if result.notebook == notebook}


def judged_rows(name: str, table: pd.DataFrame) -> list[str]:
    """The lines for `Result.checks`. Only a table that is named NAME_checks has any."""
    if not name.endswith("_checks"):
        return []
    judged = table[table.passed.notna()].assign(figure=name)
    return as_csv(judged.reindex(columns=CHECK_COLUMNS)).splitlines()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    text = path.read_text(encoding="utf-8") if path.exists() else ""
    if not text.startswith("{\n"):
        return _from_version_1(folder, text.splitlines())
    try:
        return Manifest.model_validate_json(text)
    except ValidationError:
        raise ValueError(f"{path} is damaged, or is from a later gampkit: choose another folder") from None


def _from_version_1(folder: Path, names: list[str]) -> Manifest:
    """Version 1 lists only names. The rest is in the files, which a spreadsheet may have saved again."""
    manifest = Manifest(files=dict.fromkeys(names, ""))
    for path in (folder / name for name in names if name.endswith(".csv") and name != "checks.csv"):
        result = manifest.results[path.stem] = Result(software="gampkit 0.1")
        try:
            if path.with_suffix(".png").exists():
                with Image.open(path.with_suffix(".png")) as image:
                    result.caption = image.info.get("Description", "")
            table = pd.read_csv(
                path, sep=None, engine="python", dtype=str, encoding="utf-8-sig", encoding_errors="replace"
            )
            result.settings = {"seed": str(table.seed[0])} if "seed" in table else {}
            result.checks = judged_rows(path.stem, _undo_spreadsheet(table) if "passed" in table else table)
        except (OSError, ValueError, AttributeError, KeyError, csv.Error):
            result.outdated = True
    return manifest


def _undo_spreadsheet(table: pd.DataFrame) -> pd.DataFrame:
    """It writes True in its own language, 0.5 as 0,5, and the equation (122) as -122."""
    numbers = {name: table[name].str.replace(",", ".") for name in CHECK_NUMBERS if name in table}
    passed = table.why.isna().astype("boolean").where(table.passed.notna())
    equation = table.equation.str.replace(r"^-(\d+)$", r"(\1)", regex=True)
    return table.assign(**numbers, passed=passed, equation=equation)
