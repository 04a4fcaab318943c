"""The notebooks in a live kernel, with cells changed and run in any order, as in JupyterLab."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import NamedTuple

import nbformat
import numpy as np
import pandas as pd
import pytest
from jupyter_client.manager import start_new_kernel

import gampkit as gk

ROOT = Path(__file__).parents[1]


class Shown(NamedTuple):
    number: int
    text: str
    red: str
    error: str


class Lab:
    def __init__(self, client):
        self.client = client

    def open(self, name):
        cells = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4).cells
        self.cells = [cell.source for cell in cells if cell.cell_type == "code"]

    def cell(self, words):
        (source,) = (source for source in self.cells if words in source)
        return source

    def set(self, **values):
        """Type each value into the parameters cell, and run that."""
        for name, typed in values.items():
            self.cells[0] = re.sub(rf"^{name} = .*", f"{name} = {typed}", self.cells[0], flags=re.M)
        return self.run(self.cells[0])

    def run(self, source):
        content = {"code": source, "silent": False, "store_history": True, "stop_on_error": False}
        self.client.shell_channel.send(
            self.client.session.msg("execute_request", content, metadata={"cellId": "a"})
        )
        number, parts = self.client.get_shell_msg(timeout=100)["content"]["execution_count"], []
        while (part := self.client.get_iopub_msg(timeout=100)["content"]).get("execution_state") != "idle":
            parts.append(part)
        return Shown(
            number,
            "".join(part.get("text", "") + part.get("data", {}).get("text/plain", "") for part in parts),
            "".join(part["text"] for part in parts if part.get("name") == "stderr"),
            "\n".join(line for part in parts for line in part.get("traceback", [])),
        )

    def run_all(self):
        shown = [self.run(source) for source in self.cells]
        assert [each.error + each.red for each in shown if each.error or each.red] == []
        return shown


@pytest.fixture
def lab(tmp_path):
    manager, client = start_new_kernel(cwd=tmp_path, env=os.environ | {"JPY_SESSION_NAME": "lab"})
    while client.shell_channel.msg_ready():
        client.get_shell_msg()
    while client.iopub_channel.msg_ready():
        client.get_iopub_msg()
    yield Lab(client)
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_no_cell_of_the_tour_shows_the_results_of_other_settings(lab, tmp_path):
    lab.open("01_tour")
    lab.set(d=200, trials=2, output_dir='"out"')
    shown = lab.run_all()
    assert f"Saved {tmp_path / 'out/01_tour.csv'}" in "".join(each.text for each in shown)
    set_up, predict = lab.cell("Run("), lab.cell("gk.predict")

    lab.set()  # the same values change nothing
    assert not lab.run(predict).error
    lab.run("kept = {}")
    lab.run("kept[run.link] = limit")
    lab.run("for delta in 1, 2:\n    gk.predict(channel, delta)")  # a loop's variable is no setting

    lab.set(link='"0.3*g + g^2"')
    for source in lab.cells[2:]:
        stopped = lab.run(source)
        assert not stopped.text and f"`link` changed. Run the cells from [{shown[1].number}]" in stopped.error

    lab.run(set_up)
    assert "`limit` is from before the latest set-up" in lab.run("print(limit)").error
    expected = gk.predict(gk.LinkChannel("0.3*g + g^2", 0.2), 4, prior="binary:0.3")
    assert lab.run(predict).text == repr(expected)
    assert lab.run("list(kept)").text == "['max(g, -0.4*g)']"

    for slip in {"d": "many"}, {"d": "(200"}:
        failed = lab.set(**slip)
        for source in predict, set_up, predict:
            assert f"cell [{failed.number}] stopped before it set" in lab.run(source).error
        lab.set(d=200)
        assert not lab.run(set_up).error

    lab.set(link='"max(g, -0.4*g"')
    error = lab.run(set_up).error
    assert "never closed" in error and len(error.splitlines()) <= 4
    assert "stopped before it set" in lab.run(predict).error
    assert "Traceback" in lab.run("int('your own slip')").error
    assert set(pd.read_csv(tmp_path / "out/01_tour.csv").link) == {"max(g, -0.4*g)"}

    lab.run("import time\ndef slow(A, y):\n    time.sleep(0.3)\n    return A.T @ y")
    bar = lab.run("table = gk.sweep(gk.LinkChannel('g', 1), 2, d=50, trials=3, estimators=slow)")
    assert "trials at d = 50: 3 of 3" in bar.text and not bar.red


def test_a_mistyped_file_saves_nothing_under_its_name(lab, tmp_path, data):
    lab.open("11_your_data")
    lab.set(d=200, output_dir='"out"')
    lab.run_all()
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}

    lab.set(file='"dta.npz"')
    errors = [lab.run(source).error for source in lab.cells[1:]]
    assert "there is no file dta.npz" in errors[0] and all("Out of date" in error for error in errors[1:])
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before

    np.savez(tmp_path / "dta.npz", A=data.A, y=data.y)
    lab.run_all()
    assert len(pd.read_csv(tmp_path / "out/11_estimates.csv")) == data.x.size


def test_make_lab_opens_on_the_tour_and_renders_the_gallery(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    recipe = subprocess.check_output(
        ["make", "--dry-run", "--old-file=.venv/lab", "lab"], cwd=ROOT, text=True
    )
    settings = dict(re.findall(r"^(\w+)=(\S+) .*jupyter lab$", recipe, re.M))
    words = "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=a"
    env = os.environ | settings | {"HOME": str(tmp_path)}

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def get(path):
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/{path}", headers={"Authorization": "token a"}
        )
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)

    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *words], cwd=ROOT, env=env) as server:
        try:
            while server.poll() is None and not is_listening():
                time.sleep(0.1)
            assert "/lab/tree/notebooks/01_tour.ipynb" in get("").url
            assert json.load(get("api/contents/figures/README.md"))["content"].startswith("# ")
            schema = json.load(get("lab/api/settings/@jupyterlab/docmanager-extension:plugin"))["schema"]
            assert schema["properties"]["defaultViewers"]["default"] == {"markdown": "Markdown Preview"}
        finally:
            server.kill()
