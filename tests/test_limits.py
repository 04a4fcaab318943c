import json
import re
from pathlib import Path

import numpy as np
import pytest
from brute_force import assert_matches, closed_forms, nodes
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gampkit as gk
from gampkit.theory.tabulate import law_of

REFERENCE = json.loads(Path(__file__).with_name("limits.json").read_text())["cases"]


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: f"{case['link']}-{case['delta']}")
def test_reference_limits(case):
    channel = gk.LinkChannel(case["link"], case["noise_std"])
    options = {key: case[key] for key in ("t_linear", "t_spectral")}
    limit = gk.predict(channel, case["delta"], prior=gk.Prior.binary(0.3), **options)
    others = {
        "bayes_binary_0.3": limit.bayes,
        "threshold": gk.spectral_threshold(channel),
        "combined_joint": gk.predict(channel, case["delta"], t_linear="joint").combined,
    }
    got = {key: others[key] if key in others else getattr(limit, key) for key in case["expected"]}
    assert got == pytest.approx(case["expected"], abs=1e-6)


@given(*[st.floats(-1.5, 1.5).map(lambda x: round(x, 3))] * 4, st.floats(0.1, 1), st.sampled_from([0, 1e3]))
def test_undeclared_kinks_and_jumps(at, jump, slope, kink, noise, offset):
    def link(g):
        return offset + np.where(g < at, slope * g + jump, np.abs(g - kink))

    g, weights = nodes(at, kink)
    y = offset + np.arange(-25, 25, noise / 4)
    joint = stats.norm.pdf(y[:, None], link(g), noise) * weights * noise / 4
    assert_matches(gk.LinkChannel(link, noise), joint, g)


@pytest.mark.parametrize(
    ("channel", "pmf", "top"),
    [
        (gk.BernoulliChannel("where(g < 0.7, 0.1, sigmoid(g))"), stats.bernoulli.pmf, 2),
        (gk.BernoulliChannel("sigmoid(12*g - 10)"), stats.bernoulli.pmf, 2),
        (gk.PoissonChannel("3*max(g - 0.7, 0) + g**2"), stats.poisson.pmf, 300),
        (gk.PoissonChannel("4000 + 15*g**2"), stats.poisson.pmf, 6000),
    ],
)
def test_discrete_channels(channel, pmf, top):
    g, weights = nodes(0.7)
    assert_matches(channel, pmf(np.arange(top)[:, None], channel.link(g)) * weights, g)


@pytest.mark.parametrize(
    "link", ["g", "tanh(3*g)", "exp(g)", "g**3", "1e6 + g", "1e-9*g", "where(g < 1, g, g + 1)"]
)
def test_an_invertible_link_reveals_g(link):
    g, weights = nodes()
    limit = gk.predict(gk.LinkChannel(link), 3)
    assert (limit.linear, limit.spectral) == pytest.approx(closed_forms(weights, g, g**2, 3)[:2], abs=1e-6)


@pytest.mark.parametrize("link", ["max(g, 0)", "max(g, 0)**2", "1 + max(g, 0)**3", "-sqrt(relu(g))"])
def test_a_link_with_an_atom(link):
    g, weights = nodes(0)
    m1, m2 = np.where(g > 0, g, -np.sqrt(2 / np.pi)), np.where(g > 0, g**2, 1)
    limit = gk.predict(gk.LinkChannel(link), 3)
    assert (limit.linear, limit.spectral) == pytest.approx(closed_forms(weights, m1, m2, 3)[:2], abs=1e-5)


def test_preimages_are_weighted_by_the_slope():
    g, weights = nodes(0)
    other, slope = np.where(g > 0, -2.5 * g, -0.4 * g), np.where(g > 0, 2.5, 0.4)
    share = 1 / (1 + slope * stats.norm.pdf(other) / stats.norm.pdf(g))
    m1, m2 = (share * g**k + (1 - share) * other**k for k in (1, 2))
    limit = gk.predict(gk.LinkChannel("max(g, -0.4*g)"), 3)
    assert (limit.linear, limit.spectral) == pytest.approx(closed_forms(weights, m1, m2, 3)[:2], abs=1e-6)


def test_a_saturating_link_is_consistent_where_float64_makes_stairs():
    law = law_of(gk.LinkChannel("sigmoid(20*g)"))
    assert (law.E(law.m1), law.E(law.m2)) == pytest.approx((0, 1), abs=1e-5)


