import os
import signal
import socket
from functools import partial

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import gampkit as gk
from gampkit.companion import checks
from gampkit.companion.parallel import Job, run_jobs


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def test_sweeps_and_checks_are_the_same_on_a_cluster(client, channel):
    def tables():
        ladder = checks.Ladder([400], calibration=200, trials=16)
        return gk.sweep(channel, [1, 3], d=300, trials=4), checks.state_checks(
            [checks.Model(*checks.MODELS[0])], ladder
        )

    with joblib.parallel_config(backend="dask"):
        remote = tables()
        assert os.getpid() not in run_jobs([Job(lambda rng: os.getpid(), 1)] * 4, 0)
    for there, here in zip(remote, tables(), strict=True):
        pd.testing.assert_frame_equal(there, here, check_exact=True)


def test_the_runner_uses_the_scheduler(client, command, tmp_path):
    def executed():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    before = executed()
    for name, words in ("there", ["--scheduler", client.scheduler.address]), ("here", []):
        assert command("reproduce", "1", "--quick", "--output", name, *words).returncode == 0
    assert executed() > before
    assert (tmp_path / "there/01_tour.csv").read_bytes() == (tmp_path / "here/01_tour.csv").read_bytes()


def test_a_killed_worker_loses_no_trial(client, tmp_path):
    def trial(index, fatal, rng):
        value = rng.spawn(1)[0].random()
        if index == fatal and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return value

    expected = run_jobs([Job(partial(trial, index, None), 1) for index in range(30)], 0)
    with joblib.parallel_config(backend="dask"):
        assert run_jobs([Job(partial(trial, index, 11), 1) for index in range(30)], 0) == expected
    assert (tmp_path / "killed").exists()


def test_a_closed_port_gets_a_clear_error(command, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        result = command("reproduce", "1", "--scheduler", f"tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert result.returncode == 2 and "no Dask scheduler answers" in result.stderr
    assert "Traceback" not in result.stderr and not list(tmp_path.iterdir())
