"""`learn`: as good as a known channel, honest about itself, and clear about the data that it is not for."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import interpolate, linalg, sparse

import gampkit as gk
from gampkit.algorithms.learning import run
from gampkit.algorithms.learning.response import Response
from gampkit.algorithms.learning.score import LearntChannel
from gampkit.companion import classical
from gampkit.numerics.splines import splines

LEANING = gk.LinkChannel("max(g, -0.4*g)", 0.2)


def overlap(A, estimate, x):
    return np.corrcoef(A @ estimate, A @ x)[0, 1]


def respond(A, channel=LEANING, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal(A.shape[1]) / np.where(A.std(axis=0), A.std(axis=0), 1)
    x /= (A @ x).std()
    return x, channel.sample(A @ x - (A @ x).mean(), rng)


def correlated(n, d, seed=0):
    rng = np.random.default_rng([1, seed])
    mixing = linalg.cholesky(linalg.toeplitz(0.9 ** np.arange(d))) * 10 ** rng.uniform(-4, 4, d)
    return (rng.standard_normal((n, d)) + 3) @ mixing


@pytest.fixture(scope="module")
def problem():
    A = correlated(600, 20)
    x, y = respond(A)
    return A, x, y, gk.learn(A, y)


@given(st.integers(4, 12), st.integers(0, 100))
def test_splines_are_scipys_and_their_slopes_are_their_derivatives(size, seed):
    x = np.random.default_rng(seed).uniform(-1, 2, 9)
    basis = splines(x, size, -1, 2)
    theirs = interpolate.BSpline(-1 + 3 / (size - 2) * np.arange(-2, size + 1), np.eye(size), 2)
    np.testing.assert_allclose(basis.matrix().toarray(), theirs(x), atol=1e-12)
    np.testing.assert_allclose(
        basis._replace(values=basis.slopes).matrix().toarray(), theirs(x, 1), atol=1e-12
    )


@pytest.mark.parametrize("channel", [LEANING, gk.PoissonChannel("2*g^2")], ids=str)
def test_the_learnt_g_is_the_true_channels(channel):
    rng, nu = np.random.default_rng(0), 0.3
    P = rng.normal(0, np.sqrt(1 - nu), 20_000)
    y = channel.sample(rng.normal(P, np.sqrt(nu)), rng)
    assert np.corrcoef(LearntChannel(Response(y))(P, nu).mean, channel.posterior(y)(P, nu).mean)[0, 1] > 0.97


@pytest.mark.parametrize(
    "channel",
    [
        LEANING,
        gk.LinkChannel("abs(g)"),
        gk.LinkChannel("g^3 - 3*g", 0.1),
        gk.LinkChannel("exp(-g^2)", 0.1),
        gk.BernoulliChannel("sigmoid(3*g)"),
        gk.PoissonChannel("3*g^2"),
    ],
    ids=str,
)
def test_it_is_nearly_as_good_as_the_true_channel_and_knows_it(channel):
    A = correlated(1200, 250)
    x, y = respond(A, channel)
    fit = gk.learn(A, 1e6 - 1e-3 * y)
    found = overlap(A, fit.x, x)
    assert fit.found and fit.converged and (A @ fit.x).std() == pytest.approx(1)
    assert 1 - found**2 < 0.005 + 1.5 * gk.bayes_state_evolution(channel, 1200 / 250).mse[-1]
    assert fit.measured.value == pytest.approx(abs(found), abs=4 * fit.measured.error)


@pytest.mark.parametrize(("n", "d", "runs"), [(400, 6, 16), (1000, 220, 5)])
def test_intervals_cover(n, d, runs):
    covered = []
    for seed in range(runs):
        A = correlated(n, d, seed)
        x, y = respond(A, gk.PoissonChannel("exp(g)"), seed)
        low, high = gk.learn(A, y).interval(0.8)
        covered += [(low < x) & (x < high)]
    assert np.mean(covered) == pytest.approx(0.8, abs=4 * np.sqrt(0.8 * 0.2 / (d * runs)))


def test_on_a_linear_model_it_is_least_squares():
    A = correlated(1000, 250)
    x, y = respond(A, gk.LinkChannel("g", 0.3))
    ours, theirs = (
        1 - overlap(A, each, x) ** 2 for each in (gk.learn(A, y).x, classical.least_squares(A, y))
    )
    assert ours == pytest.approx(theirs, rel=0.05) and overlap(A, gk.learn(A, y).x, x) > 0


@pytest.mark.parametrize(
    ("estimator", "link"),
    [
        (classical.sliced_inverse_regression, "exp(g)"),
        (classical.sliced_average_variance, "abs(g)"),
        (classical.principal_hessian_direction, "-g^2"),
    ],
)
def test_the_classical_estimators_work_where_they_should(estimator, link):
    A = correlated(3000, 10)
    x, y = respond(A, gk.LinkChannel(link, 0.1))
    assert abs(overlap(A, estimator(A, y), x)) > 0.98


@pytest.mark.parametrize(
    ("channel", "prior", "delta", "least"),
    [
        (gk.LinkChannel("g", 0.1), "sparse:0.1", 0.5, 0.99),
        (gk.LinkChannel("tanh(g)", 0.1), "binary:0.5", 1.2, 0.99),
        (gk.BernoulliChannel("sigmoid(3*g)"), "sparse:0.1", 4, 0.95),  # 0.89 with no prior
    ],
    ids=str,
)
def test_on_independent_columns_it_learns_the_prior(channel, prior, delta, least):
    data = gk.simulate(channel, d=500, delta=delta, prior=prior, rng=0)
    fit = gk.learn(data.A, data.y)
    assert gk.overlap(fit.x, data.x) > least
    assert fit.measured.value == pytest.approx(overlap(data.A, fit.x, data.x), abs=4 * fit.measured.error)


def test_with_few_rows_the_overlap_is_that_of_their_own_index():
    data = gk.simulate(gk.LinkChannel("g", 0.3), d=1000, delta=0.5, rng=0)
    fit = gk.learn(data.A, data.y)
    assert gk.overlap(fit.x, data.x) < 0.75
    assert fit.measured.value == pytest.approx(overlap(data.A, fit.x, data.x), abs=0.05)


@pytest.mark.parametrize(("n", "d"), [(40, 5), (200, 5), (150, 30), (60, 100)])
def test_pure_noise_is_not_taken_for_a_signal(n, d):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        A, y = rng.standard_normal((n, d)), rng.poisson(3, n)
        fit = gk.learn(A, y, check=False)
        assert (
            not fit.found
            and "nothing found" in repr(fit)
            and fit.measured.value - 3 * fit.measured.error < 1e-12
        )
        np.testing.assert_allclose(fit.predict(A), y[np.isfinite(fit.index)].mean(), rtol=1e-6)


def test_a_run_that_does_not_settle_says_so(problem, monkeypatch):
    monkeypatch.setattr(run.run, "__defaults__", (3,))
    with pytest.warns(gk.ConvergenceWarning, match="did not settle in 3 steps"):
        assert not gk.learn(problem[0], problem[2]).converged


def test_idle_columns_and_repeated_rows_change_nothing_and_are_named(problem):
    A, _, y, clean = problem
    table = pd.DataFrame(A).add_prefix("c").assign(one=0.1, twice=2 * A[:, 3] + 1, both=A[:, 4] - A[:, 5])
    rows = np.r_[0:600, 7, 0:600]
    fit = gk.learn(table.iloc[rows], y[rows])
    np.testing.assert_allclose(fit.x, np.r_[clean.x, 0, 0, 0], rtol=1e-3)
    assert set(fit.set_aside) == {*clean.set_aside, *range(600, 1201)} and np.isinf(fit.table().high["one"])
    assert all(
        words in fit.message
        for words in ("left out: 'one'", "left out: 'twice', 'both'", "left out: 600, 601")
    )


@pytest.mark.parametrize(
    ("n", "d", "jitter"), [(400, 100, 0.003), (400, 100, 0.3), (100, 150, 0.01), (3000, 6, 1e-4)]
)
def test_near_copies_of_rows_do_not_turn_noise_into_a_signal(n, d, jitter):
    rng = np.random.default_rng(0)
    A, y = rng.standard_normal((n, d)), rng.standard_normal(n)
    fit = gk.learn(np.r_[A, rng.normal(A, jitter)], np.r_[y, y], check=n > d)
    assert not fit.found and set(fit.set_aside) >= set(range(n, 2 * n)) and "nearly repeat" in fit.message


def test_a_code_for_missing_values_in_one_column_is_set_aside():
    A = np.random.default_rng(1).standard_normal((600, 20))
    x, y = respond(A)
    fit = gk.learn(np.where(np.outer(np.arange(600) < 40, np.arange(20) == 3), -999, A), y)
    assert set(fit.set_aside) >= set(range(40)) and overlap(A, fit.x, x) > 0.99


def test_correlated_columns_need_only_a_few_more_rows():
    A = np.random.default_rng(0).standard_normal((125, 100)).cumsum(axis=1)
    x, y = respond(A, gk.LinkChannel("g", 0.05))
    assert overlap(A, gk.learn(A, y).x, x) > 0.99


def test_booleans_are_numbers():
    A = np.random.default_rng(1).random((600, 30)) < 0.4
    y = respond(1.0 * A, gk.LinkChannel("g", 0.5))[1]
    assert np.array_equal(gk.learn(A, y).x, gk.learn(1.0 * A, y).x)


@pytest.mark.parametrize("size", [10, 1e12])
def test_far_rows_are_set_aside_and_named(problem, size):
    A, x, y, _ = problem
    spoilt = A.copy()
    spoilt[[5, 9]] += size * A.std(axis=0) * np.random.default_rng(0).standard_normal((2, 20))
    fit = gk.learn(spoilt, y)
    assert {5, 9} <= set(fit.set_aside) and "far from the rest, left out: 5, 9" in fit.message
    assert overlap(A, fit.x, x) > 0.99


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda rng: rng.standard_t(1, (800, 1)) * rng.standard_normal((800, 30)), "far from the rest"),
        (
            lambda rng: np.c_[rng.standard_normal((800, 30)), np.eye(800, 5)],
            "5 columns are constant in all but",
        ),
        (
            lambda rng: (
                np.c_[rng.random(800) < 0.5, rng.random(800) < 0.3, rng.normal(0, 1, 800)]
                + rng.normal(0, 0.01, (800, 3))
            ),
            None,
        ),
        (lambda rng: correlated(100, 150), "correlated, and 100 rows are too few.*ridge"),
    ],
)
def test_awkward_rows_are_refused_or_measured_truly(make, cause):
    A = make(np.random.default_rng(0))
    x, y = respond(A)
    try:
        fit = gk.learn(A, y)
    except gk.MisfitError as refusal:
        assert pd.Series(str(refusal)).str.contains(cause or "Kolmogorov").all()
        with warnings.catch_warnings(action="ignore", category=gk.ConvergenceWarning):
            assert gk.learn(A, y, check=False).x.shape == x.shape
    else:
        assert cause is None and fit.measured.value < abs(overlap(A, fit.x, x)) + 0.05


@pytest.mark.parametrize("seed", range(4))
def test_clusters_do_not_pass_for_a_signal(seed):
    rng = np.random.default_rng(seed)
    A = rng.standard_normal((800, 100)) + 2 * rng.standard_normal((4, 100))[rng.integers(4, size=800)]
    x, y = respond(A, gk.LinkChannel("abs(g)", 0.2), seed)
    with warnings.catch_warnings(action="ignore", category=gk.ConvergenceWarning):
        fit = gk.learn(A, y, check=False)
    assert fit.measured.value - 3 * fit.measured.error < abs(overlap(A, fit.x, x)) + 0.05


def test_any_form_of_the_table_gives_one_result_and_is_not_changed(problem):
    A, _, y, clean = problem
    for form in A.tolist(), np.asfortranarray(A), sparse.csr_array(A), pd.DataFrame(A).astype("Float64"):
        np.testing.assert_allclose(gk.learn(form, pd.Series(y)).x, clean.x, rtol=1e-6)
    assert np.array_equal(A, correlated(600, 20))


def test_predictions_are_the_mean_of_y_and_columns_are_matched_by_name():
    channel, A = gk.BernoulliChannel("sigmoid(2*g^2 - 2)"), correlated(6000, 8)
    x, y = respond(A, channel)
    table = pd.DataFrame(A, columns=list("abcdefgh"))
    fit = gk.learn(table[:5000], y[:5000] > 0)
    predicted = fit.predict(table[5000:].iloc[:, ::-1].assign(other="text"))
    assert np.std(predicted - channel.link((A - A.mean(axis=0)) @ x)[5000:]) < 0.05
    assert (
        predicted.min() >= 0 and predicted.max() <= 1 and fit.predict(A[5000]) == pytest.approx(predicted[0])
    )
    assert fit.predict(table.iloc[5000][::-1]) == pytest.approx(predicted[0])
    assert fit.table().index.tolist() == list("abcdefgh")
    with pytest.raises(ValueError, match="no column 'a'"):
        fit.predict(table.iloc[:, 1:])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda A, y: (A[:9], y[:9]), "15 different rows"),
        (lambda A, y: (A.T, y), "transposed"),
        (lambda A, y: (A[:, :1], y), "two columns"),
        (lambda A, y: (A[:, [0, 0]], y), "two columns"),
        (lambda A, y: (A, 0 * y), "says nothing"),
        (lambda A, y: (A + 0j, y), "real numbers"),
        (lambda A, y: (np.where(A[4, 2] == A, np.nan, A), y), "row 4, counted from 0, and column 2"),
        (lambda A, y: (pd.DataFrame(A).assign(site="north"), y), "column 'site'"),
        (lambda A, y: (gk.LazyGaussian(600, 20), y), "needs the entries"),
    ],
)
def test_bad_input_is_refused(problem, spoil, cause):
    with pytest.raises(ValueError, match=cause):
        gk.learn(*spoil(problem[0], problem[2]))


def test_refusals_of_estimate_point_here(problem, data):
    for A, y in (problem[0] - problem[0].mean(axis=0), problem[2]), (data.A, 10 * data.y):
        with pytest.raises(gk.MisfitError, match="gk.learn"):
            gk.estimate(A, y, LEANING)
