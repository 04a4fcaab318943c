"""The package keeps its layers, and its reading path stays formulas."""

import ast
import graphlib
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["numerics", "model", "theory", "algorithms", "companion", "runner"]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in ROOT.glob("gampkit/*/**/*.py")
}
READING_PATH = re.findall(
    r"^\| \d \| \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text(encoding="utf-8"), re.M
)


def imports(module):
    """The package's own modules that one imports, at any depth of its code."""
    for node in ast.walk(ast.parse(FILES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), module.rpartition(".")[0]
            )
            for alias in node.names if base.startswith("gampkit") else []:
                yield next(
                    name for name in (f"{base}.{alias.name}", base, f"{base}.__init__") if name in FILES
                )


def test_each_layer_imports_only_from_those_above_it_and_never_in_a_circle():
    graph = {module: set(imports(module)) for module in FILES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(FILES)
    for module, imported in graph.items():
        layer = LAYERS.index(module.split(".")[1])
        assert [name for name in imported if LAYERS.index(name.split(".")[1]) > layer] == [], module


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, gampkit; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {"matplotlib", "pandas", "IPython", "papermill", "distributed", "pydantic", "scipy.stats"}
    assert "scipy" in loaded and not loaded & heavy


def test_the_readme_lists_the_reading_path():
    assert len(READING_PATH) == 9


@pytest.mark.parametrize("path", READING_PATH)
def test_the_reading_path_has_no_guard_cache_or_choice_of_precision(path):
    source = (ROOT / path).read_text(encoding="utf-8")
    assert re.findall(r"\b(?:raise|try|isinstance|\w*cache\w*|dtype|float32|\d+e-?\d+)\b", source) == []


def test_no_formula_or_algorithm_asks_which_class_a_channel_is():
    for module, path in FILES.items():
        if module.split(".")[1] in ("theory", "algorithms"):
            assert not re.search(r"isinstance\(.*Channel", path.read_text(encoding="utf-8")), module
