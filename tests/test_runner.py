import ast
import collections
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
from own_notebook import write_notebook
from scipy.io import savemat

import gampkit as gk
from gampkit.companion.checks.claims import IN_WORDS, PUBLISHED
from gampkit.runner import catalogue, reproduce, variables

ROOT = Path(__file__).parents[1]
NOTEBOOKS = [catalogue.Notebook(path) for path in sorted((ROOT / "notebooks").glob("*.ipynb"))]


def test_every_notebook_runs_in_its_quick_form(command, tmp_path):
    result = command("reproduce", "--quick")
    assert result.returncode == 0, result.stderr
    folder = tmp_path / "build/quick"
    assert [path.name for path in tmp_path.iterdir()] == ["build"]
    assert {path.stem for path in folder.glob("*.csv")} == {
        "checks",
        *(w for n in NOTEBOOKS for w in n.writes if w != "11_link"),  # that needs a file
    }
    gallery = (folder / "README.md").read_text(encoding="utf-8")
    assert all(
        f"]({path.name})" in gallery and path.with_suffix(".pdf").exists() for path in folder.glob("*.png")
    )
    for notebook in NOTEBOOKS:
        page = (folder / f"{notebook.name}.md").read_text(encoding="utf-8")
        assert f"]({notebook.name}.md)" in gallery and notebook.title in page and str(tmp_path) not in page
        assert re.findall(r"!\[.*\]\((.*)\.png\)\n\n\*\*Figure", page) == [
            name for name in notebook.writes if (folder / f"{name}.png").exists()
        ]
    outputs = [
        output
        for path in folder.glob("*.ipynb")
        for cell in nbformat.read(path, 4).cells
        for output in cell.get("outputs", [])
    ]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == [] and not result.stderr
    rows = pd.read_csv(folder / "checks.csv")
    assert rows.passed.all() and set(rows.seed.dropna()) == {0}
    assert set(rows.equation) == {*IN_WORDS, PUBLISHED}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.name)
def test_notebooks_are_clean_and_papermill_lists_their_parameters(notebook):
    assert not any(cell.get("outputs") for cell in json.loads(notebook.path.read_bytes())["cells"])
    assert list(papermill.inspect_notebook(str(notebook.path))) == list(notebook.defaults)
    assert {"seed", "output_dir", "style", *notebook.quick} <= set(notebook.defaults)


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.name)
def test_a_variable_that_cells_share_has_one_meaning_in_any_order(notebook):
    cells = [
        ast.parse(cell.source) for cell in nbformat.read(notebook.path, 4).cells if cell.cell_type == "code"
    ]
    setters = collections.Counter(name for cell in cells for name in variables.writes(cell))
    assert {name for cell in cells for name in variables.reads(cell) if setters[name] > 1} == set()
    assert f'Run("{notebook.name}")' in notebook.path.read_text(encoding="utf-8").replace("\\", "")


def test_the_same_seed_gives_the_same_bytes_whatever_the_jobs(command, tmp_path):
    (tmp_path / "matplotlibrc").write_text("lines.linewidth: 9")
    (tmp_path / "elsewhere").mkdir()
    for jobs, cwd in (1, tmp_path), (2, tmp_path / "elsewhere"):
        words = (
            "tour",
            "--quick",
            "-p",
            "link",
            "-abs(g)+g^2",
            "--jobs",
            jobs,
            "--output",
            tmp_path / f"{{{jobs}}}",
        )
        assert command("reproduce", *words, cwd=cwd).returncode == 0
    for name in "01_tour.csv", "01_tour.png", "01_tour.pdf", "01_tour.md", "README.md":
        assert (tmp_path / "{1}" / name).read_bytes() == (tmp_path / "{2}" / name).read_bytes()


def test_plain_papermill_takes_parameters_as_typed(tmp_path):
    values = {
        "d": "2e2",
        "deltas": "3,4",
        "lazy": "false",
        "trials": "2",
        "channel": "poisson",
        "link": "exp(x)",
        "sed": "1",
    }
    words = [word for pair in (values | {"output_dir": "out"}).items() for word in ("-p", *pair)]
    source = ROOT / "notebooks/10_your_model.ipynb"
    subprocess.run([sys.executable, "-m", "papermill", source, "o.ipynb", *words], cwd=tmp_path, check=True)
    table = pd.read_csv(tmp_path / "out/10_overlap.csv")
    assert (set(table.d), set(table.delta), set(table.lazy)) == ({200}, {3, 4}, {False})
    assert not {"sed", "noise_std", "noise"} & set(table)
    assert not {"d", "trials", "lazy", "seed"} & set(pd.read_csv(tmp_path / "out/10_thresholds.csv"))


