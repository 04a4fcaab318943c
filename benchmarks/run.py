"""Print speed ratios, each measured in this run with the same cores on both sides. `make bench` runs it."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from unittest import mock

import baselines
import numpy as np
from joblib import Parallel, delayed
from matplotlib import cbook
from PIL import Image
from scipy import fft
from threadpoolctl import threadpool_info, threadpool_limits

import gampkit as gk
from gampkit.algorithms.combination import Pair
from gampkit.algorithms.iteration import progress
from gampkit.model.recognised import Recognised
from gampkit.theory.prediction import Prediction

NOISY = [
    (link, 0.2) for link in ("max(g, -0.4*g)", "0.3*g + g**2", "where(abs(g) < 1.5, g, abs(g))", "abs(g)")
]
NOISE_FREE = [(link, 0) for link in ("abs(g)", "max(g, 0)", "max(g, -0.4*g)", "0.3*g + g**2")]
DELTAS = [0.5, 1, 2, 4, 6, 9]
FIRST_RELEASE = "e5d2574"
TOLS = 10 ** -np.arange(1, 8, 0.5)
# The start of a script that samples its own memory. getrusage's peak would be that of this, its parent.
WATCHED = """
import psutil, threading, time, numpy as np, gampkit as gk
sizes = []
def watch():
    while True:
        sizes.append(psutil.Process().memory_info().rss)
        time.sleep(0.005)
threading.Thread(target=watch, daemon=True).start()
"""


def seconds(work: Callable, *arguments: object, repeat: int = 1, **options: object) -> float:
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        work(*arguments, **options)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def report(
    work: str, value: float, unit: str, least: float = 0, most: float = np.inf, note: str = ""
) -> None:
    target = f">= {least:g}" if least else f"<= {most:g}" if most < np.inf else ""
    verdict = "" if not target else "met" if least <= value <= most else "MISSED"
    print(f"{work:72}{value:9.3g} {unit:3}{target:>8} {verdict:7}{note}", flush=True)


def equal_accuracy(channel: gk.LinkChannel) -> tuple[float, float]:
    """The loosest eigsh tolerance that keeps overlaps within 1e-3 of eigh's, and our own error."""
    tol, error = TOLS[0], 0.0
    for delta in [each for each in DELTAS if each > gk.spectral_threshold(channel)]:
        data = gk.simulate(channel, d=2000, delta=delta, rng=1)
        fit = gk.estimate(data.A, data.y, channel)
        weights = fit.prediction.t_spectral(data.y)
        exact = abs(gk.overlap(baselines.by_eigh(data.A, weights), data.x))
        error = max(error, abs(abs(gk.overlap(fit.spectral, data.x)) - exact))
        while abs(abs(gk.overlap(baselines.by_eigsh(data.A, weights, tol), data.x)) - exact) > 1e-3:
            tol /= 10**0.5
    return tol, error


def sweeps(cores: int) -> None:
    trials, totals = 2 * cores, np.zeros(3)
    warm_up = delayed(gk.sweep)(gk.LinkChannel("g"), 1, d=50, trials=1)  # for the imports
    Parallel(cores)([warm_up] * 4 * cores)
    for link, noise in NOISY + NOISE_FREE:
        channel = gk.LinkChannel(link, noise)
        tol, error = equal_accuracy(channel)
        limits = [gk.predict(channel, delta, floor="auto") for delta in DELTAS]
        new = gk.LinkChannel(link, noise)  # so that its theory is not remembered
        ours = seconds(gk.sweep, new, DELTAS, d=2000, trials=trials, n_jobs=cores)
        theirs = seconds(baselines.sweep, limits, 2000, trials, (baselines.by_eigsh, tol), cores)
        note = f"{ours:.2f} s; eigsh tol {tol:.0e}; our overlap error {error:.0e}"
        report(
            f"sweep / dense eigsh, {link}, noise {noise}", theirs / ours * (error < 1e-3), "x", 10, note=note
        )
        if noise:
            totals += (
                ours,
                theirs,
                seconds(baselines.sweep, limits, 2000, trials, (baselines.by_eigh,), cores),
            )
    report("sweep / dense eigsh, all noisy links", totals[1] / totals[0], "x", 60)
    report("sweep / dense eigh, all noisy links", totals[2] / totals[0], "x", 120)


