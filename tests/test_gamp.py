import numpy as np
import pytest
from scipy import special, stats

import gampkit as gk
from gampkit.algorithms.message_passing import Message, Problem, denoise, step
from gampkit.numerics.matrix import as_matrix
from gampkit.theory.information import Information


def f(t, v):
    return np.tanh(2 * v + 0.1 * t)


def g(t, u, y):
    return np.tanh(y - np.abs(u)) + 0.5 * np.maximum(u, 0)


def test_state_evolution_predicts_a_nonlinear_iteration(channel):
    d, prior = 200_000, "binary:0.3"
    states = gk.state_evolution(channel, 2, f, g, steps=4, prior=prior)
    data = gk.simulate(channel, d=d, delta=2, prior=prior, rng=0, lazy=True)
    run, G = gk.gamp(data.A, data.y, f, g, steps=4), data.A @ data.x
    for t in run.v:
        measured = []
        for iterate, truth in (run.u[t], G), (run.v[t], data.x):
            mu = iterate @ truth / (truth @ truth)
            measured += [mu, np.std(iterate - mu * truth)]
        predicted = states.mu_u[t], states.sigma_u[t], states.mu_v[t], states.sigma_v[t]
        assert measured == pytest.approx(predicted, abs=4 / np.sqrt(d))


def test_numerical_derivatives_match_supplied_ones(data):
    def df(t, v):
        return 2 * (1 - f(t, v) ** 2)

    def dg(t, u, y):
        return -np.sign(u) * (1 - np.tanh(y - np.abs(u)) ** 2) + 0.5 * (u > 0)

    found = gk.gamp(data.A, data.y, f, g, steps=4, keep=[2, 4])
    given = gk.gamp(data.A, data.y, f, g, df=df, dg=dg, steps=4, keep="last")
    assert (list(found.v), list(given.u), len(given.b)) == ([2, 4], [4], 4)
    np.testing.assert_allclose(found.v[4], given.v[4], atol=1e-3)


def test_divergence_names_the_step(data, channel):
    explosive = (lambda t, v: v**5), (lambda t, u, y: 10 * u + y)
    with pytest.raises(gk.DivergenceError, match=r"step \d"):
        gk.gamp(data.A, data.y, *explosive, steps=50)
    with pytest.raises(gk.DivergenceError, match=r"step \d"):
        gk.state_evolution(channel, 3, *explosive, steps=50)


def test_functions_that_would_mislead_are_refused(data, channel):
    with pytest.raises(ValueError, match="step first"):
        gk.gamp(data.A, data.y, np.tanh, g, steps=2)
    with pytest.raises(ValueError, match="entry by entry"):
        gk.state_evolution(channel, 2, lambda t, v: v / v.std(), g, steps=2)


def test_the_power_method_needs_both_estimators(channel):
    with pytest.raises(ValueError, match="linear estimator"):
        gk.PowerMethod(gk.LinkChannel("abs(g)"), 3)
    with pytest.raises(ValueError, match="threshold"):
        gk.PowerMethod(channel, 0.5)


@pytest.mark.parametrize(
    ("link", "noise", "prior", "threshold"),
    [
        ("g", 0, "gaussian", 1),  # as many equations as unknowns
        ("max(g, 0)", 0, "gaussian", 2),  # half of the rows are equations
        ("sign(g)", 0, "gaussian", np.inf),
        ("abs(g)", 0.1, "gaussian", np.inf),
        ("g", 0.1, "binary:0.5", np.inf),
    ],
)
def test_recovery_thresholds(link, noise, prior, threshold):
    assert gk.recovery_threshold(gk.LinkChannel(link, noise), prior=prior) == pytest.approx(
        threshold, abs=0.002
    )


