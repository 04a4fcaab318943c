import functools
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.sparse.linalg import lsqr

import gampkit as gk
from gampkit.algorithms.bayes_gamp import refine
from gampkit.companion.parallel import Job, run_jobs
from gampkit.numerics import machine


def test_the_table_is_tidy_and_the_same_on_any_number_of_workers():
    channel = gk.LinkChannel(lambda g: np.maximum(g, -0.4 * g), 0.2)
    options = {"d": 300, "trials": 3, "seed": 5, "estimators": ["spectral", "joint", "gamp"]}
    one, two = (gk.sweep(channel, [3, 4], n_jobs=jobs, **options) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert list(one) == ["delta", "d", "trial", "estimator", "overlap", "predicted", "converged"]
    assert one.overlap.nunique() == len(one) == 18


@pytest.mark.parametrize("backend", ["multiprocessing", "threading"])
def test_the_table_is_the_same_on_joblibs_other_back_ends(backend):
    channel = gk.LinkChannel(lambda g: np.maximum(g, -0.4 * g), 0.2)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        table = gk.sweep(channel, 3, d=100, trials=4)
    pd.testing.assert_frame_equal(table, gk.sweep(channel, 3, d=100, trials=4), check_exact=True)


def restored(seed):
    rng = np.random.default_rng()
    rng.bit_generator.state = np.random.PCG64(seed).state
    return rng


SEEDS = {
    "int": int,
    "generator": np.random.default_rng,
    "legacy": np.random.RandomState,
    "one sequence, passed again": functools.cache(np.random.SeedSequence),
    "jumped": lambda seed: np.random.Generator(np.random.PCG64(0).jumped(seed)),
    "restored": restored,
    "keyed": lambda seed: np.random.Generator(np.random.Philox(key=seed)),
    "bit generator": lambda seed: np.random.Philox(key=seed),
}


@pytest.mark.parametrize("kind", SEEDS.values(), ids=SEEDS)
def test_any_kind_of_seed_is_repeatable(channel, kind):
    tables = [gk.sweep(channel, 3, d=50, trials=2, seed=kind(seed)) for seed in (1, 1, 2)]
    assert tables[0].equals(tables[1]) and not tables[0].equals(tables[2])
    ys = [gk.simulate(channel, d=5, delta=2, rng=kind(seed)).y.tolist() for seed in (1, 1, 2)]
    assert ys[0] == ys[1] != ys[2]


def test_a_generator_moves_on_and_can_be_put_back(channel):
    rng = np.random.default_rng(0)
    state = rng.bit_generator.state
    first, second = (gk.simulate(channel, d=5, delta=2, rng=rng).y.tolist() for _ in range(2))
    rng.bit_generator.state = state
    assert gk.simulate(channel, d=5, delta=2, rng=rng).y.tolist() == first != second


def test_no_more_workers_run_than_fit(monkeypatch):
    asked = []
    real = joblib.Parallel
    monkeypatch.setattr(joblib, "Parallel", lambda jobs, **options: asked.append(jobs) or real(1, **options))
    monkeypatch.setattr(machine, "free_memory", lambda: 10e9)
    for memory in 20e9, 3e9, 1e9:
        run_jobs([Job(lambda seed: 0, memory)] * 9, 0, n_jobs=8)
    assert asked == [1, 3, 8]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"deltas": [1, -1]}, ValueError, "positive"),
        ({"deltas": []}, ValueError, "deltas"),
        ({"deltas": 2, "estimators": ["best"]}, ValueError, "estimators must be"),
        ({"deltas": 2, "trials": 1e9}, ValueError, "at most 1,000,000"),
        ({"deltas": 2, "trials": -1}, ValueError, "trials must be 0 or more"),
        ({"deltas": 2, "estimators": [lambda A, y: y, lambda A, y: -y]}, ValueError, "__name__"),
        ({"deltas": 2, "d": 50, "estimators": lambda A, y: y}, ValueError, "d = 50 entries"),
        ({"deltas": 2, "d": 50, "estimators": lambda A, y: None}, ValueError, "must return"),
        ({"deltas": 2, "d": 10**6, "lazy": False}, MemoryError, "lazy=True"),
    ],
)
def test_bad_sweeps_are_refused(channel, options, error, cause):
    with pytest.raises(error, match=cause):
        gk.sweep(channel, **options)


def correlation(A, y):
    return A.T @ y


def ridge(A, y, damp=1.0):
    return lsqr(A, y, damp=damp)[0]


