import re

import numpy as np
import pytest
from scipy import linalg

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
        (lambda A, rng: A + 0.1, "A has a mean"),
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


@pytest.mark.parametrize(
    ("link", "true", "stated"), [("g", 0.2, 0.1), ("g", 0.1, 0.01), ("g", 0.02, 0), ("g^3", 0.02, 0)]
)
def test_a_wrong_noise_level_is_a_failed_fit_that_names_the_level(link, true, stated):
    A, y = measure(lambda A, rng: A, gk.LinkChannel(link, true))
    with pytest.warns(gk.ConvergenceWarning, match="failed fit"):
        fit = gk.bayes_gamp(A, y, gk.LinkChannel(link, stated))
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


def failed_fit(A, y, channel, **options):
    with pytest.warns(gk.ConvergenceWarning, match="failed fit"):
        fit = gk.bayes_gamp(A, y, channel, **options)
    assert not fit.converged
    return fit


def refusal(A, y, channel, **options):
    with pytest.raises(gk.MisfitError) as error:
        gk.estimate(A, y, channel, **options)
    return str(error.value)


@pytest.mark.parametrize(
    ("noise", "d", "delta", "prior"),
    [(0.05, 200, 4, "binary:0.5"), (0, 200, 4, "binary:0.5"), (0.5, 1000, 1, "sparse:0.1")],
)
def test_a_wrong_prior_is_named_and_leaving_it_out_works(noise, d, delta, prior):
    channel = gk.LinkChannel("g", noise)
    data = gk.simulate(channel, d=d, delta=delta, rng=1)
    fit = failed_fit(data.A, data.y, channel, prior=prior)
    assert f"prior {prior}" in fit.message and "noise_std near" not in fit.message
    assert fit.measured.value < gk.overlap(fit.x, data.x) + 0.1
    assert fit.variance > np.mean((fit.x - data.x) ** 2) / 2
    assert gk.bayes_gamp(data.A, data.y, channel).converged


@pytest.mark.parametrize(("link", "delta"), [("max(g, -0.4*g)", 4), ("g", 2), ("abs(g)", 3)])
def test_a_gaussian_signal_stated_as_sparse_is_refused(link, delta):
    channel = gk.LinkChannel(link, 0.2)
    data = gk.simulate(channel, d=1000, delta=delta, rng=0)
    assert "prior sparse:0.1" in refusal(data.A, data.y, channel, prior="sparse:0.1")


@pytest.mark.parametrize("d", [3, 8, 19])
@pytest.mark.parametrize("link", ["g", "abs(g)"])
def test_no_size_skips_a_test(d, link):
    channel, rng = gk.LinkChannel(link, 0.2), np.random.default_rng(0)
    data = gk.simulate(channel, d=d, delta=100, rng=rng)
    assert "order of A's rows" in refusal(data.A, rng.permutation(data.y), channel)
    A = (data.A + 0.9 * np.roll(data.A, 1, axis=1)) / np.hypot(1, 0.9)
    assert "correlated columns" in refusal(A, channel.sample(A @ data.x, rng), channel)


def shuffled(y, share, rng):
    rows = rng.permutation(y.size)[: round(share * y.size)]
    y = y.copy()
    y[rows] = y[rng.permutation(rows)]
    return y


