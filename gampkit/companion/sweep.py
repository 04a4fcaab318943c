"""Trials against theory over a range of delta."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..algorithms import bayes_gamp, estimators
from ..algorithms.combination import TOL, combine, plan
from ..algorithms.start import starting_point
from ..model.channels import Channel
from ..model.design import Design
from ..model.inputs import count, positive, vector
from ..model.lazy import MEMORY_LIMIT
from ..model.prior import Prior
from ..model.simulate import design_size, overlap, simulate
from ..theory.bayes import bayes_state_evolution
from ..theory.law import law
from ..theory.limits import ESTIMATORS, Prediction
from ..theory.preprocessing import Choice
from .parallel import run_trials

if TYPE_CHECKING:
    import pandas as pd

GAMP_STARTS = {"gamp": "combined", "gamp_linear": "linear", "gamp_spectral": "spectral"}
ALL_ESTIMATORS = (*ESTIMATORS, "joint", *GAMP_STARTS)


def sweep(
    channel: Channel,
    deltas: Any,
    *,
    d: int = 2000,
    trials: int = 10,
    prior: Prior | str | None = None,
    seed: Any = 0,
    n_jobs: int | None = None,
    lazy: bool = True,
    estimators: Iterable[str] | str = ESTIMATORS,
    t_linear: Choice = "optimal",
    t_spectral: Choice = "optimal",
    floor: float | str | None = "auto",
    tol: float = TOL,
    dtype: DTypeLike | None = None,
) -> "pd.DataFrame":
    """One row for each delta, trial and estimator, with its `overlap` and the `predicted` limit.

    The estimators are those of `estimate`, whose options are taken too; "joint", the jointly tuned
    combination; and "gamp", "gamp_linear" and "gamp_spectral", which are `bayes_gamp` from each start.
    Overlaps are signed, unless x and -x cannot be told apart.
    """
    import pandas as pd

    names = [estimators] if isinstance(estimators, str) else list(estimators)
    if not names or set(names) - set(ALL_ESTIMATORS):
        raise ValueError(f"estimators must be among {', '.join(ALL_ESTIMATORS)}, not {names}")
    trials, tol, d = count("trials", trials), positive("tol", tol), count("d", d)
    options = {"prior": prior, "t_linear": t_linear, "t_spectral": t_spectral, "floor": floor}
    cases, labels, memory = [], [], []
    for delta in vector("deltas", list(deltas) if isinstance(deltas, Iterable) else deltas).tolist():
        n, _, entries = design_size(d, delta, lazy, dtype)
        plans = {_family(name): plan(channel, n / d, **prediction_options(name, options)) for name in names}
        limits = {name: plans[_family(name)] for name in names}
        predicted = {name: predicted_overlap(name, limit) for name, limit in limits.items()}
        cases += [(limits, d, lazy, entries, tol)] * trials
        labels += [(delta, d, trial, name, predicted[name]) for trial in range(trials) for name in limits]
        memory += [_memory(limits, n, d, lazy, entries.itemsize)] * trials
    results = run_trials(_trial, cases, seed, memory, n_jobs)
    table = pd.DataFrame(labels, columns=["delta", "d", "trial", "estimator", "predicted"])
    overlaps, converged = zip(*(row for rows in results for row in rows), strict=True)
    table.insert(4, "overlap", overlaps)
    table["converged"] = converged
    if not all(converged):
        message = f"{converged.count(False)} of {len(table)} estimates did not converge; their rows say so"
        warnings.warn(message, bayes_gamp.ConvergenceWarning, stacklevel=2)
    return table


def prediction_options(name: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options of the prediction for what an estimator computes, or starts from."""
    if name in GAMP_STARTS:
        return {"prior": options.get("prior")}
    return options | {"t_linear": "joint"} if name == "joint" else options


def predicted_overlap(name: str, limit: Prediction) -> float:
    if name in GAMP_STARTS:
        theory = bayes_state_evolution(
            limit.rule.channel, limit.delta, prior=limit.prior, start=GAMP_STARTS[name]
        )
        return float(theory.overlap[-1])
    return getattr(limit, "combined" if name == "joint" else name)


def _family(name: str) -> str:
    """Estimators of one family share a prediction, and so an eigen-solve."""
    return "estimate" if name in ESTIMATORS else name.partition("_")[0]


def _trial(
    limits: dict[str, Prediction], d: int, lazy: bool, dtype: np.dtype, tol: float, rng: np.random.Generator
) -> list[tuple[float, bool]]:
    first = next(iter(limits.values()))
    data = simulate(
        first.rule.channel, d=d, delta=first.delta, prior=first.prior, rng=rng, lazy=lazy, dtype=dtype
    )
    design, fits, rows = Design(data.A), {}, []
    for name, limit in limits.items():
        family = _family(name)
        if family not in fits:
            kin = {other for other in limits if _family(other) == family}
            solve = "spectral" in kin or bool(limit.weights[1] and kin - {"linear", "gamp_linear"})
            fits[family] = combine(design, data.y, limit, tol, solve=solve)
        fit = fits[family]
        if name in GAMP_STARTS:
            start = starting_point(design, fit, GAMP_STARTS[name])
            refined = bayes_gamp.refine(design, data.y, limit, start)
            x, converged = refined.x, refined.converged
        else:
            x = getattr(fit, "combined" if name == "joint" else name)
            converged = fit.converged or name == "linear" or (name != "spectral" and not limit.weights[1])
        cosine = overlap(x, data.x)
        rows.append((abs(cosine) if limit.up_to_sign else cosine, converged))
    return rows


def _memory(limits: dict[str, Prediction], n: int, d: int, lazy: bool, itemsize: int) -> float:
    """The bytes of one trial, on the high side. Lanczos takes about sqrt(width/gap) steps for each digit."""
    steps = bayes_gamp.MAX_STEPS / 4 * len(limits.keys() & GAMP_STARTS)
    for limit in {_family(name): limit for name, limit in limits.items()}.values():
        z_s = limit.t_spectral(law(limit.rule.channel).y)
        width = np.abs(z_s).max() * (1 + limit.delta**0.5) ** 2
        gap = limit.top_eigenvalue - limit.bulk_edge + z_s.max() * d ** (-2 / 3)
        steps += min(20 + 4 * np.sqrt(width / gap), estimators.MAX_STEPS) if gap > 0 else 0
    design = min(2 * steps * (n + d) * itemsize, MEMORY_LIMIT) if lazy else 1.5 * n * d * itemsize
    return design + steps * d * itemsize + 150 * (n + d)
