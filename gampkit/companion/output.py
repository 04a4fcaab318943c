"""The folder that a run writes: where it is, what may be replaced in it, and its gallery page."""

import hashlib
import platform
import re
import shutil
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

MANIFEST = ".gampkit"  # the files in a folder that the runner wrote
PAGES = "README.md", "checks.csv"


def folder_name(changed: dict[str, Any], quick: bool) -> str:
    """A name that tells settings apart: readable where it can be, with a digest where it cannot."""
    words = ["quick"] * quick + [f"{name}={value}" for name, value in sorted(changed.items())]
    exact = ",".join(words) or "default"
    plain = re.sub(r"[^a-z0-9_.,=-]+", "_", exact.lower())[:80]
    return plain if plain == exact else f"{plain}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


class Folder:
    """A folder in which only files that the runner wrote are ever replaced."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise ValueError(f"{path} is a file, not a folder")

    @property
    def own(self) -> set[str]:
        manifest = self.path / MANIFEST
        return set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()

    def claim(self, names: Iterable[str]) -> None:
        own = self.own
        foreign = [name for name in names if (self.path / name).exists() and name not in own]
        if foreign:
            raise ValueError(
                f"{self.path} holds {', '.join(foreign)}, which gampkit did not write and will not "
                "replace: move it, or choose another --output"
            )

    def take(self, files: Iterable[Path]) -> None:
        """Move finished files in."""
        files = sorted(files)
        self.claim(file.name for file in files)
        self.path.mkdir(parents=True, exist_ok=True)
        names = sorted(self.own | {file.name for file in files})
        (self.path / MANIFEST).write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
        for file in files:
            shutil.move(file, self.path / file.name, shutil.copyfile)

    def write_pages(self, staging: Path) -> None:
        """Join the notebooks' rows into checks.csv, and write the gallery."""
        files = [self.path / name for name in sorted(self.own) if (self.path / name).exists()]
        tables = {
            file.stem: _read(file) for file in files if file.suffix == ".csv" and file.name not in PAGES
        }
        seeds = sorted({seed for table in tables.values() for seed in table.get("seed", [])})
        packages = [
            f"{name} {version(name)}" for name in ("gampkit", "numpy", "scipy", "matplotlib", "pandas")
        ]
        page = [
            "# Figures",
            "Written by `gampkit reproduce`. The figures illustrate the results of Mondelli, "
            "Thrampoulidis and Venkataramanan (2022); they are not the paper's own. Lines are theory, and "
            "dots are means of trials with their standard errors. "
            "Each CSV holds a figure's numbers and its settings.",
            f"Seed {', '.join(seeds)}. Python {platform.python_version()}, {', '.join(packages)}.",
        ]
        rows = [table.assign(figure=name) for name, table in tables.items() if name.endswith("_checks")]
        if rows:
            checks = pd.concat(rows).query("passed != ''")
            columns = "claim equation model d trials predicted measured tolerance passed why figure seed"
            checks.reindex(columns=columns.split()).to_csv(staging / "checks.csv", index=False)
            page += ["## Checks", *_summary(checks)]
        for file in files:
            if file.suffix == ".png":
                with Image.open(file) as image:
                    caption = image.info.get("Description", "")
                links = f"[PDF]({file.stem}.pdf), [numbers]({file.stem}.csv)"
                page += [f"## {file.stem}", f"![{file.stem}]({file.name})", f"{caption} ({links})"]
        (staging / "README.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
        self.take(staging.iterdir())


def _read(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def _summary(checks: pd.DataFrame) -> list[str]:
    numbers = checks[["d", "predicted", "measured", "tolerance"]].apply(pd.to_numeric, errors="coerce")
    used = (numbers.measured - numbers.predicted).abs() / numbers.tolerance
    checks = checks.assign(d=numbers.d, used=used, passed=checks.passed == "True")
    lines = ["| Equation | Figure | Checks | Passed | Largest d | Worst error/tolerance |", "|---" * 6 + "|"]
    for (figure, equation), rows in checks.groupby(["figure", "equation"], sort=False):
        verdict = "✓" if rows.passed.all() else f"**✗ {(~rows.passed).sum()} failed**"
        cells = (
            equation,
            f"[{figure}](#{figure})",
            len(rows),
            verdict,
            f"{rows.d.max():,.0f}",
            f"{rows.used.max():.2f}",
        )
        lines.append("| " + " | ".join(map(str, cells)) + " |")
    total = f"{checks.passed.sum()} of {len(checks)} checks passed; [checks.csv](checks.csv) has every row."
    unchecked = "(115), (127) and (147) offer nothing that could fail, and are not checked."
    models = ", ".join(f"`{model}`" for model in checks.model.unique())
    own = f"The checks have their own models, whatever the figures show: {models}."
    return [f"{total} {unchecked}", own, "\n".join(lines)]
