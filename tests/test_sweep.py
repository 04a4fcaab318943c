import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest

import gampkit as gk
from gampkit.companion import parallel


def test_the_table_is_tidy_and_the_same_on_any_number_of_workers():
    channel = gk.LinkChannel(lambda g: np.maximum(g, -0.4 * g), 0.2)
    options = {"d": 300, "trials": 3, "seed": 5, "estimators": ["spectral", "joint", "gamp"]}
    one, two = (gk.sweep(channel, [3, 4], n_jobs=jobs, **options) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert list(one) == ["delta", "d", "trial", "estimator", "overlap", "predicted", "converged"]
    assert one.overlap.nunique() == len(one) == 18


@pytest.mark.parametrize("kind", [int, np.random.default_rng, np.random.RandomState])
def test_any_kind_of_seed_is_repeatable(channel, kind):
    tables = [gk.sweep(channel, 3, d=50, trials=2, seed=kind(seed)) for seed in (1, 1, 2)]
    assert tables[0].equals(tables[1]) and not tables[0].equals(tables[2])


def test_no_more_workers_run_than_fit(monkeypatch):
    asked = []
    real = joblib.Parallel
    monkeypatch.setattr(joblib, "Parallel", lambda jobs, **options: asked.append(jobs) or real(1, **options))
    monkeypatch.setattr(parallel, "free_memory", lambda: 10e9)
    for memory in 20e9, 3e9, 1e9:
        parallel.run_trials(lambda rng: 0, [()] * 9, 0, [memory] * 9, n_jobs=8)
    assert asked == [1, 3, 8]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"deltas": [1, -1]}, ValueError, "positive"),
        ({"deltas": []}, ValueError, "deltas"),
        ({"deltas": 2, "estimators": ["best"]}, ValueError, "estimators must be"),
        ({"deltas": 2, "d": 10**6, "lazy": False}, MemoryError, "lazy=True"),
    ],
)
def test_bad_sweeps_are_refused(channel, options, error, cause):
    with pytest.raises(error, match=cause):
        gk.sweep(channel, **options)


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, gampkit; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "scipy" in loaded and not loaded & {"matplotlib", "pandas", "IPython", "papermill", "distributed"}