def test_a_jump_in_the_link_recovers_a_binary_signal_through_noise():
    channel, prior = gk.LinkChannel("sign(g)", 0.7), "binary:0.5"
    threshold = gk.recovery_threshold(channel, prior=prior)
    below, above = (
        gk.bayes_state_evolution(channel, k * threshold, prior=prior).mse[-1] for k in (0.98, 1.02)
    )
    assert below > 0.05 and above < 1e-14
    data = gk.simulate(channel, d=2000, delta=1.3 * threshold, prior=prior, rng=0, lazy=True)
    np.testing.assert_allclose(gk.bayes_gamp(data.A, data.y, channel, prior=prior).x, data.x, atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_binary_signal_stays_found_once_no_label_is_in_doubt(seed):
    channel = gk.LinkChannel("sign(g)")
    data = gk.simulate(channel, d=300, delta=2.5, prior="binary:0.5", rng=seed)
    fit = gk.bayes_gamp(data.A, data.y, channel, prior="binary:0.5", max_steps=30)
    np.testing.assert_allclose(fit.x, data.x, atol=1e-6)


@pytest.mark.parametrize("delta", [0.5, 2])
def test_the_step_with_an_orthogonal_design_ends_at_the_ridge_estimate(delta):
    """With c = min(delta, 1) the step is VAMP, and on a linear Gaussian model its fixed point is explicit."""
    rng, d, std = np.random.default_rng(0), 60, 0.5
    n = round(delta * d)
    A = stats.ortho_group.rvs(max(n, d), random_state=rng)[:n, :d] * np.sqrt(max(delta, 1))
    y = A @ rng.standard_normal(d) + std * rng.standard_normal(n)
    prior, posterior = gk.Prior.gaussian(), gk.LinkChannel("g", std).posterior(y)
    message = Message(np.zeros(d), np.zeros(n), snr=0)
    for _ in range(5):
        message = step(
            Problem(as_matrix(A), posterior, c=min(delta, 1)), message, denoise(prior, message)
        ).message
    covariance = np.linalg.inv(A.T @ A / std**2 + np.eye(d))
    belief = denoise(prior, message)
    np.testing.assert_allclose(belief.x, covariance @ A.T @ y / std**2, atol=1e-7)
    assert belief.m == pytest.approx(np.trace(covariance) / d)


@pytest.mark.parametrize("std", [0, 1e-5, 1e-3, 0.01, 0.2, 1])
def test_the_information_of_a_linear_channel_at_any_variance_and_in_any_order(std):
    """Only the nodes that are needed are computed, so the order must not matter."""
    nus = special.expit(np.linspace(-32, 18, 120))
    up, down = (Information(gk.LinkChannel("g", std)) for _ in range(2))
    found = [up(nu) for nu in nus]
    assert found == [down(nu) for nu in nus[::-1]][::-1]
    np.testing.assert_allclose(found, 1 / (nus + std**2), rtol=3e-3)
    usual = nus > 1e-3
    np.testing.assert_allclose(np.array(found)[usual], 1 / (nus[usual] + std**2), rtol=1e-5)


def test_the_general_recursion_gives_the_bayes_one():
    """On y = G + noise both posterior means are explicit, so they can be passed as a user's f and g."""
    channel, prior, delta = gk.LinkChannel("g", 0.5), gk.Prior.binary(0.5), 0.8
    mse = np.r_[1, gk.bayes_state_evolution(channel, delta, prior=prior, start="linear").mse]
    states = gk.state_evolution(
        channel,
        delta,
        lambda t, v: np.tanh(np.sqrt(delta) * v),
        lambda t, u, y: (y - np.sqrt(delta) * u) / (mse[t] + 0.25),
        steps=4,
        prior=prior,
        u0=0,
    )
    assert [1 - np.sqrt(delta) * mu for mu in states.mu_u.values()] == pytest.approx(mse[1:5], abs=1e-6)


@pytest.mark.parametrize("lazy", [False, True])
def test_exact_phase_retrieval(lazy):
    channel = gk.LinkChannel("abs(g)")
    data = gk.simulate(channel, d=2000, delta=1.5, rng=0, lazy=lazy)
    fit = gk.bayes_gamp(data.A, data.y, channel)
    assert fit.converged and "up to sign" in repr(fit)
    assert min(np.mean((fit.x - sign * data.x) ** 2) for sign in (1, -1)) < 1e-8


@pytest.mark.parametrize(
    ("channel", "delta", "prior"),
    [
        (gk.LinkChannel("0.3*g + g**2", 0.2), 2, "gaussian"),
        (gk.LinkChannel("max(g, -0.4*g)", 0.2), 0.5, "binary:0.3"),
        (gk.LinkChannel("abs(g)", 1e-3), 2, "gaussian"),
        (gk.LinkChannel("sign(g)"), 1.5, "sparse:0.3"),
        (gk.LinkChannel("floor(2*g)"), 2, "gaussian"),
        (gk.BernoulliChannel("sigmoid(3*g)"), 3, "gaussian"),
        (gk.PoissonChannel("4*g**2"), 3, "gaussian"),
    ],
    ids=str,
)
def test_the_variance_is_calibrated(channel, delta, prior):
    errors, variances = [], []
    for seed in range(6):
        data = gk.simulate(channel, d=1000, delta=delta, prior=prior, rng=seed, lazy=seed > 1)
        fit = gk.bayes_gamp(data.A, data.y, channel, prior=prior)
        assert fit.converged
        errors.append(min(np.mean((fit.x - sign * data.x) ** 2) for sign in (1, -1 if fit.up_to_sign else 1)))
        variances.append(fit.variance)
    assert np.mean(variances) == pytest.approx(np.mean(errors), rel=0.2)
    assert np.mean(errors) == pytest.approx(
        gk.bayes_state_evolution(channel, delta, prior=prior).mse[-1], rel=0.2
    )


@pytest.mark.parametrize("scale", [1, np.sqrt(500), 3.3])
@pytest.mark.parametrize(
    "prior", [gk.Prior.gaussian(), gk.Prior.binary(0.3), gk.Prior([1, 1], [0, 1], [0, 0])]
)
def test_a_x_estimates_g_at_any_scale_of_a(scale, prior):
    channel = gk.LinkChannel("0.3*g + g**2")
    data = gk.simulate(channel, d=500, delta=3, prior=prior, rng=0)
    fit = gk.bayes_gamp(scale * data.A, data.y, channel, prior=prior)
    assert fit.converged
    np.testing.assert_allclose(scale * fit.x, data.x, atol=1e-5)


def test_only_a_spectral_start_moves_on_an_even_link():
    table = gk.sweep(
        gk.LinkChannel("abs(g)"), 2, d=500, trials=1, estimators=["gamp_linear", "gamp_spectral"]
    )
    assert table.overlap.tolist() == pytest.approx([0, 1], abs=1e-6)
    assert table.predicted.tolist() == pytest.approx([0, 1], abs=1e-6)


def test_stopping_short_is_reported(data, channel):
    with pytest.warns(gk.ConvergenceWarning, match="did not converge in 3 steps"):
        fit = gk.bayes_gamp(data.A, data.y, channel, max_steps=3, keep=True)
    assert not fit.converged and len(fit.history.x) == 3
    with pytest.raises(ValueError, match="start must be"):
        gk.bayes_gamp(data.A, data.y, channel, start="zero")


@pytest.mark.filterwarnings("ignore::gampkit.ConvergenceWarning")
@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize("prior", ["gaussian", "binary:0.3", "sparse:0.1"])
def test_nonsense_never_gives_nan(data, noise, prior):
    for A, y in (data.A + 0.5, data.y), (data.A, 1e6 * data.y), (data.A, 0 * data.y - 5):
        fit = gk.bayes_gamp(
            A, y, gk.LinkChannel("max(g, -0.4*g)", noise), prior=prior, check=False, max_steps=60
        )
        assert np.isfinite(fit.x).all() and np.isfinite(fit.variance)


@pytest.mark.parametrize("d", [100, 3000, 300_000])
@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({"f": lambda t, v: np.sign(v)}, "b"),
        ({"f": lambda t, v: np.sign(v), "df": lambda t, v: 0}, "b"),
        ({"f": lambda t, v: v * (np.abs(v) > 1)}, "b"),
        ({"f": lambda t, v: np.round(v)}, "b"),
        ({"g": lambda t, u, y: np.sign(y - u)}, "c"),
    ],
)
def test_a_function_that_jumps_is_refused_without_its_coefficient(d, options, asked):
    data = gk.simulate(gk.LinkChannel("g", 0.5), d=d, delta=2, rng=0, lazy=True)
    smooth = {"f": lambda t, v: np.tanh(v), "g": lambda t, u, y: y - u}
    with pytest.raises(ValueError, match=rf"pass {asked}\(t\)"):
        gk.gamp(data.A, data.y, **smooth | options, steps=3)