def test_your_model_takes_a_mixture_of_noises_as_text(command, tmp_path):
    noise = "0.9*gaussian:0.1 + 0.1*gaussian:3"
    words = ["-p", "link", "abs(g)", "-p", "noise", noise, "-p", "deltas", "2", "--output", "out"]
    assert command("reproduce", "your_model", "--quick", *words).returncode == 0
    table = pd.read_csv(tmp_path / "out/10_overlap.csv")
    assert set(table.noise) == {noise} and "noise_std" not in table
    assert table.predicted[table.estimator == "spectral"].mean() == pytest.approx(0.724958, abs=1e-3)


@pytest.mark.parametrize(
    "imports",
    ["from gampkit.companion.notebook import Run", "from gampkit.companion import checks, datafile, plots"],
)
def test_a_notebook_copied_from_the_first_release_is_told_what_to_do(imports):
    with pytest.raises(ImportError, match="gampkit copy"):
        exec(imports)


def test_your_data_is_estimated_or_refused(command, tmp_path, channel, data):
    np.savez(tmp_path / "=1+1.npz", A=data.A, y=data.y)
    np.savez(tmp_path / "bad.npz", A=data.A + 0.1, y=data.y)
    words = "reproduce", "11", "-p", "link", "max(g, -0.4*g)", "--output", "out", "-p", "file"
    assert command(*words, "=1+1.npz").returncode == 0
    result = command(*words, "bad.npz")
    assert result.returncode == 1 and "A has a mean" in result.stderr
    estimates = pd.read_csv(tmp_path / "out/11_estimates.csv")
    np.testing.assert_allclose(estimates.combined, gk.estimate(data.A, data.y, channel).combined, atol=1e-3)
    assert set(estimates.file) == {"'=1+1.npz"} and "seed" not in estimates
    assert set(estimates.file_digest) == {
        f"sha256:{hashlib.sha256((tmp_path / '=1+1.npz').read_bytes()).hexdigest()}"
    }
    for page in "README.md", "FAILED.md":
        assert "A has a mean" in (tmp_path / "out" / page).read_text(encoding="utf-8")


def test_your_data_reads_a_complex_file(command, tmp_path):
    data = gk.simulate(gk.LinkChannel("abs(g)", 0.1), d=100, delta=5, rng=0, design="unitary")
    savemat(tmp_path / "optics.mat", {"A": data.A, "y": data.y, "x": data.x})
    words = "-p", "file", "optics.mat", "-p", "link", "abs(g)", "-p", "noise_std", "0.1", "--output", "out"
    assert command("reproduce", "11", *words).returncode == 0
    found = pd.read_csv(tmp_path / "out/11_estimates.csv")
    assert gk.overlap(found.gamp_real + 1j * found.gamp_imag, data.x) > 0.98 and found.gamp_radius.min() > 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["99"], "no notebook '99'"),
        (["1", "-p", "sed", "1"], "parameter 'sed'"),
        (["1", "-p", "delta", "-1"], "delta must be positive"),
        (["1", "-p", "trials", "1e9"], "trials must be at most"),
        (["1", "-p", "link", "|g|"], "abs(g)"),
        (["10", "-p", "noise", "laplce:0.3"], "'laplce' is not a continuous law"),
        (["10", "-p", "noise", "laplace:0.3", "-p", "noise_std", "0.1"], "not both"),
        (["1", "--output", "."], "README.md, which gampkit did not write"),
    ],
)
def test_bad_commands_are_refused_before_any_work(command, tmp_path, words, cause):
    (tmp_path / "README.md").write_text("mine")
    result = command("reproduce", *words)
    assert result.returncode == 2 and cause in result.stderr and len(result.stderr.splitlines()) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_only_a_default_run_in_the_checkout_writes_the_published_figures(monkeypatch, tmp_path):
    def folder(quick=False, **values):
        return reproduce.folders([catalogue.find("1")], quick, values, None).figures.path.as_posix()

    monkeypatch.chdir(ROOT)
    assert (folder(), folder(seed=0)) == ("figures", "figures")
    assert (folder(seed=1), folder(True)) == ("build/seed=1", "build/quick")
    monkeypatch.chdir(tmp_path)
    assert folder() == "build/default"


def test_a_wheel_ships_the_notebooks_and_copy_overwrites_nothing(command, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "site", "zip")
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    result = command("reproduce", "1", "--quick", env=env)
    assert result.returncode == 0 and str(tmp_path / "site") in result.stdout

    (tmp_path / "notebooks").mkdir()
    write_notebook(tmp_path / "notebooks/01_tour.ipynb", "")
    assert "kept" in command("copy", "notebooks", env=env).stdout
    assert len(list((tmp_path / "notebooks").iterdir())) == len(NOTEBOOKS)
    assert "01_tour: output_dir" in command("list", env=env).stdout  # the user's own, and it wins
