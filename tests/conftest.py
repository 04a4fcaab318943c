import os
import subprocess
import sys

os.environ["MPLBACKEND"] = "agg"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the tests run side by side, and threads would fight for the cores

import pytest
from hypothesis import settings

import gampkit as gk

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def channel():
    return gk.LinkChannel("max(g, -0.4*g)", 0.2)


@pytest.fixture(scope="session")
def data(channel):
    return gk.simulate(channel, d=300, delta=4, rng=0)


@pytest.fixture
def command(tmp_path):
    """Run `gampkit` in an empty folder."""

    def run(*words, cwd=tmp_path, **options):
        words = [sys.executable, "-m", "gampkit", *map(str, words)]
        return subprocess.run(words, cwd=cwd, capture_output=True, text=True, timeout=280, **options)

    return run