def published(cores: int) -> None:
    """The experiment of Mondelli and Montanari's script, with one trial for each core in place of 40."""
    t_s, deltas = "(y - 1)/(y - 1 + sqrt(1.001))", 0.4 * np.arange(1, 11)
    channel = gk.LinkChannel("g**2")
    ours = seconds(gk.sweep, channel, deltas, d=4096, trials=cores, t_spectral=t_s, n_jobs=cores)
    limits = [gk.predict(channel, delta, t_spectral=t_s) for delta in deltas]
    for name, top_only in ("a full eigh", False), ("eigh for the top pair", True):
        theirs = seconds(baselines.sweep, limits, 4096, cores, (baselines.by_eigh, top_only), cores)
        report(
            f"published experiment / {name}", theirs / ours, "x", 0 if top_only else 15, note=f"{ours:.2f} s"
        )


def eigenvector(cores: int) -> None:
    for (link, noise), d, delta in (
        (NOISY[0], 2000, 4),
        (NOISY[1], 3500, 2),
        (NOISY[2], 5000, 3),
        (NOISE_FREE[0], 3000, 3),
    ):
        channel = gk.LinkChannel(link, noise)
        data = gk.simulate(channel, d=d, delta=delta, rng=2)
        A, weights = data.A, gk.predict(channel, delta, floor="auto").t_spectral(data.y)
        exact = baselines.by_eigsh(A, weights, 1e-10)
        ours = gk.overlap(gk.spectral_estimator(A, weights).vector, exact) ** 2
        tol = next(tol for tol in TOLS if gk.overlap(baselines.by_eigsh(A, weights, tol), exact) ** 2 >= ours)
        ratio = seconds(baselines.by_eigsh, A, weights, tol, repeat=3) / seconds(
            gk.spectral_estimator, A, weights, repeat=3
        )
        note = f"angle {(1 - ours) ** 0.5:.0e}"
        report(f"spectral_estimator / eigsh, d = {d}, {link}, noise {noise}", ratio, "x", 2.5, note=note)


def diffraction(cores: int) -> None:
    with Image.open(cbook.get_sample_data("grace_hopper.jpg")) as picture:
        x = np.asarray(picture.convert("L").resize((256, 256)), float).ravel()
    x /= np.sqrt(np.mean(x**2))
    for seed in range(3):
        A = gk.CodedDiffraction((256, 256), masks=3, rng=seed)
        y, fits = np.abs(A @ x), []
        with fft.set_workers(cores):
            ours = seconds(
                lambda A=A, y=y, fits=fits: fits.append(gk.bayes_gamp(A, y, gk.LinkChannel("abs(g)")))
            )
            theirs = seconds(baselines.by_projections, A, y, x, 1e-9)
        error = 1 - gk.overlap(fits[0].x, x) ** 2
        note = f"{ours:.2f} s; error {error:.0e}; {fits[0].message}"
        report(
            "bayes_gamp / alternating projections, 256 x 256",
            theirs / ours * (error < 1e-9),
            "x",
            2,
            note=note,
        )


def first_release(cores: int) -> None:
    """State evolution on links of many pieces, against release 0.1, which comes from git."""
    code = """
start = time.perf_counter()
gk.{}
print(time.perf_counter() - start, max(sizes))
"""
    steps = "lambda t, v: np.tanh(v), lambda t, u, y: np.tanh(y - u), steps=3"
    calls = [
        ("bayes_state_evolution", "'clip(floor(32*g), -128, 127)/32', 0.1", "2"),
        ("bayes_state_evolution", "'clip(floor(32*g), -128, 127)/32', 0.01", "2"),
        ("bayes_state_evolution", "'sin(10*g) + g'", "2"),
        ("state_evolution", "'sin(10*g) + g'", f"2, {steps}"),
    ]
    with tempfile.TemporaryDirectory() as old:
        subprocess.run(f"git archive {FIRST_RELEASE} gampkit | tar -x -C {old}", shell=True, check=True)
        for name, channel, rest in calls:
            call = WATCHED + code.format(f"{name}(gk.LinkChannel({channel}), {rest})")
            (ours, memory), (theirs, their_memory) = (
                fresh(call, cores, runs=1, folder=each) for each in (".", old)
            )
            report(f"{name}, {channel}", theirs / ours, "x", 5 * ("bayes" in name), note=f"{ours:.2f} s")
            report("  peak memory", their_memory / memory, "x", 5 * ("bayes" not in name))


