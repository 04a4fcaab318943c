"""Time `make figures` against release 0.1, which comes from git and needs `pip install ".[bench]"`."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

import psutil
from run import FIRST_RELEASE, report

POLL_SECONDS = 0.2
MOST_GB = 8


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # at the peak, of all its processes together


def reproduce(commit: str, *options: str) -> Cost:
    """In a copy of that commit, so that `figures/` stays as it is."""
    with tempfile.TemporaryDirectory() as copy:
        subprocess.run(f"git archive {commit} | tar -x -C {copy}", shell=True, check=True)
        command = [sys.executable, "-m", "gampkit", "reproduce", *options]
        start, peak = time.perf_counter(), 0
        runner = psutil.Popen(command, cwd=copy, env=os.environ | {"PYTHONPATH": copy})
        while runner.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = runner, *runner.children(recursive=True)
                peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(POLL_SECONDS)
        if runner.returncode:
            sys.exit(f"the run of {commit} failed")
        return Cost(time.perf_counter() - start, peak / 1e9)


if __name__ == "__main__":
    theirs, ours, quick = reproduce(FIRST_RELEASE), reproduce("HEAD"), reproduce("HEAD", "--quick")
    note = f"{ours.seconds:.0f} s against {theirs.seconds:.0f} s"
    report("make figures / release 0.1", ours.seconds / theirs.seconds, "x", most=1, note=note)
    report("  peak memory", ours.gigabytes, "GB", most=MOST_GB, note=f"against {theirs.gigabytes:.1f} GB")
    report("gampkit reproduce --quick", quick.seconds, "s", note=f"{quick.gigabytes:.1f} GB")
