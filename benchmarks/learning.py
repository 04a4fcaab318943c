"""How good and how honest `learn` is. Name groups to run only those; `tables` needs scikit-learn.

python benchmarks/learning.py [accuracy] [classical] [priors] [noise] [tables] [speed]
"""

import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import linalg, stats
from threadpoolctl import threadpool_limits

import gampkit as gk
from gampkit.companion import classical as rivals
from gampkit.companion.parallel import Job, run_jobs

# The constants of `learn` were chosen on other channels and sizes.
CHANNELS = [
    gk.LinkChannel("tanh(2*g)", 0.15),
    gk.LinkChannel("abs(g - 0.5)", 0.1),
    gk.LinkChannel("g^2", 0.6),
    gk.LinkChannel("1/(1 + 4*g^2)", 0.05),
    gk.LinkChannel("g - 2*tanh(2*g)", 0.1),
    gk.LinkChannel("abs(g + 0.5) - 2*max(g - 0.7, 0)", 0.1),
    gk.LinkChannel("max(abs(g) - 0.5, 0)"),
    gk.LinkChannel("floor(g)"),
    gk.LinkChannel("exp(g)", noise="laplace:0.3"),
    gk.BernoulliChannel("sigmoid(5*g - 4)"),
    gk.BernoulliChannel("0.05 + 0.9*(abs(g - 0.2) > 1)"),
    gk.PoissonChannel("2*max(g, 0)^2 + 0.1"),
    gk.PoissonChannel("20*exp(-g^2)"),
]
CHANNELS += [gk.LinkChannel("abs(abs(g + 0.4) - 0.8)", 0.05)]  # four pieces, which is beyond the target
SIZES = (30, 10), (140, 4), (450, 4), (180, 12)  # d and delta
OF_THE_PAPER = [
    gk.LinkChannel("max(g, -0.4*g)", 0.2),
    gk.LinkChannel("max(g, -0.4*g)", 0.5),
    gk.LinkChannel("0.3*g + g**2", 0.2),
    gk.LinkChannel("where(abs(g) < 1.5, g, abs(g))", 0.2),
    gk.LinkChannel("abs(g)", 0.2),
]
PLAIN = [gk.LinkChannel("g", 0.5), gk.BernoulliChannel("sigmoid(3*g)")]
RIVALS = [
    rivals.least_squares,
    rivals.sliced_inverse_regression,
    rivals.sliced_average_variance,
    rivals.principal_hessian_direction,
]
MEMORY = 5e8


def trials(measure: Callable, cases: Iterable[tuple], count: int) -> pd.DataFrame:
    def one(case: tuple, seed: np.random.SeedSequence) -> dict:
        warnings.simplefilter("ignore", gk.ConvergenceWarning)
        return {"case": ", ".join(map(str, case))} | measure(*case, np.random.default_rng(seed))

    jobs = [Job(partial(one, case), MEMORY) for case in cases for _ in range(count)]
    return pd.DataFrame(run_jobs(jobs, list(measure.__name__.encode())))


def error(A: np.ndarray, x: np.ndarray, G: np.ndarray) -> float:
    return 1 - np.corrcoef(A @ x, G)[0, 1] ** 2


def judged(A: np.ndarray, y: np.ndarray, x: np.ndarray) -> dict:
    """A refusal has found nothing, and counts with the whole error."""
    G = A @ x
    try:
        fit = gk.learn(A, y)
    except gk.MisfitError:
        return {"error": 1, "refused": True, "overclaimed": False}
    overlap = np.corrcoef(A @ fit.x, G)[0, 1]
    x, (low, high) = np.sign(overlap) * x / G.std(), fit.interval()
    return {
        "error": 1 - overlap**2,
        "refused": False,
        "overclaimed": fit.measured.value - 3 * fit.measured.error > abs(overlap) + 0.05,
        "overlap_of_x": gk.overlap(fit.x, x),
        "covered": np.mean((low < x) & (x < high)),
        "found": fit.found,
        "converged": fit.converged,
    }


def show(table: pd.DataFrame) -> pd.DataFrame:
    means = table.set_index("case").astype(float).groupby("case", sort=False).mean()
    print(means.round(4).to_string(), flush=True)
    return means


def accuracy() -> None:
    def against_bayes(channel: gk.Channel, size: tuple, rng: np.random.Generator) -> dict:
        d, delta = size
        data = gk.simulate(channel, d=d, delta=delta, rng=rng)
        told = gk.bayes_gamp(data.A, data.y, channel, check=False).x
        mixing = linalg.cholesky(linalg.toeplitz(0.95 ** np.arange(d))) * 10 ** rng.uniform(-3, 3, d)
        A = data.A @ mixing + 5 * mixing.diagonal()
        bayes = {"bayes": error(data.A, told, data.A @ data.x)}
        return bayes | judged(A, 3 - 100 * data.y, np.linalg.solve(mixing, data.x))

    table = trials(against_bayes, product(CHANNELS, SIZES), 12)
    means = show(table.drop(columns="overlap_of_x"))
    used = means.error / (0.005 + 1.5 * means.bayes)
    print(f"error over its bound: median {used.median():.2f}; missed in {(used > 1).sum()} of {used.size}")
    print(used[used > 1].round(2).to_string())
    print(
        f"coverage: {table.covered.mean():.3f}, from {means.covered.min():.3f} to {means.covered.max():.3f}"
    )