@pytest.mark.parametrize(
    ("true", "stated", "delta", "share"),
    [
        (gk.LinkChannel("abs(g)"), gk.LinkChannel("abs(g)"), 1.5, 1),
        (gk.LinkChannel("0.3*g + g**2"), gk.LinkChannel("0.3*g + g**2"), 1.5, 1),
        (gk.LinkChannel("abs(g)"), gk.LinkChannel("abs(g)"), 2, 0.1),
        (gk.LinkChannel("abs(g)", 0.22), gk.LinkChannel("abs(g)"), 2, 0),
        (gk.LinkChannel("max(g, -0.4*g)", 0.3), gk.LinkChannel("max(g, -0.4*g)", 0.2), 2, 0),
        (gk.BernoulliChannel("sigmoid(1.5*g)"), gk.BernoulliChannel("sigmoid(3*g)"), 2, 0),
        (gk.LinkChannel("g", 0.54), gk.LinkChannel("g", 0.2), 3, 0),
    ],
    ids=str,
)
def test_a_loss_of_overlap_is_refused_or_measured(true, stated, delta, share):
    data = gk.simulate(true, d=1500, delta=delta, rng=0, lazy=True)
    y = shuffled(data.y, share, np.random.default_rng(1))
    fit = gk.estimate(data.A, y, stated, check=False)
    for name, measured in fit.measured._asdict().items():
        assert measured.value - abs(gk.overlap(getattr(fit, name), data.x)) <= 3 * measured.error
    if share == 1:
        assert "another or a flatter link" in refusal(data.A, y, stated)


@pytest.mark.parametrize("centred_first", [True, False])
def test_centred_columns_cost_nothing(channel, centred_first):
    overlaps = []
    for seed in range(4):
        data = gk.simulate(channel, d=2000, delta=2, rng=seed, dtype=np.float32)
        A = data.A - data.A.mean(axis=0)
        y = channel.sample(A @ data.x, seed) if centred_first else data.y
        fit = gk.estimate(A, y, channel)
        overlaps.append(gk.overlap(fit.spectral, data.x))
        assert (
            abs(fit.measured.combined.value - gk.overlap(fit.combined, data.x))
            < 4 * fit.measured.combined.error
        )
    assert np.mean(overlaps) == pytest.approx(0.571, abs=0.06)


def test_exact_recovery_survives_centring_the_columns_after_the_fact():
    channel = gk.LinkChannel("max(g, -0.4*g)")
    data = gk.simulate(channel, d=400, delta=2, rng=0)
    fit = gk.bayes_gamp(data.A - data.A.mean(axis=0), data.y, channel)
    assert fit.converged
    np.testing.assert_allclose(fit.x, data.x, atol=1e-5)


def with_column(A, column, values):
    A = A.copy()
    A[:, column] = values
    return A


COVARIANCE_ROOT = np.eye(200) + 0.6 * np.eye(200, k=1)


@pytest.mark.parametrize(
    ("spoil", "cause", "mend"),
    [
        (
            lambda A: with_column(A, 7, 0),
            "column 7 of A, counted from 0, is zero",
            lambda A: np.delete(A, 7, 1),
        ),
        (
            lambda A: with_column(A, 7, -2 * A[:, 3]),
            "column 7 of A, counted from 0, repeats column 3",
            lambda A: np.delete(A, 7, 1),
        ),
        (lambda A: with_column(A, 0, 0.07), "column 0 of A, counted from 0, has a mean", lambda A: A[:, 1:]),
        (lambda A: A + 0.01, "A has a mean", lambda A: A - A.mean(axis=0)),
        (lambda A: A * np.linspace(0.3, 1.6, 200), "standard deviation", lambda A: A / A.std(axis=0)),
        (lambda A: A @ COVARIANCE_ROOT, "true covariance", lambda A: A @ np.linalg.inv(COVARIANCE_ROOT)),
        (lambda A: np.vstack([A, A]), "repeated rows; keep one", lambda A: np.unique(A, axis=0)),
        (lambda A: A + 2 * linalg.polar(A)[0], "whiten it fully", lambda A: linalg.polar(A)[0]),
        (lambda A: (A - A.mean(axis=0)) @ COVARIANCE_ROOT, "correlated columns", None),
    ],
)
def test_a_refusal_names_the_true_cause_once_and_its_advice_works(channel, spoil, cause, mend):
    def measured_by(A):
        x = gk.Prior.gaussian().sample(A.shape[1], np.random.default_rng(1))
        return A, channel.sample(A @ x / np.sqrt(np.mean(A**2) * x.size), 2), channel

    A = spoil(gk.simulate(channel, d=200, delta=4, rng=0).A)
    message = refusal(*measured_by(A))
    assert message.count(cause) == 1 and " Or: " not in message
    if mend:
        assert gk.estimate(*measured_by(mend(A))).measured.combined.value > 0.8


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore::gampkit.ConvergenceWarning")
def test_a_wrong_lock_behind_a_flat_link_never_claims_a_perfect_fit(seed):
    channel = gk.LinkChannel("floor(g)", 0.15)
    data = gk.simulate(channel, d=60, delta=1.5, rng=seed)
    fit = gk.bayes_gamp(data.A, data.y, channel, prior="binary:0.4")
    assert fit.measured.value - 3 * fit.measured.error < gk.overlap(fit.x, data.x) + 0.1