@pytest.mark.parametrize("d", [5, 50, 5000])
def test_kinks_are_no_jumps(d):
    def soft(t, v):
        return np.sign(v) * np.maximum(np.abs(v) - 1, 0)

    for seed in range(30):
        data = gk.simulate(gk.LinkChannel("g", 0.5), d=d, delta=2, rng=seed, lazy=True)
        run = gk.gamp(data.A, data.y, soft, lambda t, u, y: np.clip(y - u, -1, 1), steps=3)
        assert run.b[1] == pytest.approx(np.mean(np.abs(run.v[1]) > 1) / 2, abs=1e-3)


def test_with_the_coefficient_that_is_asked_for_a_jump_follows_state_evolution():
    channel, d, delta = gk.LinkChannel("g", 0.5), 100_000, 2
    steps = {"f": lambda t, v: np.sign(v), "g": lambda t, u, y: y - u, "steps": 4}
    states = gk.state_evolution(channel, delta, **steps)

    def b(t):
        return 2 * stats.norm.pdf(0, scale=np.hypot(states.mu_v[t], states.sigma_v[t])) / delta

    data = gk.simulate(channel, d=d, delta=delta, rng=0, lazy=True)
    v = gk.gamp(data.A, data.y, b=b, **steps).v[4]
    assert np.std(v - states.mu_v[4] * data.x) == pytest.approx(states.sigma_v[4], rel=0.02)


@pytest.mark.parametrize("noise", [1e-3, 1e-4, 1e-5, 1e-6])
def test_the_error_follows_the_finest_noise(noise):
    """On y = G + noise the error is that of least squares, noise^2/(delta - 1), as the noise vanishes."""
    assert gk.bayes_state_evolution(gk.LinkChannel("g", noise), 2).mse[-1] / noise**2 == pytest.approx(
        1, rel=0.01
    )
