"""A folder's own pages: its gallery, its table of checks, and a notice of any notebook that failed."""

import itertools
import textwrap
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ..companion.checks.claims import IN_WORDS, PUBLISHED, UNCHECKED
from .manifest import CHECK_COLUMNS, Manifest, Result
from .page import portable
from .tables import as_csv

GALLERY, CHECKS, FAILED = PAGES = "README.md", "checks.csv", "FAILED.md"
INTRODUCTION = (
    "Written by `gampkit reproduce`. The figures illustrate the results of Mondelli, Thrampoulidis and "
    "Venkataramanan (2022); they are not the paper's own. Each CSV holds a figure's numbers and its settings."
)
OUTDATED = "**Out of date: this is from an earlier run.**"


def write_pages(manifest: Manifest, folder: Path, staging: Path, gallery: bool) -> None:
    """Stage the notice if a notebook has failed, and the gallery if it is asked for or is there already."""
    failures = _failures(manifest)
    if failures:
        _write(staging / FAILED, ["# Failed runs", *failures])
    if not (gallery or GALLERY in manifest.files):
        return
    results = dict(sorted(manifest.results.items()))
    software = sorted({result.software for result in results.values()})
    page = ["# Figures", INTRODUCTION, *(f"Made with {each}." for each in software)]
    page += ["## Failed runs", *failures] if failures else []
    page += _contents(manifest.pages)

    tables = [each.table_of_checks() for each in results.values() if each.checks and not each.outdated]
    if tables or CHECKS in manifest.files:
        checks = pd.concat(tables) if tables else pd.DataFrame(columns=CHECK_COLUMNS)
        (staging / CHECKS).write_text(as_csv(checks), encoding="utf-8")
        page += _checks(checks) if tables else []
    files = {path.name for each in (folder, staging) for path in each.iterdir()}
    for notebook, group in itertools.groupby(results, lambda name: results[name].notebook):
        title = manifest.pages.get(notebook)
        page += [f"## [{title}]({notebook}.md)" if title else f"## {notebook or 'Results'}"]
        page += [paragraph for name in group for paragraph in _section(name, results[name], files)]
    _write(staging / GALLERY, page)


def _write(path: Path, paragraphs: list[str]) -> None:
    path.write_text("\n\n".join(filter(None, paragraphs)) + "\n", encoding="utf-8")


def _table(header: list[str], rows: Iterable[Iterable]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])


def _failures(manifest: Manifest) -> list[str]:
    paragraphs = []
    for notebook, cause in sorted(manifest.failures.items()):
        paragraphs += [f"**The last run of `{notebook}` failed:**", textwrap.indent(cause, "    ")]
    outdated = ", ".join(f"`{name}`" for name, result in sorted(manifest.results.items()) if result.outdated)
    return paragraphs + [f"Still from an earlier run: {outdated}."] * bool(paragraphs and outdated)


def _contents(pages: dict[str, str]) -> list[str]:
    links = "\n".join(f"- [{notebook}: {title}]({notebook}.md)" for notebook, title in sorted(pages.items()))
    return ["## Read the notebooks", "Each page has a notebook's text, code and results.", links] * bool(
        pages
    )


def _section(name: str, result: Result, files: set[str]) -> list[str]:
    kinds = {"pdf": "PDF", "csv": "numbers"}
    links = ", ".join(f"[{word}]({name}.{kind})" for kind, word in kinds.items() if f"{name}.{kind}" in files)
    settings = ", ".join(f"`{key} = {value}`" for key, value in result.settings.items())
    return [
        f"### {name}",
        OUTDATED if result.outdated else "",
        f"![{name}]({name}.png)" if f"{name}.png" in files else "",
        portable(f"{result.caption} ({links})" if links else result.caption).strip(),
        f"Settings: {settings}." if settings else "",
    ]


def _checks(checks: pd.DataFrame) -> list[str]:
    numbers = checks[["d", "predicted", "measured", "tolerance"]].apply(pd.to_numeric, errors="coerce")
    used = (numbers.measured - numbers.predicted).abs() / numbers.tolerance
    checks = checks.assign(**numbers, used=used, passed=checks.passed == "True")
    own, published = checks[checks.equation != PUBLISHED], checks[checks.equation == PUBLISHED]
    total = f"{checks.passed.sum()} of {len(checks)} checks passed; [checks.csv](checks.csv) has every row."
    models = ", ".join(f"`{model}`" for model in own.model.unique())
    paragraphs = ["## Checks", f"{total} They have their own models, whatever the figures show: {models}."]
    paragraphs += [_summary(own)]
    paragraphs += ["### Against published values", _published(published)] if len(published) else []
    return [*paragraphs, "### Not checked", _table(["Equations", "Why not"], UNCHECKED.items())]


def _summary(checks: pd.DataFrame) -> str:
    rows = [
        (
            equation,
            portable(IN_WORDS.get(str(equation), "")),
            f"[{figure}](#{figure})",
            len(group),
            _verdict(group.passed),
            f"{group.d.max():,.0f}".replace("inf", "∞"),
            f"{group.used.max():.2f}",
        )
        for (figure, equation), group in checks.groupby(["figure", "equation"], sort=False)
    ]
    return _table(
        ["Equation", "Says", "Figure", "Checks", "Passed", "Largest d", "Worst error/tolerance"], rows
    )


def _published(checks: pd.DataFrame) -> str:
    rows = [
        (
            row.claim,
            f"`{row.model}`",
            f"{row.predicted:.6f}",
            row.measured,
            f"{row.tolerance:g}",
            _verdict(pd.Series(row.passed)),
            row.source,
        )
        for row in checks.itertuples()
    ]
    return _table(["Quantity", "Model", "Ours", "Theirs", "Tolerance", "Passed", "Source"], rows)


def _verdict(passed: pd.Series) -> str:
    return "✓" if passed.all() else f"**✗ {(~passed).sum()} failed**"
