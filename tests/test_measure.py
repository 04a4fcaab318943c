"""What the data say of a result must be so, over seeds."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gampkit as gk

pytestmark = pytest.mark.filterwarnings("ignore::gampkit.ConvergenceWarning")
NAMES = "linear", "spectral", "combined", "bayes"


def z_score(measured, estimate, x):
    return (measured.value - abs(gk.overlap(estimate, x))) / measured.error


def covered(fit, estimate, x, level=0.95):
    low, high = fit.interval(level)
    x = x * np.sign(estimate @ x)
    return np.mean((low <= x) & (x <= high))


def trials(channel, d, delta, prior, seeds):
    """For each seed: the z-scores of the four estimates and of GAMP, and the coverage of both results."""
    scores, coverage = [], []
    for seed in range(seeds):
        data = gk.simulate(channel, d=d, delta=delta, prior=prior, rng=seed, lazy=d > 300)
        fit = gk.estimate(data.A, data.y, channel, prior=prior)
        refined = gk.bayes_gamp(data.A, data.y, channel, prior=prior)
        of_fit = [z_score(getattr(fit.measured, name), getattr(fit, name), data.x) for name in NAMES]
        scores.append([*of_fit, z_score(refined.measured, refined.x, data.x)])
        coverage.append([covered(fit, fit.combined, data.x), covered(refined, refined.x, data.x)])
    return np.sqrt(np.mean(np.square(scores), axis=0)), np.mean(coverage, axis=0)


@pytest.mark.parametrize(("d", "prior", "seeds"), [(100, "gaussian", 80), (2000, "sparse:0.3", 30)])
def test_errors_are_calibrated_and_intervals_cover(channel, d, prior, seeds):
    rms, coverage = trials(channel, d, 4, prior, seeds)
    assert ((rms > 0.6) & (rms < 1.4)).all()
    assert ((coverage > 0.93) & (coverage < 0.97)).all()


def test_at_small_d_errors_and_intervals_are_on_the_wide_side(channel):
    rms, coverage = trials(channel, 12, 5, "gaussian", 100)
    assert (rms < 1).all() and (coverage > 0.95).all()


@pytest.mark.parametrize(
    ("true", "stated", "prior"),
    [
        (gk.BernoulliChannel("sigmoid(1.5*g)"), gk.BernoulliChannel("sigmoid(3*g)"), "gaussian"),
        (gk.LinkChannel("max(g, -0.4*g)", 0.5), gk.LinkChannel("max(g, -0.7*g)", 0.3), "gaussian"),
        (gk.LinkChannel("g", 0.7), gk.LinkChannel("g", 0.7), "sparse:0.1"),
    ],
    ids=str,
)
def test_measuring_assumes_nothing_of_channel_or_prior(true, stated, prior):
    data = gk.simulate(true, d=10_000, delta=8, rng=0, lazy=True)
    fit = gk.estimate(data.A, data.y, stated, prior=prior, check=False)
    refined = gk.bayes_gamp(data.A, data.y, stated, prior=prior, check=False, max_steps=40)
    assert fit.prediction.bayes > gk.overlap(fit.bayes, data.x) + 0.05
    assert abs(z_score(fit.measured.bayes, fit.bayes, data.x)) < 4 and fit.measured.bayes.error < 0.02
    assert abs(z_score(refined.measured, refined.x, data.x)) < 4
    assert refined.variance > 0.85 * (1 - gk.overlap(refined.x, data.x) ** 2)
    assert covered(fit, fit.combined, data.x) == pytest.approx(0.95, abs=0.015)
    assert covered(refined, refined.x, data.x) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize("scale", [1, 20, 3.3])
def test_intervals_are_for_the_x_that_made_y_at_any_norm_and_any_scale_of_a(scale):
    rng, channel = np.random.default_rng(0), gk.LinkChannel("g", 0.001)
    A, x = scale / 20 * rng.standard_normal((1200, 400)), 1.04 * gk.Prior.gaussian().sample(400, rng) / scale
    fit = gk.bayes_gamp(A, channel.sample(A @ x, rng), channel)
    assert covered(fit, fit.x, x) == pytest.approx(0.95, abs=0.04)
    assert fit.variance == pytest.approx(np.mean((fit.x - x) ** 2), rel=0.3)


@given(st.floats(0.3, 0.99))
def test_any_level_is_covered(channel, level):
    data = gk.simulate(channel, d=5000, delta=3, prior="binary:0.2", rng=1, lazy=True)
    fit = gk.estimate(data.A, data.y, channel)
    assert covered(fit, fit.combined, data.x, level) == pytest.approx(level, abs=0.03)
    with pytest.raises(ValueError, match="0.95"):
        fit.interval(100 * level)


def test_where_nothing_is_found_the_result_says_so():
    channel = gk.LinkChannel("abs(g)", 0.2)
    data = gk.simulate(channel, d=500, delta=0.2, rng=0)
    fit, refined = gk.estimate(data.A, data.y, channel), gk.bayes_gamp(data.A, data.y, channel)
    assert fit.measured.linear == refined.measured == (0, 0) and not refined.x.any() and refined.variance == 1
    assert fit.measured.combined.value < 3 * fit.measured.combined.error
    assert covered(refined, np.ones(500), data.x) > 0.9 and np.ptp(fit.interval(), axis=0).min() > 4
    assert fit.sign_probability == refined.sign_probability == 0.5


def test_an_eigenvector_that_was_not_found_is_not_measured(channel, data):
    measured = gk.estimate(data.A, data.y, channel, tol=5).measured
    assert np.isnan(measured.spectral.value) and measured.linear.value > 0.7


def test_summaries_lead_with_the_measured_overlap(channel, data):
    fit, refined = gk.estimate(data.A, data.y, channel), gk.bayes_gamp(data.A, data.y, channel)
    assert f"measured overlap {fit.measured.linear.value:.4f} ±" in repr(fit).splitlines()[1]
    assert f"measured overlap {refined.measured.value:.4f} ±" in repr(refined).splitlines()[0]


@pytest.mark.parametrize("seed", range(10))
def test_the_residuals_settle_the_sign_on_a_nearly_even_link(seed):
    channel = gk.LinkChannel("g^2 + 0.05*g", 0.1)
    data = gk.simulate(channel, d=300, delta=3, prior="binary:0.5", rng=seed)
    fit = gk.bayes_gamp(data.A, data.y, channel, prior="binary:0.5")
    assert fit.converged and fit.sign_probability > 0.999 and not fit.up_to_sign
    np.testing.assert_allclose(fit.x, data.x, atol=1e-3)


@pytest.mark.parametrize(
    ("solver", "field", "link"),
    [(gk.estimate, "combined", "g^2 + 0.15*g"), (gk.bayes_gamp, "x", "g^2 + 0.012*g")],
)
def test_the_sign_is_right_as_often_as_it_says(solver, field, link):
    channel, right, stated = gk.LinkChannel(link, 0.3), [], []
    for seed in range(120):
        data = gk.simulate(channel, d=100, delta=5, rng=seed)
        fit = solver(data.A, data.y, channel)
        right.append(getattr(fit, field) @ data.x > 0)
        stated.append(fit.sign_probability)
        assert ("up to sign" in repr(fit)) == (fit.sign_probability < 0.995)
    assert 0.6 < np.mean(stated) < 0.95
    assert np.mean(right) == pytest.approx(np.mean(stated), abs=0.1)  # 2.7 standard errors


@pytest.mark.parametrize("seed", range(12))
def test_the_variance_is_honest_where_y_does_not_fix_the_scale_of_the_point_masses(seed):
    channel, prior = gk.LinkChannel("sign(g)"), gk.Prior([1, 1], [0, 1], [0, 0])
    data = gk.simulate(channel, d=200, delta=4, prior=prior, rng=seed)
    fit = gk.bayes_gamp(data.A, data.y, channel, prior=prior)
    assert np.mean((fit.x - data.x) ** 2) < 2 * fit.variance + 1e-9 < 0.1


@pytest.mark.parametrize("seed", range(8))
def test_gamp_never_returns_what_it_measures_as_worse_than_its_start(seed):
    channel = gk.LinkChannel("abs(g)")
    data = gk.simulate(channel, d=400, delta=0.9, rng=seed)
    start = gk.estimate(data.A, data.y, channel).measured.combined
    fit = gk.bayes_gamp(data.A, data.y, channel, max_steps=150)
    chance = np.hypot(start.error, fit.measured.error) if fit.converged else 1e-3
    assert fit.measured.value >= start.value - chance


@pytest.mark.parametrize("seed", range(6))
def test_centring_the_columns_does_not_hide_the_sign(seed):
    channel = gk.LinkChannel("g^2 + 0.3*g", 0.1)  # -x, with an offset of 0.3, would explain y as well
    data = gk.simulate(channel, d=200, delta=3, rng=seed)
    fit = gk.bayes_gamp(data.A - data.A.mean(axis=0), data.y, channel)
    assert gk.overlap(fit.x, data.x) > 0.99


@pytest.mark.parametrize(("delta", "prior"), [(4, "gaussian"), (2, "sparse:0.2")])
def test_a_failed_fit_keeps_an_end_that_can_be_measured(delta, prior):
    data = gk.simulate(gk.LinkChannel("abs(g)", 0.05), d=500, delta=delta, prior=prior, rng=0)
    fit = gk.bayes_gamp(data.A, data.y, gk.LinkChannel("abs(g)", 0.02), prior=prior)
    assert "failed fit" in fit.message and abs(gk.overlap(fit.x, data.x)) > 0.999
    assert fit.variance == pytest.approx(1 - gk.overlap(fit.x, data.x) ** 2, rel=0.4)


def test_a_run_that_outliers_wreck_returns_its_start():
    channel = gk.LinkChannel("g", 0.1)
    data = gk.simulate(channel, d=300, delta=5, rng=0)
    y = np.r_[1e4, data.y[1:]]
    fit = gk.bayes_gamp(data.A, y, channel, check=False)
    assert "Its start" in fit.message and not fit.converged and gk.overlap(fit.x, data.x) > 0.85
