"""Channels that users bring: any noise, mixtures, and subclasses."""

import pickle

import numpy as np
import pytest
from brute_force import assert_matches, closed_forms, nodes
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from speckle import Speckle

import gampkit as gk
from gampkit.numerics.adaptive import INTEGERS, Samples, adapt


class NegativeBinomial(gk.Channel):
    support = "counts"

    def __init__(self, link, r):
        super().__init__(link)
        self.r = r

    def draw(self, mean, rng):
        return rng.negative_binomial(self.r, self.r / (self.r + mean))

    def log_likelihood(self, y, mean):
        return stats.nbinom.logpmf(y, self.r, self.r / (self.r + mean))


class Laplace(gk.Channel):
    def draw(self, values, rng):
        return rng.laplace(values, 0.3)

    def log_likelihood(self, y, values):
        return -np.abs(y - values) / 0.3 - np.log(0.6)


def outliers(link, clean_std):
    return gk.MixtureChannel([(0.9, gk.LinkChannel(link, clean_std)), (0.1, gk.LinkChannel(link, 3))])


@pytest.mark.parametrize(
    ("channel", "delta", "expected"),
    [
        (
            gk.LinkChannel("g", noise=stats.laplace(scale=0.3)),
            2,
            [0.79316, 0.66757, 0.714764, 0.80611, 0.715541],
        ),
        (Laplace("g"), 2, [0.79316, 0.66757, 0.714764, 0.80611, 0.715541]),
        (
            gk.LinkChannel("max(g, -0.4*g)", noise="t:3:0.2"),
            4,
            [0.757396, 0.791711, 0.742144, 0.831272, 1.072708],
        ),
        (outliers("abs(g)", 0.1), 2, [0, 0.724958, 0, 0.724958, 0.735642]),
    ],
    ids=str,
)
def test_reference_limits(channel, delta, expected):
    """From a brute-force quadrature made apart from this package, good to 1e-5."""
    limit = gk.predict(channel, delta)
    found = [limit.linear, limit.spectral, limit.q, limit.combined, gk.spectral_threshold(channel)]
    assert found == pytest.approx(expected, abs=1e-5)


@settings(max_examples=8)
@given(st.floats(-3, 0.5))
def test_cauchy_noise_against_the_faddeeva_function(log_scale):
    """The density of G + Cauchy noise is a Voigt profile, and Tweedie's formula gives m1 and m2 from it."""
    scale = 10**log_scale
    y, step = np.linspace(-300, 300, 60_001, retstep=True)
    z = (y + 1j * scale) / np.sqrt(2)
    w = special.wofz(z)
    slope = -2 * z * w + 2j / np.sqrt(np.pi)
    m1 = -slope.real / np.sqrt(2) / w.real
    m2 = 1 + (-w - z * slope).real / w.real
    limit = gk.predict(gk.LinkChannel("g", noise=stats.cauchy(scale=scale)), 5)
    expected = closed_forms(step * w.real / np.sqrt(2 * np.pi), m1, m2, 5)
    assert (limit.linear, limit.spectral) == pytest.approx(expected[:2], abs=1e-5)


@pytest.mark.parametrize(
    "law", [stats.logistic(0.5, 0.2), stats.gumbel_r(scale=0.3), stats.dweibull(5, scale=0.8)]
)
def test_shifted_skewed_and_two_peaked_noise_against_a_plain_sum(law):
    g, weights = nodes(0)
    y, step = np.linspace(-8, 20, 2801, retstep=True)
    joint = law.pdf(y[:, None] - np.maximum(g, -0.4 * g)) * weights * step
    assert_matches(gk.LinkChannel("max(g, -0.4*g)", noise=law), joint, g)


def test_bounded_noise_against_truncated_normals():
    y, weights = nodes()
    weights = weights / stats.norm.pdf(y)
    mass = stats.norm.cdf(0.5 - np.abs(y)) - stats.norm.cdf(-0.5 - np.abs(y))
    mean, variance = stats.truncnorm.stats(y - 0.5, y + 0.5)
    channel = gk.LinkChannel("g", noise=stats.uniform(-0.5, 1))
    limit = gk.predict(channel, 3)
    expected = closed_forms(weights * mass, mean, variance + mean**2, 3)
    assert (limit.linear, limit.spectral) == pytest.approx(expected[:2], abs=1e-6)


def test_y_itself_is_a_valid_t_spectral_only_if_link_and_noise_are_bounded():
    assert gk.predict(gk.LinkChannel("min(g^2, 4)", noise="uniform(-1, 2)"), 6, t_spectral="y").spectral > 0.5
    for link, noise in ("g^2", "uniform(-1, 2)"), ("min(g^2, 4)", "laplace:0.1"):
        with pytest.raises(ValueError, match="unbounded"):
            gk.predict(gk.LinkChannel(link, noise=noise), 6, t_spectral="y")


def test_the_steepest_link_with_fine_noise_is_phase_retrieval():
    expected = gk.predict(gk.LinkChannel("abs(g)"), 2).spectral
    assert gk.predict(gk.LinkChannel("exp(g**2)", 1e-5), 2).spectral == pytest.approx(expected, abs=1e-5)