def classical() -> None:
    def against_rivals(channel: gk.Channel, rng: np.random.Generator) -> dict:
        data = gk.simulate(channel, d=300, delta=4, rng=rng)
        found = {rival.__name__[:20]: rival(data.A, data.y) for rival in RIVALS}
        found["learn"] = gk.learn(data.A, data.y).x
        return {name: error(data.A, x, data.A @ data.x) for name, x in found.items()}

    means = show(trials(against_rivals, zip(OF_THE_PAPER + PLAIN), 20))
    ratios = (means.drop(columns="learn").min(axis=1) / means.learn).to_numpy()
    print(
        f"the best rival's error over ours: {stats.gmean(ratios[:-2]):.1f}; on the plain models {ratios[-2:]}"
    )


def priors() -> None:
    def with_prior(channel: gk.Channel, prior: str, delta: float, rng: np.random.Generator) -> dict:
        data = gk.simulate(channel, d=1000, delta=delta, prior=prior, rng=rng)
        told = gk.bayes_gamp(data.A, data.y, channel, prior=prior, check=False).x
        return {"bayes_of_x": abs(gk.overlap(told, data.x))} | judged(data.A, data.y, data.x)

    cases = [
        (gk.LinkChannel("g", 0.1), "sparse:0.1", 0.5),
        (gk.LinkChannel("g", 0.3), "gaussian", 0.7),
        (gk.LinkChannel("tanh(g)", 0.1), "binary:0.5", 1),
        (gk.LinkChannel("sign(g)"), "sparse:0.05", 1),
        (gk.LinkChannel("abs(g)", 0.1), "sparse:0.2", 1.5),
        (gk.PoissonChannel("exp(g)"), "binary:0.2", 2),
        (gk.BernoulliChannel("sigmoid(3*g)"), "sparse:0.1", 5),
    ]
    show(trials(with_prior, cases, 10))


def noise() -> None:
    def on_noise(d: int, delta: float, rng: np.random.Generator) -> dict:
        n = round(delta * d)
        y = [rng.standard_normal(n), rng.poisson(1, n), rng.permutation(n) < n / 3][rng.integers(3)]
        return {"found": gk.learn(rng.standard_normal((n, d)), y, check=False).found}

    for d, count in (5, 200), (20, 150), (100, 100), (400, 50), (2000, 10):
        deltas = (4, 20, 200) if d < 30 else (0.7, 2, 4)
        table = trials(on_noise, product([d], deltas), count)
        print(f"d = {d}: found in {table.found.sum()} of {len(table)}", flush=True)


def tables() -> None:
    """Real rows, and simulated responses."""
    from sklearn import datasets

    def on_table(name: str, rng: np.random.Generator) -> dict:
        A = getattr(datasets, f"load_{name.removeprefix('log ')}")().data
        A = np.log(A + 0.1 * A.std(axis=0)) if name.startswith("log") else A
        x = rng.standard_normal(A.shape[1]) / np.where(A.std(axis=0) > 0, A.std(axis=0), np.inf)
        channel = (OF_THE_PAPER + PLAIN)[rng.integers(7)]
        return judged(A, channel.sample(stats.zscore(A @ x), rng), x)

    names = "diabetes", "wine", "iris", "breast_cancer", "log breast_cancer", "digits"
    show(trials(on_table, zip(names), 70).drop(columns="overlap_of_x"))


def speed() -> None:
    def seconds(work: Callable, *arguments: object) -> float:
        start = time.perf_counter()
        work(*arguments)
        return time.perf_counter() - start

    for channel, cores in product([OF_THE_PAPER[0], CHANNELS[3], PLAIN[1]], (1, 2)):
        data = gk.simulate(channel, d=1000, delta=4, rng=0)
        with threadpool_limits(cores):
            rounds = [(seconds(gk.learn, data.A, data.y), seconds(np.linalg.qr, data.A)) for _ in range(3)]
        ours, qr = np.median(rounds, axis=0)
        print(f"d = 1000, n = 4000, {channel}, {cores} core(s): {ours:.2f} s, {ours / qr:.1f} times a QR")
    for n in 10**4, 10**5, 10**6:
        data = gk.simulate(OF_THE_PAPER[4], d=50, delta=n / 50, rng=0)
        elapsed = seconds(gk.learn, data.A, data.y)
        tracemalloc.start()
        gk.learn(data.A, data.y)
        print(
            f"d = 50, n = {n}: {elapsed:.2f} s, "
            f"{(tracemalloc.get_traced_memory()[1] + data.A.nbytes) / 1e9:.2f} GB with A"
        )
        tracemalloc.stop()


GROUPS = {group.__name__: group for group in (accuracy, classical, priors, noise, tables, speed)}
if __name__ == "__main__":
    for name in sys.argv[1:] or GROUPS:
        print(f"\n{name}")
        GROUPS[name]()
