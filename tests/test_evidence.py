"""The published table of checks bears out what the README and the paper map say of it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gampkit.companion.checks.claims import IN_WORDS, PUBLISHED, UNCHECKED
from gampkit.runner.manifest import read_manifest
from gampkit.runner.output import digest

ROOT = Path(__file__).parents[1]
CHECKS = pd.read_csv(ROOT / "figures/checks.csv")
IN_THE_SECTIONS = [*range(48, 56), *range(66, 76), *range(88, 105), *range(114, 158)]


def numbers(text):
    spans = re.findall(r"\((\d+)\)(?:[-–]\((\d+)\))?", text)
    return [number for first, last in spans for number in range(int(first), int(last or first) + 1)]


def test_each_equation_is_either_checked_or_listed_as_unchecked_and_the_paper_map_agrees():
    checked, unchecked = numbers(", ".join(IN_WORDS)), numbers(", ".join(UNCHECKED))
    assert sorted(checked + unchecked) == IN_THE_SECTIONS and set(CHECKS.equation) == {*IN_WORDS, PUBLISHED}
    with_check, without = (
        (ROOT / "docs/paper.md").read_text(encoding="utf-8").split("## Claims with no check")
    )
    assert set(numbers(" ".join(re.findall(r"^\| (.*?) \|", with_check, re.M)))) == set(checked)
    for page in without, (ROOT / "figures/README.md").read_text(encoding="utf-8"):
        assert all(f"| {equations} | {why} |" in page for equations, why in UNCHECKED.items())


def test_every_limit_in_d_is_judged_at_a_million():
    designs = CHECKS.equation.str.endswith(" design")
    assert CHECKS[designs].groupby("equation").d.max().tolist() == [1e5] * 3
    largest = CHECKS[(CHECKS.trials > 1) & ~designs].groupby("claim").d.max()
    assert len(largest) > 50 and set(largest) == {1e6} and CHECKS.passed.all()


def test_no_check_of_a_limit_that_is_not_zero_would_accept_zero():
    assert (
        CHECKS[(CHECKS.predicted != 0) & (np.abs(CHECKS.predicted) <= CHECKS.tolerance)].claim.tolist() == []
    )


def test_the_published_files_are_those_of_one_whole_run():
    manifest = read_manifest(ROOT / "figures")
    assert {name: digest(ROOT / "figures" / name) for name in manifest.files} == manifest.files
    assert not manifest.failures and list(manifest.pages) == sorted(
        path.stem for path in ROOT.glob("notebooks/*.ipynb")
    )


@pytest.mark.parametrize(
    "page",
    sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("figures/*.md")]),
    ids=lambda page: page.name,
)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|\$\$.*?\$\$", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)\s]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