@pytest.mark.parametrize("seed", range(10))
def test_strongly_correlated_columns_are_refused_with_few_rows_too(channel, seed):
    A = np.random.default_rng(seed).standard_normal((100, 150)) @ linalg.cholesky(
        linalg.toeplitz(0.9 ** np.arange(150))
    )
    assert "spread of the singular values" in refusal(
        A, channel.sample(np.random.default_rng(0).standard_normal(100), 0), channel
    )


def test_a_sign_that_only_a_wrong_prior_gave_is_unknown():
    channel = gk.LinkChannel("abs(g)", 0.2)
    data = gk.simulate(channel, d=300, delta=6, rng=0)
    assert failed_fit(data.A, data.y, channel, prior="binary:0.3").sign_probability == 0.5


def test_one_flipped_label_is_named_and_the_advice_works():
    channel = gk.LinkChannel("sign(g)")
    data = gk.simulate(channel, d=100, delta=50, rng=0)
    row = np.argmax(np.abs(data.A @ data.x))
    y = data.y * np.where(np.arange(5000) == row, -1, 1)
    fit = failed_fit(data.A, y, channel)
    assert f"explain row {row} (" in fit.message and gk.overlap(fit.x, data.x) > 0.97
    flips = gk.MixtureChannel([(0.999, channel), (0.001, gk.LinkChannel("-sign(g)"))])
    for fit in (
        gk.bayes_gamp(data.A, y, flips),
        gk.bayes_gamp(np.delete(data.A, row, 0), np.delete(y, row), channel),
    ):
        assert fit.converged and gk.overlap(fit.x, data.x) > 0.998


@pytest.mark.parametrize("value", [65535, 20, -3])
def test_one_wild_y_is_named_and_the_advice_works(value):
    channel = gk.LinkChannel("g**2", 0.1)
    data = gk.simulate(channel, d=500, delta=4, rng=0)
    y = np.where(np.arange(2000) == 1234, value, data.y)
    message = failed_fit(data.A, y, channel).message
    assert "explain row 1234 (" in message and "MixtureChannel" in message and "noise_std near" not in message
    junk = gk.LinkChannel("0", noise="cauchy:100")
    fit = gk.bayes_gamp(data.A, y, gk.MixtureChannel([(0.999, channel), (0.001, junk)]))
    assert fit.converged and abs(gk.overlap(fit.x, data.x)) > 0.998


@pytest.mark.parametrize(("d", "delta"), [(1, 30), (2, 1), (5, 0.4), (5, 100), (12, 3), (40, 0.25)])
def test_clean_tiny_problems_pass(channel, d, delta):
    for seed in range(50):
        data = gk.simulate(channel, d=d, delta=delta, prior="sparse:0.3", rng=seed)
        assert [
            test for test in gk.diagnose(data.A, data.y, channel, prior="sparse:0.3") if not test.passed
        ] == []


@pytest.mark.parametrize(
    ("channel", "advice"),
    [
        (gk.BernoulliChannel("sigmoid(g)"), "channel to bernoulli"),
        (gk.PoissonChannel("exp(g)"), "PoissonChannel"),
    ],
)
def test_labels_or_counts_taken_for_a_link_with_noise_are_told_their_channel(channel, advice):
    data = gk.simulate(channel, d=200, delta=10, rng=0)
    with pytest.raises(gk.MisfitError, match=advice):
        gk.estimate(data.A, data.y, gk.LinkChannel(channel.link.f.source, 0.2))
