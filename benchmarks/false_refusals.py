"""Count how often the tests of fit refuse clean data. Most trials are small, since that is the hard case."""

import collections
from functools import partial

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


def refusals(
    channel: gk.LinkChannel, d: int, delta: float, trials: int, rng: np.random.Generator
) -> list[str]:
    found = []
    for each in rng.spawn(trials):
        data = gk.simulate(channel, d=d, delta=delta, rng=each)
        found += [f"{t.name}, delta {delta}" for t in gk.diagnose(data.A, data.y, channel) if not t.passed][
            :1
        ]
    return found


for d, trials in (20, 1000), (50, 2000), (200, 700), (1000, 20):
    cases = [(channel, d, delta, trials) for channel in CHANNELS for delta in (0.5, 1, 2, 4, 10)]
    found = sum(run_jobs([Job(partial(refusals, *case), 2e8) for case in cases], [1, d]), [])
    print(
        f"d = {d}: {len(found)} refusals in {trials * len(cases)}",
        dict(collections.Counter(found)),
        flush=True,
    )
