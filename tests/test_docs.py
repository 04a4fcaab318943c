"""Every example in the help and in the docs runs, and says what is so."""

import doctest
import importlib
import inspect
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

import gampkit as gk

ROOT = Path(__file__).parents[1]
MODULES = [
    each.name for each in pkgutil.walk_packages(gk.__path__, "gampkit.") if "__main__" not in each.name
]
EXAMPLES = [
    test
    for name in MODULES
    for test in doctest.DocTestFinder().find(importlib.import_module(name), extraglobs={"gk": gk, "np": np})
    if test.examples
]
PAGES = {
    path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}
NEEDS_A_CLUSTER = "SLURMCluster"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_examples_in_the_help(example):
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    failed = runner.run(example, out=report.append).failed
    plt.close("all")
    assert not failed, "".join(report)


@pytest.mark.parametrize("name", gk.__all__)
def test_the_help_has_every_parameter_the_result_and_an_example(name):
    thing = getattr(gk, name)
    text = inspect.getdoc(thing)
    assert ">>>" in text and name in PAGES["api.md"]
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return
    described = re.findall(
        r"\w+", " ".join(re.findall(r"^([\w, ]+?)(?: :.*)?$", text.split("Parameters")[1], re.M))
    )
    assert set(inspect.signature(thing).parameters) <= set(described)
    assert inspect.isclass(thing) or "Returns" in text


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```python" in text])
def test_examples_in_the_docs(page, tmp_path, monkeypatch, capsys):
    """The blocks of a page run in order. A line that ends in `# prints ...` must print that."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace = {"__name__": "docs"}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", PAGES[page], re.DOTALL):
        if language == "sh":
            subprocess.run(["sh", "-ec", code], check=True, capture_output=True)
        elif NEEDS_A_CLUSTER not in code:
            exec(code, namespace)
            printed = capsys.readouterr().out
            assert [line for line in re.findall(r"# prints (.*)", code) if line not in printed] == []
    plt.close("all")
