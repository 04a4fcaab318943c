"""A folder's gallery page and its table of checks, made from the files that the notebooks wrote."""

import platform
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from PIL import Image

from .output import Folder

PAGES = "README.md", "checks.csv"
PACKAGES = "gampkit", "numpy", "scipy", "matplotlib", "pandas"  # those whose versions can change a figure
CHECK_COLUMNS = "claim equation model d trials predicted measured tolerance passed why figure seed"
INTRODUCTION = (
    "Written by `gampkit reproduce`. The figures illustrate the results of Mondelli, Thrampoulidis and "
    "Venkataramanan (2022); they are not the paper's own. Lines are theory, and dots are means of trials "
    "with their standard errors. Each CSV holds a figure's numbers and its settings."
)


def write_pages(folder: Folder, staging: Path) -> None:
    """Join the notebooks' rows into checks.csv, and write the gallery."""
    files = [folder.path / name for name in sorted(folder.own) if (folder.path / name).exists()]
    tables = {file.stem: _read(file) for file in files if file.suffix == ".csv" and file.name not in PAGES}
    seeds = sorted({seed for table in tables.values() for seed in table.get("seed", [])})
    packages = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    page = [
        "# Figures",
        INTRODUCTION,
        f"Seed {', '.join(seeds)}. Python {platform.python_version()}, {packages}.",
    ]

    rows = [table.assign(figure=name) for name, table in tables.items() if name.endswith("_checks")]
    if rows:
        checks = pd.concat(rows).query("passed != ''")
        checks.reindex(columns=CHECK_COLUMNS.split()).to_csv(staging / "checks.csv", index=False)
        page += ["## Checks", *_summary(checks)]
    page += [_section(file) for file in files if file.suffix == ".png"]
    (staging / "README.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
    folder.take(staging.iterdir())


def _section(png: Path) -> str:
    with Image.open(png) as image:
        caption = image.info.get("Description", "")
    name = png.stem
    return f"## {name}\n\n![{name}]({png.name})\n\n{caption} ([PDF]({name}.pdf), [numbers]({name}.csv))"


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