def other_designs(cores: int) -> None:
    channel = gk.LinkChannel("abs(g)", 0.2)
    for design in "orthogonal", "complex", "unitary":
        report(
            f"recovery_threshold, {design}",
            seconds(gk.recovery_threshold, gk.LinkChannel("abs(g)"), design=design),
            "s",
        )
        for d in 200, 2000:
            report(
                f"  sweep, one trial at d = {d}",
                seconds(gk.sweep, channel, 4, d=d, trials=1, design=design),
                "s",
            )
        for d in 100, 1000:
            data = gk.simulate(channel, d=d, delta=4, rng=0, design=design)
            for run in gk.estimate, gk.bayes_gamp:
                report(f"  {run.__name__}, dense d = {d}", seconds(run, data.A, data.y, channel), "s")


def gamp_step(cores: int) -> None:
    cases = [("abs(g)", 0, 1.5), ("abs(g)", 0.2, 1.5), ("sign(g)", 0, 1.5), ("sign(g)", 0.2, 1.5)]
    cases += [
        ("0.3*g + g**2", 0.2, 3),
        ("g**3 - 2*g + g**2", 0.7, 3),
        ("sin(2*g)", 0, 3),
        ("sin(2*g)", 0.2, 3),
    ]
    for link, noise, most in cases:
        channel = gk.LinkChannel(link, noise)
        data = gk.simulate(channel, d=2000, delta=3, rng=3)
        times = []
        with mock.patch(
            "gampkit.algorithms.bayes_gamp.progress", lambda *args, times=times: timed(progress(*args), times)
        ):
            for _ in range(3):
                gk.bayes_gamp(data.A, data.y, channel)
        products = seconds(lambda A=data.A, x=data.x: A.T @ (A @ x), repeat=50)
        report(
            f"bayes_gamp step / its two products, {link}, noise {noise}",
            np.mean(times) / products,
            "x",
            most=most,
        )


def timed(steps: Iterator, times: list[float]) -> Iterator:
    """The time of each step but the first, which also finds the start and the windows of y."""
    yield next(steps)
    start = time.perf_counter()
    for step in steps:
        times.append(time.perf_counter() - start)
        start = time.perf_counter()
        yield step


def measuring(cores: int) -> None:
    """What measuring and testing add to the four estimates alone."""

    def bare(A: np.ndarray, y: np.ndarray, limit: Prediction) -> Pair:
        pair = Pair(Recognised(A, limit.design), y, limit)
        pair.design.centred = False  # so that it does not look
        pair.bayes.sum()
        return pair

    for (link, noise), d, delta in (
        (NOISY[0], 3000, 3),
        (NOISY[2], 5000, 2),
        (NOISE_FREE[0], 1000, 3),
        (NOISY[1], 2000, 6),
        (NOISY[0], 300, 4),
    ):
        channel = gk.LinkChannel(link, noise)
        data, limit = gk.simulate(channel, d=d, delta=delta, rng=4), gk.predict(channel, delta, floor="auto")
        rounds = [
            (seconds(gk.estimate, data.A, data.y, channel), seconds(bare, data.A, data.y, limit))
            for _ in range(7)
        ]
        full, alone = np.min(rounds, axis=0)
        note = f"{bare(data.A, data.y, limit).solved.top.steps} steps; {1000 * (full - alone):.0f} ms"
        report(
            f"measuring and testing, d = {d}, delta = {delta}, {link}",
            100 * (full / alone - 1),
            "%",
            most=20,
            note=note,
        )


def fresh(code: str, cores: int, runs: int = 3, folder: str = ".") -> list[float]:
    """The numbers that some code prints in a new interpreter: the median of some runs."""
    env = os.environ | {"OPENBLAS_NUM_THREADS": str(cores), "OMP_NUM_THREADS": str(cores)}
    found = [
        subprocess.check_output([sys.executable, "-c", code], env=env, cwd=folder).split()
        for _ in range(runs)
    ]
    return np.median(np.array(found, float), axis=0).tolist()


def scaling(cores: int) -> None:
    code = """
channel = gk.LinkChannel("max(g, -0.4*g)", 0.2)
gk.predict(channel, 4, floor="auto")
sizes[:] = [psutil.Process().memory_info().rss]
start = time.perf_counter()
data = gk.simulate(channel, d={d}, delta=4, rng=0, lazy=True)
gk.estimate(data.A, data.y, channel)
print(time.perf_counter() - start, max(sizes) - sizes[0])
"""
    earlier = None
    for d in 10**4, 10**5, 10**6:
        elapsed, memory = fresh(WATCHED + code.format(d=d), cores)
        report(f"one lazy trial, d = {d:.0e}", elapsed, "s", note=f"{memory / 1e9:.3f} GB")
        if earlier:
            report("  time, against a tenth of d", elapsed / earlier[0], "x", most=20)
            report("  memory, against a tenth of d", memory / earlier[1], "x", most=11)
        earlier = elapsed, memory


