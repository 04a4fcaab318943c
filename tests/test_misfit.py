import re

import numpy as np
import pytest

import gampkit as gk

N, D = 3000, 1000


def measure(spoil, channel):
    rng = np.random.default_rng(0)
    A = spoil(rng.standard_normal((N, D)), rng)
    A /= np.sqrt(np.mean(A**2) * D)
    return A, channel.sample(A @ gk.Prior.gaussian().sample(D, rng), rng)


@pytest.mark.parametrize("solver", [gk.estimate, gk.bayes_gamp])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda A, rng: A + 0.1, "a mean"),
        (lambda A, rng: A + 0.6 * np.roll(A, 1, axis=1), "correlated columns"),
        (lambda A, rng: A * np.exp(0.4 * rng.standard_normal(D)), "uneven or correlated columns"),
        (lambda A, rng: A * np.exp(0.2 * rng.standard_normal((N, 1))), "uneven or very sparse rows"),
        (lambda A, rng: A * (rng.random(A.shape) < 20 / D), "very sparse rows"),
    ],
)
def test_a_misfit_design_is_refused(solver, spoil, cause, channel):
    with pytest.raises(gk.MisfitError, match=cause):
        solver(*measure(spoil, channel), channel)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    ("link", "noise", "spoil", "cause"),
    [
        ("max(g, -0.4*g)", 0.2, lambda y, rng: 10 * y, "other units"),
        ("sign(g)", 0, lambda y, rng: y > 0, "other labels"),
        ("abs(g)", 0.2, lambda y, rng: y + 0.6 * rng.standard_normal(N), "noise"),
        ("g", 0.2, lambda y, rng: y + 0.5 * rng.standard_normal(N), "more noise"),
        ("sign(g)", 0, lambda y, rng: y * rng.choice([1, 1, 1, -1], N), "more noise"),
        ("abs(g)", 0.2, lambda y, rng: rng.permutation(y), "order of A's rows"),
    ],
)
def test_misfit_measurements_are_refused(link, noise, spoil, cause, lazy):
    channel = gk.LinkChannel(link, noise)
    data = gk.simulate(channel, d=D, delta=N / D, rng=0, lazy=lazy)
    y = spoil(data.y, np.random.default_rng(1))
    with pytest.raises(gk.MisfitError, match=cause):
        gk.estimate(data.A, y, channel)
    assert np.isfinite(gk.estimate(data.A, y, channel, check=False).combined).all()
    assert not all(test.passed for test in gk.diagnose(data.A, y, channel))


@pytest.mark.parametrize(
    ("spoil", "noise"),
    [
        (lambda A, rng: np.sign(A), 0.2),
        (lambda A, rng: A * (rng.random(A.shape) < 200 / D), 0.2),
        (lambda A, rng: A, 0.22),
        (lambda A, rng: A, 0.18),
    ],
)
def test_harmless_departures_pass(spoil, noise, channel):
    assert gk.bayes_gamp(*measure(spoil, gk.LinkChannel("max(g, -0.4*g)", noise)), channel).converged


@pytest.mark.parametrize(("true", "stated"), [(0.2, 0.1), (0.1, 0.01), (0.02, 0)])
def test_a_wrong_noise_level_is_a_failed_fit_that_names_the_level(true, stated):
    A, y = measure(lambda A, rng: A, gk.LinkChannel("g", true))
    with pytest.warns(gk.ConvergenceWarning, match="failed fit"):
        fit = gk.bayes_gamp(A, y, gk.LinkChannel("g", stated))
    assert not fit.converged
    assert float(re.search(r"noise_std near (\S+)", fit.message)[1]) == pytest.approx(true, rel=0.2)


@pytest.mark.parametrize(
    "channel",
    [gk.LinkChannel("max(g, 0)"), gk.LinkChannel("abs(g)", 0.2), gk.PoissonChannel("exp(g)")],
    ids=str,
)
def test_clean_small_problems_pass(channel):
    for seed in range(100):
        data = gk.simulate(channel, d=50, delta=[0.5, 1, 3, 10][seed % 4], rng=seed)
        assert all(test.passed for test in gk.diagnose(data.A, data.y, channel))


def test_a_logistic_link_that_is_flatter_than_stated_is_refused():
    data = gk.simulate(gk.BernoulliChannel("sigmoid(0.5*g)"), d=5000, delta=4, rng=0, lazy=True)
    with pytest.raises(gk.MisfitError, match="flatter link"):
        gk.estimate(data.A, data.y, gk.BernoulliChannel("sigmoid(g)"))


@pytest.mark.parametrize("seed", range(4))
def test_noisy_data_never_pass_for_exact_recovery(seed):
    data = gk.simulate(gk.LinkChannel("g**2", 0.02), d=1000, delta=4, rng=seed, lazy=seed > 0)
    with pytest.warns(gk.ConvergenceWarning, match="failed fit"):
        assert not gk.bayes_gamp(data.A, data.y, gk.LinkChannel("g**2"), max_steps=150).converged