@pytest.mark.parametrize("link", ["abs(g)", "g**2"])
def test_phase_retrieval_has_threshold_one_half(link):
    """Mondelli and Montanari, "Fundamental Limits of Weak Recovery with Applications to Phase Retrieval"."""
    channel = gk.LinkChannel(link)
    limit = gk.predict(channel, 2)
    assert gk.spectral_threshold(channel) == pytest.approx(0.5, abs=1e-8)
    assert (limit.linear, limit.q, limit.theta) == (0, 0, 0)
    assert limit.top_eigenvalue == pytest.approx(1)
    assert "up to sign" in repr(limit)
    assert gk.predict(channel, 0.3).bulk_edge == pytest.approx(1, abs=1e-6)


def test_the_sign_link_has_no_spectral_estimator():
    channel = gk.LinkChannel("sign(g)")
    limit = gk.predict(channel, 2)
    assert gk.spectral_threshold(channel) == limit.theta == np.inf
    assert limit.combined == pytest.approx(np.sqrt(4 / (np.pi + 4))) == limit.overlap_at(0.5)


@pytest.mark.parametrize(
    "t_spectral", ["min(y, 3.5)", "y > 1.5", "where(y < 2, y, 0)", "y/(1 + abs(y))", "sin(y)"]
)
def test_the_threshold_is_where_the_overlap_starts(channel, t_spectral):
    threshold = gk.spectral_threshold(channel, t_spectral=t_spectral)
    assert threshold > gk.spectral_threshold(channel)
    assert gk.predict(channel, threshold * 0.999, t_spectral=t_spectral).spectral == 0
    assert 0 < gk.predict(channel, threshold * 1.001, t_spectral=t_spectral).spectral < 0.1


@given(st.floats(0.1, 30), st.floats(-5, 5))
def test_no_weight_beats_theta_star_and_joint_tuning_beats_that(channel, delta, theta):
    limit = gk.predict(channel, delta)
    assert (
        limit.overlap_at(theta)
        <= limit.combined + 1e-12
        <= gk.predict(channel, delta, t_linear="joint").combined + 1e-9
    )


def test_the_scale_and_sign_of_the_preprocessing_do_not_matter(channel):
    one = gk.predict(channel, 5, t_linear="y", t_spectral="min(y, 2)")
    other = gk.predict(channel, 5, t_linear="-1e6*y", t_spectral=lambda y: 1e-6 * min(y, 2))
    assert (one.linear, one.spectral, one.q) == pytest.approx((other.linear, other.spectral, other.q))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"t_spectral": "y"}, "unbounded above"),
        ({"t_spectral": "log(1 + abs(y))"}, "unbounded above"),
        ({"t_spectral": "(y - 1)/(y + 0.1)"}, "unbounded above"),
        ({"t_spectral": "-y"}, "unbounded above"),
        ({"t_spectral": "0*y"}, "all zero"),
        ({"t_spectral": "-1 - y**2"}, "never positive"),
        ({"t_linear": "0"}, "all zero"),
        ({"t_linear": "log(y)"}, "not finite"),
        ({"t_linear": "1/(y - 0.77)"}, "pole|not finite"),
        ({"t_linear": "g"}, "unknown"),
        ({"t_linear": lambda y: y - y.mean()}, "entry by entry"),
        ({"t_spectral": lambda y: y > np.quantile(y, 0.8)}, "entry by entry"),
        ({"floor": 1}, "floor"),
    ],
)
def test_bad_preprocessing_is_refused(channel, options, cause):
    with pytest.raises(ValueError, match=cause):
        gk.predict(channel, 3, **options)


def test_y_itself_is_a_valid_t_spectral_where_it_is_bounded():
    assert gk.predict(gk.LinkChannel("min(g**2, 4)"), 4, t_spectral="y").spectral > 0.5
    assert gk.predict(gk.BernoulliChannel("abs(g) > 1"), 6, t_spectral="y").spectral > 0.5
    with pytest.raises(ValueError, match="unbounded"):
        gk.predict(gk.PoissonChannel("min(g**2, 4)"), 4, t_spectral="y")


def test_the_summary_gives_weights_that_reach_the_best_overlap():
    channel = gk.LinkChannel("max(g, 0)", 0.5)
    limit = gk.predict(channel, 4)
    a, sign, b = re.search(r"best combination (\S+) xL (.) (\S+) xs", repr(limit)).groups()
    data = gk.simulate(channel, d=20_000, delta=4, rng=0, lazy=True)
    fit = gk.estimate(data.A, data.y, channel)
    mixed = float(a) * fit.linear + float(sign + b) * fit.spectral
    assert limit.theta < 0 and "theta" not in repr(limit)
    assert (gk.overlap(mixed, data.x), np.mean(mixed**2)) == pytest.approx((0.80, 1), abs=0.015)