def test_a_steep_link_with_noise_against_a_plain_sum():
    """y = u^7 on an even grid of u resolves the noise up to u = 2, and beyond that y reveals G."""
    g, weights = nodes(*np.linspace(-2.1, 2.1, 1500))
    u, step = np.linspace(-2, 2, 8001, retstep=True)
    cell = 7 * u**6 * step * np.r_[0.5, np.ones(u.size - 2), 0.5]
    p, first, second = np.array(
        [stats.norm.pdf(y, g**7, 0.1) * weights @ g[:, None] ** [0, 1, 2] for y in u[::5] ** 7]
    ).T
    mass = 5 * cell[::5] * p
    far, far_weights = nodes(-2, 2)
    far_weights = far_weights * (np.abs(far) > 2)
    expected = closed_forms(np.r_[mass, far_weights], np.r_[first / p, far], np.r_[second / p, far**2], 3)
    limit = gk.predict(gk.LinkChannel("g^7", 0.1), 3)
    assert (limit.linear, limit.spectral) == pytest.approx(expected[:2], abs=1e-5)


@pytest.mark.parametrize(
    "channel",
    [gk.LinkChannel("g^4", 1e-8), gk.PoissonChannel("1e12*g^2"), gk.LinkChannel("exp(g^2)", 1e-5)],
    ids=str,
)
def test_noise_near_the_rounding_of_y_is_as_good_as_none(channel):
    assert gk.predict(channel, 3).spectral == pytest.approx(
        gk.predict(gk.LinkChannel("abs(g)"), 3).spectral, abs=1e-5
    )


def test_your_own_counts_against_a_plain_sum():
    g, weights = nodes(0)
    mean = 0.2 + 3 * np.maximum(g, 0)
    joint = stats.nbinom.pmf(np.arange(500)[:, None], 2, 2 / (2 + mean)) * weights
    assert_matches(NegativeBinomial("0.2 + 3*relu(g)", r=2), joint, g)


def test_a_density_with_a_pole_at_the_end_of_its_support():
    """With y exponential of mean G^2, m2 = sqrt(2 y), which is itself exponential: E[(m2 - 1)^2] = 1."""
    assert gk.spectral_threshold(Speckle("g^2")) == pytest.approx(1, abs=1e-5)


@given(st.integers(1, 10**6), st.integers(0, 12))
def test_sums_over_integers_are_exact_for_polynomials(sixteens, degree):
    size = 16 * sixteens
    table = adapt(lambda k: Samples(k[None], np.ones((1, k.size))), np.array([0, size]), 1, "", INTEGERS)
    k = table.columns[0]
    assert (k % 1 == 0).all() and (table.weights > 0).all()
    rising = special.poch(k, degree)  # whose sum telescopes
    assert table.weights @ rising == pytest.approx(
        special.poch(size - 1, degree + 1) / (degree + 1) + (degree == 0)
    )


@pytest.mark.parametrize(
    ("parts", "same"),
    [
        ([gk.LinkChannel("g"), gk.LinkChannel("-g")], gk.LinkChannel("abs(g)")),
        ([gk.LinkChannel("g > 0"), gk.BernoulliChannel("0.2")], gk.BernoulliChannel("0.1 + 0.5*(g > 0)")),
        (
            [gk.LinkChannel("sign(g)"), gk.LinkChannel("sign(g - 1)")],
            gk.BernoulliChannel("((g > 0) + (g > 1))/2"),
        ),
        ([gk.LinkChannel("g", 0.3), gk.LinkChannel("g", noise="norm(0, 0.3)")], gk.LinkChannel("g", 0.3)),
    ],
    ids=str,
)
def test_a_mixture_that_is_another_channel_has_its_limits(parts, same):
    mixture = gk.MixtureChannel([(0.5, part) for part in parts])
    found, expected = gk.predict(mixture, 8), gk.predict(same, 8)
    assert (found.linear, found.spectral) == pytest.approx((expected.linear, expected.spectral), abs=1e-7)
    errors = [gk.bayes_state_evolution(channel, 1.05).mse[-1] for channel in (mixture, same)]
    assert errors[0] == pytest.approx(errors[1], abs=1e-3)


@pytest.mark.parametrize("clean", [gk.LinkChannel("relu(g)"), gk.PoissonChannel("exp(g)")], ids=str)
def test_rows_that_are_plainly_lost_only_lower_delta(clean):
    lost = gk.LinkChannel("0", noise="uniform(-9, 5)")
    mixture = gk.MixtureChannel([(0.5, gk.MixtureChannel([(0.5, clean), (0.5, lost)])), (0.5, clean)])
    assert gk.predict(mixture, 8).combined == pytest.approx(gk.predict(clean, 6).combined, abs=1e-6)


EVERYWHERE = [
    gk.LinkChannel("max(g, -0.4*g)", noise="cauchy:0.1"),
    gk.LinkChannel("max(g, -0.4*g)", noise="uniform(-0.5, 1)"),
    outliers("max(g, -0.4*g)", 0.2),
    NegativeBinomial("exp(g)", r=5),
]