@pytest.mark.parametrize("lazy", [True, False])
def test_your_estimator_sees_the_same_draws_and_disturbs_no_other(channel, lazy):
    def spoiler(A, y):
        y[:] = 0
        return A.T @ np.ones(A.shape[0])

    options = {"d": 200, "trials": 3, "lazy": lazy, "t_linear": "y"}
    alone = gk.sweep(channel, [2, 4], estimators=["linear", "gamp"], **options)
    table = gk.sweep(channel, [2, 4], estimators=[spoiler, correlation, "linear", "gamp"], **options)
    assert list(table.estimator[:4]) == ["spoiler", "correlation", "linear", "gamp"]
    pd.testing.assert_frame_equal(table.dropna().reset_index(drop=True), alone, check_exact=True)
    overlaps = table.pivot(index=["delta", "trial"], columns="estimator", values="overlap")
    np.testing.assert_allclose(overlaps.correlation, overlaps.linear, atol=1e-5)


def test_ridge_meets_the_limit_of_gamp_on_a_linear_model_on_any_worker():
    """With Gaussian noise and prior, ridge at the noise level is the posterior mean."""
    estimators = ["gamp", functools.partial(ridge, damp=0.5)]
    table = gk.sweep(gk.LinkChannel("g", 0.5), 2, d=1000, trials=4, estimators=estimators, n_jobs=2)
    overlaps = table.pivot(index="trial", columns="estimator", values="overlap")
    np.testing.assert_allclose(overlaps.ridge, overlaps.gamp, atol=1e-4)


@pytest.mark.parametrize(
    "needs_a_matrix",
    [
        lambda A, y: np.linalg.lstsq(A, y)[0],
        lambda A, y: np.linalg.solve(A.T @ A + np.eye(A.shape[1]), A.T @ y),
        lambda A, y: A[y > 1].sum(axis=0),
        lambda A, y: (A * y[:, None]).mean(axis=0),
        lambda A, y: np.linalg.pinv(np.asarray(A)) @ y,
    ],
)
def test_an_estimator_that_needs_a_stored_matrix_is_pointed_to_it(channel, needs_a_matrix):
    options = {"d": 40, "trials": 2, "estimators": needs_a_matrix}
    with pytest.raises(ValueError, match="lazy=False"):
        gk.sweep(channel, 10, **options)
    assert gk.sweep(channel, 10, lazy=False, **options).overlap.min() > 0.3


def test_your_estimator_is_scored_up_to_sign_only_where_x_is_known_up_to_sign(channel):
    def top(A, y):
        return gk.spectral_estimator(A, np.tanh(y - 1)).vector

    assert gk.sweep(gk.LinkChannel("abs(g)"), 6, d=100, estimators=top).overlap.min() > 0.7
    assert gk.sweep(channel, 6, d=100, estimators=lambda A, y: -A.T @ y).overlap.max() < -0.4


def test_the_failures_of_your_estimator_stay_in_the_table(channel):
    def diverges(A, y):
        return np.full(A.shape[1], np.nan)

    def stops_short(A, y):
        return gk.spectral_estimator(A, np.tanh(y), max_steps=2).vector

    with pytest.warns(gk.ConvergenceWarning, match="4 of 4"):
        table = gk.sweep(channel, 3, d=100, trials=2, estimators=[diverges, stops_short])
    assert not table.converged.any() and (table.overlap[table.estimator == "diverges"] == 0).all()


def test_your_estimator_cannot_pass_for_one_of_ours(channel):
    def bayes(A, y):
        return A.T @ y

    with pytest.raises(ValueError, match="called 'bayes'"):
        gk.sweep(channel, 3, estimators=bayes)


def test_no_trials_give_the_theory_alone(channel):
    table = gk.sweep(channel, [0.123456, 3], d=10**12, trials=0, estimators=["combined", "gamp", correlation])
    assert list(table) == list(gk.sweep(channel, 3, d=20, trials=1)) and table.overlap.isna().all()
    expected = [
        value
        for delta in (0.123456, 3)
        for value in (
            gk.predict(channel, delta, floor="auto").combined,
            gk.bayes_state_evolution(channel, delta).overlap[-1],
            np.nan,
        )
    ]
    np.testing.assert_allclose(table.predicted, expected)


@pytest.mark.parametrize("options", [{}, {"t_spectral": "min(y, 2)"}, {"floor": -1}])
def test_gamp_with_no_eigenvector_to_share_is_bayes_gamp(options):
    channel, found = gk.LinkChannel("abs(g)"), []

    def direct(A, y):
        found.append(gk.bayes_gamp(A, y, channel).history.variance[0])
        return np.ones(A.shape[1])

    def spy(pair, start):
        fit = refine(pair, start)
        found.append(fit.history.variance[0])
        return fit

    with mock.patch("gampkit.companion.estimators.refine", spy):
        gk.sweep(channel, 2, d=200, trials=1, lazy=False, estimators=["gamp", direct], **options)
    assert found[0] == pytest.approx(found[1], abs=1e-12)


def test_the_largest_jobs_start_first_and_keep_their_places():
    started = []
    jobs = [Job(lambda seed, size=size: started.append(size) or size, size) for size in (1, 3, 2)]
    assert run_jobs(jobs, seed=0, n_jobs=1) == [1, 3, 2] and started == [3, 2, 1]
