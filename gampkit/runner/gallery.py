"""A folder's own pages: its gallery, its table of checks, and a notice of any notebook that failed."""

import textwrap
from pathlib import Path

import pandas as pd

from .manifest import CHECK_COLUMNS, Manifest, Result
from .tables import as_csv

GALLERY, CHECKS, FAILED = PAGES = "README.md", "checks.csv", "FAILED.md"
INTRODUCTION = (
    "Written by `gampkit reproduce`. The figures illustrate the results of Mondelli, Thrampoulidis and "
    "Venkataramanan (2022); they are not the paper's own. Lines are theory, and dots are means of trials "
    "with their standard errors. Each CSV holds a figure's numbers and its settings."
)
OUTDATED = "**Out of date: this is from an earlier run.**"


def write_pages(manifest: Manifest, folder: Path, staging: Path, gallery: bool) -> None:
    """Stage the notice if a notebook has failed, and the gallery if it is asked for or is there already."""
    failures = _failures(manifest)
    if failures:
        _write(staging / FAILED, ["# Failed runs", *failures])
    if not (gallery or GALLERY in manifest.files):
        return
    files = {path.name for each in (folder, staging) for path in each.iterdir()}
    results = {name: manifest.results[name] for name in sorted(manifest.results)}
    software = sorted({result.software for result in results.values()})
    page = ["# Figures", INTRODUCTION, *(f"Made with {each}." for each in software)]
    page += ["## Failed runs", *failures] if failures else []

    tables = [
        result.table_of_checks() for result in results.values() if result.checks and not result.outdated
    ]
    if tables or CHECKS in manifest.files:
        checks = pd.concat(tables) if tables else pd.DataFrame(columns=CHECK_COLUMNS)
        (staging / CHECKS).write_text(as_csv(checks), encoding="utf-8")
        page += ["## Checks", *_summary(checks)] if tables else []
    for name, result in results.items():
        page += _section(name, result, files)
    _write(staging / GALLERY, page)


def _write(path: Path, paragraphs: list[str]) -> None:
    path.write_text("\n\n".join(paragraphs) + "\n", encoding="utf-8")


def _failures(manifest: Manifest) -> list[str]:
    paragraphs = []
    for notebook, cause in sorted(manifest.failures.items()):
        paragraphs += [f"**The last run of `{notebook}` failed:**", textwrap.indent(cause, "    ")]
    outdated = ", ".join(f"`{name}`" for name, result in sorted(manifest.results.items()) if result.outdated)
    return paragraphs + [f"Still from an earlier run: {outdated}."] * bool(paragraphs and outdated)


def _section(name: str, result: Result, files: set[str]) -> list[str]:
    links = [
        f"[{word}]({name}.{kind})"
        for word, kind in (("PDF", "pdf"), ("numbers", "csv"))
        if f"{name}.{kind}" in files
    ]
    settings = ", ".join(f"`{key} = {value}`" for key, value in result.settings.items())
    paragraphs = [
        f"## {name}",
        OUTDATED if result.outdated else "",
        f"![{name}]({name}.png)" if f"{name}.png" in files else "",
        f"{result.caption} ({', '.join(links)})".strip() if links else result.caption,
        f"Settings: {settings}." if settings else "",
    ]
    return [paragraph for paragraph in paragraphs if paragraph]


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