@pytest.mark.parametrize("channel", EVERYWHERE, ids=str)
def test_trials_meet_the_theory(channel):
    names = ["linear", "spectral", "joint", "gamp"]
    table = gk.sweep(pickle.loads(pickle.dumps(channel)), 5, d=2000, trials=3, estimators=names, n_jobs=1)
    means = table.groupby("estimator")[["overlap", "predicted"]].mean()
    np.testing.assert_allclose(means.overlap, means.predicted, atol=0.04)
    data = gk.simulate(channel, d=300, delta=5, rng=0)
    assert gk.bayes_gamp(data.A, data.y, channel).converged  # and so passed every test of fit


@pytest.mark.parametrize("channel", EVERYWHERE[1:], ids=str)
def test_the_general_recursion_gives_the_power_method(channel):
    method = gk.PowerMethod(channel, 5, floor=-1)
    states = gk.state_evolution(channel, 5, method.f, method.g, steps=2)
    assert (states.mu_v[2], states.sigma_v[2]) == pytest.approx((method.mu(2), method.sigma(2)), rel=1e-5)


def test_clean_rows_among_outliers_give_exact_recovery():
    channel = outliers("abs(g)", 0)
    assert 1.128 / 0.9 < gk.recovery_threshold(channel) < 2
    data = gk.simulate(channel, d=500, delta=2.5, rng=0)
    assert abs(gk.overlap(gk.bayes_gamp(data.A, data.y, channel).x, data.x)) > 1 - 1e-9


@pytest.mark.parametrize(
    "text", ["t:3:0.2", " T : 3 : 2e-1 ", "t(3, scale=0.2)", "stats.t(df=3, loc=0, scale=.2)"]
)
def test_noise_as_typed(text):
    expected = stats.t(3, scale=0.2).rvs(5, random_state=np.random.default_rng(0))
    assert np.array_equal(gk.LinkChannel("g", noise=text).sample(np.zeros(5), 0), expected)


class Unnormalised(Laplace):
    def log_likelihood(self, y, values):
        return -np.abs(y - values) / 0.3


class NoSupport(NegativeBinomial):
    support = "reals"


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gk.LinkChannel("g", noise=0.3), "noise_std"),
        (lambda: gk.LinkChannel("g", stats.laplace()), "noise=law"),
        (lambda: gk.LinkChannel("g", 0.1, noise="laplace:1"), "not both"),
        (lambda: gk.LinkChannel("g", noise=stats.poisson(3)), "continuous"),
        (lambda: gk.LinkChannel("g", noise=stats.t), "frozen"),
        (lambda: gk.LinkChannel("g", noise=stats.laplace(scale=-1)), "parameters"),
        (lambda: gk.LinkChannel("g", noise=stats.norm(scale=[1, 2])), "one law for every row"),
        (lambda: gk.LinkChannel("g", noise="0.9*norm:1 + 0.1*norm:9"), "MixtureChannel"),
        (lambda: gk.LinkChannel("0", 1), "constant"),
        (lambda: gk.MixtureChannel([(9, Laplace("g")), (1, Laplace("-g"))]), "add up to 1"),
        (lambda: gk.MixtureChannel([(Laplace("g"), 1)]), r"\(share, channel\)"),
        (lambda: gk.MixtureChannel([(1, "abs(g)")]), "must be a channel"),
        (lambda: Unnormalised("g"), "add up to 0.6"),
        (lambda: NoSupport("exp(g)", 2), "whole numbers"),
    ],
)
def test_mistakes_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        gk.predict(make(), 2)


def test_a_changed_channel_never_gives_stale_limits():
    channel = NegativeBinomial("exp(g)", r=2)
    gk.predict(channel, 2)
    channel.r = 20
    with pytest.raises(ValueError, match="has changed"):
        gk.predict(channel, 2)


def test_a_new_law_cannot_inherit_the_formulas_of_another():
    with pytest.raises(TypeError, match="gk.Channel"):
        type("Overdispersed", (gk.PoissonChannel,), {"log_likelihood": NegativeBinomial.log_likelihood})


@pytest.mark.parametrize("nu", [1, 1e-2, 1e-5])
def test_a_noisy_quantiser_against_the_sum_over_its_stairs(nu):
    rng, edges = np.random.default_rng(0), np.r_[-np.inf, np.arange(-63, 64) / 16, np.inf][:, None]
    channel = gk.LinkChannel("clip(floor(16*g), -64, 63)/16", 0.2)
    p = rng.normal(0, np.sqrt(1 - nu), 200)
    y = channel.sample(rng.normal(p, np.sqrt(nu)), rng)
    likelihoods, z = stats.norm.pdf(y, np.arange(-64, 64)[:, None] / 16, 0.2), (edges - p) / np.sqrt(nu)
    mass = np.sum(likelihoods * np.diff(stats.norm.cdf(z), axis=0), axis=0)
    shift = -np.sum(likelihoods * np.diff(stats.norm.pdf(z), axis=0), axis=0) / mass
    found = channel.posterior(y)(p, nu)
    np.testing.assert_allclose([found.log_mass, found.mean / np.sqrt(nu)], [np.log(mass), shift], atol=1e-5)
