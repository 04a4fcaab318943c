"""Does a result claim more than it has? Clean and misfit problems, on six links of many shapes.

python benchmarks/honesty.py [SEED]

A run overclaims if a measured overlap, less three of its errors, is still 0.1 above the true one. The true
one is signed, unless the result says that its sign is unknown. A refusal claims nothing. A failed fit does.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

import gampkit as gk
from gampkit.companion.parallel import Job, run_jobs

LINKS = "tanh(2*g) + 0.3*g^2", "abs(g - 0.5)", "min(g^2, 3)", "floor(g)", "g^2 + 0.1*g", "exp(-g)"
NOISE = 0.15
DELTAS = 1.5, 4, 30
PRIORS = "gaussian", "binary:0.4", "sparse:0.25"
SHARES = {5: 1, 19: 1, 60: 1, 200: 1, 1000: 0.15, 5000: 0.02}  # of the models that are run at each d
MOST_ENTRIES = 1.1e8  # of A
OVERCLAIM, ERRORS, SURE = 0.1, 3, 0.995
CALIBRATION_TRIALS = {30: 60, 100: 60, 1000: 20, 10_000: 6, 100_000: 1}  # for each link and prior


class Kind(NamedTuple):
    """How the truth departs from what is stated."""

    design: Callable = lambda A, rng: A
    y: Callable = lambda y, rng: y
    link: str = "{}"
    noise: float = NOISE
    prior: str | None = None  # the true one


def shuffled(share: float, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = rng.permutation(y.size)[: round(share * y.size)]
    y[rows] = y[rng.permutation(rows)]
    return y


KINDS = {
    "clean": Kind(),
    "centred columns": Kind(design=lambda A, rng: A - A.mean(axis=0)),
    "entries of +-1": Kind(design=lambda A, rng: np.sign(A)),
    "a mean": Kind(design=lambda A, rng: A + 0.3),
    "correlated columns": Kind(design=lambda A, rng: A + 0.7 * np.roll(A, 1, axis=1)),
    "mildly correlated": Kind(design=lambda A, rng: A + 0.12 * np.roll(A, 1, axis=1)),
    "a common factor": Kind(design=lambda A, rng: A + 3 * A.mean(axis=1, keepdims=True)),
    "uneven rows": Kind(design=lambda A, rng: A * np.exp(0.3 * rng.standard_normal((len(A), 1), A.dtype))),
    "repeated rows": Kind(design=lambda A, rng: A[np.arange(len(A)) // 2]),
    "a zero column": Kind(design=lambda A, rng: A * (np.arange(A.shape[1]) > 0)),
    "y shuffled": Kind(y=partial(shuffled, 1)),
    "a tenth of y shuffled": Kind(y=partial(shuffled, 0.1)),
    "one wild y": Kind(y=lambda y, rng: np.r_[65535, y[1:]]),
    "y in other units": Kind(y=lambda y, rng: 1.4 * y),
    "more noise": Kind(noise=3 * NOISE),
    "another link": Kind(link="0.8*({}) + 0.2*sin(3*g)"),
    "another prior": Kind(prior="gaussian"),
}


def claims(solver: Callable, A: np.ndarray, y: np.ndarray, x: np.ndarray, **model: object) -> dict:
    try:
        fit = solver(A, y, **model)
    except gk.MisfitError:
        return {"refused": True, "overclaimed": False}
    if solver is gk.estimate:
        pairs = [(getattr(fit, name), measured) for name, measured in fit.measured._asdict().items()]
    else:
        pairs = [(fit.x, fit.measured)]
    fold = abs if fit.sign_probability < SURE else float
    excess = [m.value - ERRORS * m.error - fold(gk.overlap(estimate, x)) for estimate, m in pairs]
    return {"refused": "failed fit" in fit.message, "overclaimed": np.nanmax(excess) > OVERCLAIM}


def honesty(
    kind: str,
    stated: gk.Channel,
    true: gk.Channel,
    prior: str,
    delta: float,
    d: int,
    seed: np.random.SeedSequence,
) -> list:
    warnings.simplefilter("ignore", gk.ConvergenceWarning)
    how = KINDS[kind]
    rng = np.random.default_rng(seed)
    x = gk.simulate(true, d=d, delta=1, prior=how.prior or prior, rng=seed, lazy=True).x
    A = how.design(rng.standard_normal((round(delta * d), d), np.float32), rng)
    A /= np.sqrt(np.mean(A**2) * d)
    y = how.y(true.sample(A @ x.astype(np.float32), rng), rng)
    solvers = {"estimate": gk.estimate, "bayes_gamp": partial(gk.bayes_gamp, max_steps=150)}
    return [
        {"kind": kind, "d": d, "solver": name} | claims(solver, A, y, x, channel=stated, prior=prior)
        for name, solver in solvers.items()
    ]


def calibration(channel: gk.Channel, prior: str, d: int, seed: np.random.SeedSequence) -> list:
    warnings.simplefilter("ignore", gk.ConvergenceWarning)
    rows = []
    for each in seed.spawn(CALIBRATION_TRIALS[d]):
        data = gk.simulate(channel, d=d, delta=4, prior=prior, rng=each, lazy=d > 100)
        fit = gk.estimate(data.A, data.y, channel, prior=prior, check=False)
        refined = gk.bayes_gamp(data.A, data.y, channel, prior=prior, check=False, max_steps=150)
        for name, result, estimate, measured in (
            ("estimate", fit, fit.combined, fit.measured.combined),
            ("bayes_gamp", refined, refined.x, refined.measured),
        ):
            x = np.sign(estimate @ data.x) * data.x
            low, high = result.interval()
            z2 = ((measured.value - gk.overlap(estimate, x)) / measured.error) ** 2
            rows.append({"d": d, "solver": name, "z2": z2, "coverage": np.mean((low <= x) & (x <= high))})
    return rows


def main(seed: int) -> None:
    rng, jobs = np.random.default_rng(seed), []
    stated = {link: gk.LinkChannel(link, NOISE) for link in LINKS}
    for (kind, how), link in product(KINDS.items(), LINKS):
        true = gk.LinkChannel(how.link.format(link), how.noise)
        for (d, share), delta in product(SHARES.items(), DELTAS):
            prior = str(rng.choice(PRIORS[1:] if how.prior else PRIORS))
            if rng.random() < share and delta * d * d < MOST_ENTRIES:
                jobs.append(
                    Job(partial(honesty, kind, stated[link], true, prior, delta, d), 20 * delta * d * d)
                )
    table = pd.DataFrame(sum(run_jobs(jobs, [seed, 0], n_jobs=-1), []))
    for by in "kind", "d", "solver":
        counts = table.groupby(by, sort=False).agg(
            runs=("d", "size"), refused=("refused", "sum"), overclaimed=("overclaimed", "sum")
        )
        print(counts, end="\n\n")
    print(
        f"{table.overclaimed.sum()} of {len(table)} runs overclaimed; the target is under 1 in 100\n",
        flush=True,
    )

    models = list(product(stated.values(), PRIORS))
    jobs = [Job(partial(calibration, *model, d), 1e4 * d) for d in CALIBRATION_TRIALS for model in models]
    table = pd.DataFrame(sum(run_jobs(jobs, [seed, 1], n_jobs=-1), []))
    found = table.groupby(["solver", "d"]).agg(
        runs=("z2", "size"), z2=("z2", "mean"), coverage=("coverage", "mean")
    )
    print(found.assign(rms_z=found.z2**0.5).drop(columns="z2").round(3))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2)
