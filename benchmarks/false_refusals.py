"""Count how often clean data are refused, or get a failed fit. Most trials are small: that is the hard case.

python benchmarks/false_refusals.py [DESIGN [SEED]]
"""

import collections
import sys
import warnings
from functools import partial
from itertools import product

import numpy as np

import gampkit as gk
from gampkit.companion.parallel import Job, run_jobs

CHANNELS = [
    gk.LinkChannel("max(g, -0.4*g)", 0.2),
    gk.LinkChannel("abs(g)"),
    gk.LinkChannel("sign(g)"),
    gk.LinkChannel("g", 0.2),
    gk.BernoulliChannel("sigmoid(3*g - 1)"),
    gk.PoissonChannel("exp(g)"),
]
PRIORS = "gaussian", "binary:0.3", "sparse:0.2"
DESIGN = sys.argv[1] if sys.argv[1:] else "gaussian"
if DESIGN in ("complex", "unitary"):
    CHANNELS = [gk.LinkChannel("abs(g)"), gk.LinkChannel("abs(g)", 0.2), gk.PoissonChannel("5*g^2")]
    PRIORS = PRIORS[::2]
DELTAS = 0.5, 1, 2, 4, 10
TRIALS = {5: 100, 12: 100, 20: 100, 50: 120, 150: 80, 400: 25, 1000: 3}  # at each d, for each model
GAMP_EVERY = 20  # of the trials; it costs many times as much
MEMORY = 2e8


def refusals(
    channel: gk.Channel, prior: str, delta: float, d: int, seed: np.random.SeedSequence
) -> list[str]:
    warnings.simplefilter("ignore", gk.ConvergenceWarning)
    found = []
    for trial, each in enumerate(seed.spawn(TRIALS[d])):
        data = gk.simulate(channel, d=d, delta=delta, prior=prior, rng=each, design=DESIGN)
        failed = [test.name for test in gk.diagnose(data.A, data.y, channel, prior=prior) if not test.passed]
        found += [f"refused: {name}; {channel}, {prior}, delta {delta}" for name in failed[:1]]
        if not failed and trial % GAMP_EVERY == 0:
            fit = gk.bayes_gamp(data.A, data.y, channel, prior=prior, max_steps=200)
            found += [f"failed fit: {channel}, {prior}, delta {delta}"] * ("failed fit" in fit.message)
    return found


seed = int(sys.argv[2]) if sys.argv[2:] else 2
for d, trials in TRIALS.items():
    jobs = [Job(partial(refusals, *model, d), MEMORY) for model in product(CHANNELS, PRIORS, DELTAS)]
    found = collections.Counter(sum(run_jobs(jobs, [seed, d]), []))
    refused = sum(count for what, count in found.items() if what.startswith("refused"))
    runs = len(range(0, trials, GAMP_EVERY)) * len(jobs)
    print(
        f"d = {d}: {refused} of {trials * len(jobs)} refused; {found.total() - refused} of {runs} fits failed"
    )
    print("".join(f"    {count} {what}\n" for what, count in found.most_common(8)), end="", flush=True)
