import os
import signal
import socket
import sys
import time
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import gampkit as gk
from gampkit.companion import checks, cluster
from gampkit.companion.parallel import Job, run_jobs

LOCAL = {
    "threads_per_worker": 1,
    "host": "127.0.0.1",
    "protocol": "tcp://",
    "dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOCAL) as local, Client(local) as client:
        yield client


def test_sweeps_and_checks_are_the_same_on_a_cluster(client, channel):
    def tables():
        ladder = checks.Ladder([400], calibration=200, trials=16)
        return gk.sweep(channel, [1, 3], d=300, trials=4), checks.state_checks(
            [checks.Model(*checks.MODELS[0])], ladder
        )

    with joblib.parallel_config(backend="dask"):
        remote = tables()
        assert os.getpid() not in run_jobs([Job(lambda seed: os.getpid(), 1)] * 4, 0)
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
    def trial(index, fatal, seed):
        value = np.random.default_rng(seed).random()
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


def test_a_trial_that_kills_every_worker_gets_an_error(client):
    fatal = Job(lambda seed: os.kill(os.getpid(), signal.SIGKILL), 1)
    with joblib.parallel_config(backend="dask"), pytest.raises(cluster.ClusterError, match="killed every"):
        run_jobs([Job(lambda seed: 0, 1), fatal], 0)


def test_workers_without_gampkit_get_an_error(channel):
    """On a cluster of its own: Dask does not always replace the workers that the other tests kill."""
    refused = pytest.raises(cluster.ClusterError, match="import gampkit")
    with LocalCluster(n_workers=1, **LOCAL) as local, Client(local) as client:
        client.run(lambda: sys.modules.update({"gampkit.companion.parallel": None}))
        with joblib.parallel_config(backend="dask"), refused:
            gk.sweep(channel, 3, d=50, trials=2)


def test_a_cluster_with_no_worker_left_gets_an_error(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.5)
    with LocalCluster(n_workers=0, processes=False, **LOCAL) as local, Client(local):  # noqa: SIM117
        with joblib.parallel_config(backend="dask"), pytest.raises(cluster.ClusterError, match="no worker"):
            run_jobs([Job(lambda seed: 0, 1)], 0)


def test_every_worker_is_used_from_the_only_one_to_those_that_join_later(tmp_path):
    def meet(count, seed):
        """Ends once this many workers have had a trial at the same time."""
        from distributed import get_worker

        (tmp_path / f"{count}-{get_worker().name}").touch()
        deadline = time.monotonic() + 20
        while len(list(tmp_path.glob(f"{count}-*"))) < count and time.monotonic() < deadline:
            time.sleep(0.05)
        return len(list(tmp_path.glob(f"{count}-*")))

    with LocalCluster(n_workers=1, processes=False, **LOCAL) as local, Client(local):  # noqa: SIM117
        with joblib.parallel_config(backend="dask"):
            assert run_jobs([Job(partial(meet, 1), 1)] * 2, 0) == [1, 1]
            local.loop.add_callback(local.loop.call_later, 0.5, local.scale, 12)
            assert set(run_jobs([Job(partial(meet, 12), 1)] * 40, 0)) == {12}
