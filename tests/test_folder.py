"""An output folder loses nothing, and shows what became of the last run."""

import io
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from own_notebook import write_notebook

from gampkit.runner.manifest import Result, read_manifest
from gampkit.runner.output import Folder
from gampkit.runner.tables import as_csv

VERSION_1 = Path(__file__).parent / "folder_of_version_1"  # release 0.1 wrote it, from 07_theorem --quick
CHECK = """
rows = pd.DataFrame([dict(claim="c", equation="(1)", model="m", d=9, predicted=1, measured=run.value)])
rows = rows.assign(tolerance=0.1, passed=run.value == 1, why="too far")
assert run.value != 2, "a slip"
run.save("own_checks", None, rows)
checks.require(rows)
"""


def read(path):
    return path.read_text(encoding="utf-8")


def save(path, name, text):
    folder = Folder(path)
    with folder.staging() as staging:
        (staging / f"{name}.csv").write_text(text)
        with folder.update(staging, gallery=True) as manifest:
            manifest.results[name] = Result()


def papermill(folder, value):
    words = "own.ipynb", "o.ipynb", "-p", "value", str(value), "-p", "output_dir", "out"
    return subprocess.run(
        [sys.executable, "-m", "papermill", *words], cwd=folder, capture_output=True, text=True
    )


def test_a_changed_file_is_kept_and_a_failure_shows_until_a_run_succeeds(command, tmp_path):
    write_notebook(tmp_path / "own.ipynb", CHECK)
    out = tmp_path / "out"

    def run(value):
        return command("reproduce", "own.ipynb", "-p", "value", value, "--output", "out")

    assert run(1).returncode == 0 and "1 of 1 checks passed" in read(out / "README.md")
    first = read(out / "own_checks.csv")

    broken = run(2)
    assert broken.returncode == 1 and "a slip" in broken.stderr and read(out / "own_checks.csv") == first
    assert "a slip" in read(out / "FAILED.md") and "own_checks" in read(out / "FAILED.md")
    assert "Out of date" in read(out / "README.md") and "checks passed" not in read(out / "README.md")
    assert not (out / "own.md").exists() and "own.md" not in read(out / "README.md")
    assert pd.read_csv(out / "checks.csv").empty and not (out / "kept").exists()

    edited = "own_checks.csv", "own.ipynb", "README.md"
    for name in edited:
        (out / name).write_text(f"my {name}")
    missed = run(3)
    assert missed.returncode == 1 and "too far" in missed.stderr and "kept as" in missed.stdout
    assert [read(out / "kept" / name) for name in edited] == [f"my {name}" for name in edited]
    assert "0 of 1 checks passed" in read(out / "README.md") and "Out of date" not in read(out / "README.md")

    (out / "own_checks.csv").write_text("mine again")
    assert papermill(tmp_path, 1).returncode == 0
    assert read(out / "kept/own_checks-2.csv") == "mine again" and read(out / "own_checks.csv") == first
    assert not (out / "FAILED.md").exists() and "1 of 1 checks passed" in read(out / "README.md")

    assert papermill(tmp_path, 2).returncode == 1
    assert "a slip" in read(out / "FAILED.md") and "Out of date" in read(out / "README.md")


def as_excel_saves_it(path, separator, true, encoding):
    table = pd.read_csv(path)
    table = table.assign(passed=table.passed.map({True: true}), claim=table.claim + " é")
    table.to_csv(path, sep=separator, decimal=",."[separator == ","], encoding=encoding, index=False)


@pytest.mark.parametrize("excel", [None, (",", "TRUE", "utf-8-sig"), (";", "WAHR", "cp1252")])
def test_a_folder_of_version_1_opens_whole(tmp_path, excel):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    if excel:
        as_excel_saves_it(tmp_path / "07_checks.csv", *excel)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.name != ".gampkit"}
    Folder(tmp_path).claim(before)
    save(tmp_path, "other", "a\n1\n")

    old, new = (pd.read_csv(each / "checks.csv").drop(columns="claim") for each in (VERSION_1, tmp_path))
    pd.testing.assert_frame_equal(old, new[old.columns])
    gallery = read(tmp_path / "README.md")
    assert f"{len(old)} of {len(old)} checks passed" in gallery
    assert "(07_checks.png)" in gallery and "every error falls like" in gallery

    held = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert [name for name, content in before.items() if content not in held] == []
    save(tmp_path, "07_checks", "b\n2\n")  # with no digests, any file may have been changed
    assert (tmp_path / "kept/07_checks.csv").read_bytes() == before["07_checks.csv"]


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00", b"passed;a\n1;2\n"])
def test_no_change_to_a_csv_reaches_the_gallery(tmp_path, content):
    shutil.copytree(VERSION_1, tmp_path / "now")
    save(tmp_path / "now", "other", "a\n1\n")
    gallery = read(tmp_path / "now/README.md")
    (tmp_path / "now/07_checks.csv").write_bytes(content)
    save(tmp_path / "now", "other", "a\n2\n")
    assert read(tmp_path / "now/README.md") == gallery

    shutil.copytree(VERSION_1, tmp_path / "old")  # there the CSV is the only record
    (tmp_path / "old/07_checks.csv").write_bytes(content)
    save(tmp_path / "old", "other", "a\n1\n")
    assert "checks passed" not in read(tmp_path / "old/README.md")


def test_runs_side_by_side_share_a_folder(tmp_path):
    names = [f"result{number}" for number in range(8)]
    with ThreadPoolExecutor(len(names)) as pool:
        list(pool.map(lambda name: save(tmp_path, name, name), names))
    assert list(read_manifest(tmp_path).results) == names and not (tmp_path / "kept").exists()


def test_text_stays_text_and_numbers_stay_numbers():
    table = pd.DataFrame({"=name": ["-abs(g)", "=1+1.npz", "@a", "+g", "g-1", "-0.5", None], "value": -1.5})
    saved = pd.read_csv(io.StringIO(as_csv(table)), dtype={"'=name": str}).fillna("")
    assert saved["'=name"].tolist() == ["'-abs(g)", "'=1+1.npz", "'@a", "'+g", "g-1", "-0.5", ""]
    assert set(saved.value) == {-1.5}


def test_a_notebook_that_lost_its_tag_is_refused(command, tmp_path):
    write_notebook(tmp_path / "own.ipynb", CHECK, tags=())
    for result in command("reproduce", "own.ipynb"), papermill(tmp_path, 1):
        assert result.returncode and "tag the cell that sets output_dir" in result.stderr


def test_an_unknown_magic_is_named(command, tmp_path):
    write_notebook(tmp_path / "own.ipynb", "%nosuch")
    result = command("reproduce", "own.ipynb")
    assert result.returncode == 1 and "`%nosuch` not found" in result.stderr