def small_end(cores: int) -> None:
    code = """
import time
marks = [time.perf_counter()]
import gampkit as gk
marks.append(time.perf_counter())
channel = gk.LinkChannel("max(g, -0.4*g)", 0.2)
gk.predict(channel, 4)
marks.append(time.perf_counter())
data = gk.simulate(channel, d=200, delta=4, rng=0)
gk.estimate(data.A, data.y, channel)
start = time.perf_counter()
gk.estimate(data.A, data.y, channel)
print(marks[1] - marks[0], marks[2] - marks[1], time.perf_counter() - start)
"""
    names = "import gampkit", "a first predict", "a second estimate at d = 200"
    for name, value, most in zip(names, fresh(code, cores), (1, 0.3, 0.02), strict=True):
        report(name, value, "s", most=most)
    command = [sys.executable, "-m", "gampkit", "list"]
    report("gampkit list", seconds(subprocess.check_output, command, repeat=3), "s", most=1)


def theory(cores: int) -> None:
    """Each on a new channel, so that nothing is remembered."""

    def curve(function: Callable, channel: Callable, *arguments: object, points: int) -> None:
        made = channel(*arguments)
        for delta in np.linspace(0.3, 6, points):
            function(made, delta)

    cases = [
        (gk.LinkChannel, "abs(g)", 0, 2),
        (gk.LinkChannel, "0.3*g + g**2", 0.2, 4),
        (gk.LinkChannel, "tanh(3*g) + max(g, 1)", 0.05, np.inf),
        (gk.LinkChannel, "sin(2*g)", 0, np.inf),
        (gk.BernoulliChannel, "sigmoid(3*g)", np.inf),
        (gk.PoissonChannel, "exp(g)", np.inf),
        (lambda link: gk.LinkChannel(link, noise="t:3:0.2"), "max(g, -0.4*g)", np.inf),
    ]
    for kind, *arguments, most in cases:
        name = kind(*arguments)
        report(
            f"predict, 200 deltas, {name}",
            seconds(curve, gk.predict, kind, *arguments, points=200),
            "s",
            most=1,
        )
        elapsed = seconds(curve, gk.bayes_state_evolution, kind, *arguments, points=20)
        report("  bayes_state_evolution, 20 deltas", elapsed, "s", most=most)
        report("  recovery_threshold", seconds(gk.recovery_threshold, kind(*arguments)), "s", most=most)
        report("  spectral_threshold", seconds(gk.spectral_threshold, kind(*arguments)), "s")
        steps = (lambda t, v: np.tanh(v)), (lambda t, u, y: np.tanh(y - u))
        report("  state_evolution, 10 steps", seconds(gk.state_evolution, name, 3, *steps, steps=10), "s")
        data = gk.simulate(name, d=3000, delta=3, rng=0)
        report("  gamp, 10 steps, dense d = 3000", seconds(gk.gamp, data.A, data.y, *steps, steps=10), "s")
        report("  simulate, dense d = 3000", seconds(gk.simulate, name, d=3000, delta=3), "s")
        report("  linear_estimator", seconds(gk.linear_estimator, data.A, data.y), "s")
        report("  diagnose", seconds(gk.diagnose, data.A, data.y, name), "s")
        unchecked = seconds(gk.estimate, data.A, data.y, name, check=False, repeat=3)
        report(
            "  estimate, dense d = 3000",
            seconds(gk.estimate, data.A, data.y, name, repeat=3),
            "s",
            note=f"{unchecked:.2f} s unchecked",
        )
        report("  bayes_gamp, dense d = 3000", seconds(gk.bayes_gamp, data.A, data.y, name), "s")


def main() -> None:
    groups = {
        f.__name__: f
        for f in (
            sweeps,
            published,
            eigenvector,
            diffraction,
            first_release,
            gamp_step,
            measuring,
            scaling,
            small_end,
            theory,
            other_designs,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(groups)}; default: all"
    )
    parser.add_argument("--cores", type=int, default=1, help="cores for each side (default: 1)")
    arguments = parser.parse_args()
    if set(arguments.groups) - set(groups):
        parser.error(f"the groups are {', '.join(groups)}")
    blas = threadpool_info()[0].get("architecture")
    print(f"{platform.machine()}, {arguments.cores} core(s), numpy {np.__version__}, BLAS {blas}")
    warnings.simplefilter("error", gk.ConvergenceWarning)  # a solver that gave up would flatter a ratio
    with threadpool_limits(arguments.cores):
        for name in arguments.groups or groups:
            groups[name](arguments.cores)


if __name__ == "__main__":
    main()
